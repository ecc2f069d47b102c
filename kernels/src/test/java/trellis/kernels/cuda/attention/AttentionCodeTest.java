package trellis.kernels.cuda.attention;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import trellis.kernels.cuda.attention.AttentionCode.Hook;

class AttentionCodeTest {
  private static final String FORWARD = "void forward(const Forward& a, const Head&, int) {}\n";
  private static final String MIXED =
      """
      #include "attention_mma.cuh"
      #ifndef WINDOW
      #define WINDOW 8
      #endif
      #define WARPS 4
      constexpr int REACH = 2 * WINDOW, OTHER = 1;
      constexpr int THREADS = REACH * WARPS;  // visible {
      struct Row { float x; };
      int distance(Pair at) { asm("{"); return at.query - at.key; }
      void forward(const Forward& a, const Head&, int) { distance({}); }
      bool visible(Pair at) { return distance(at) < REACH; }
      """;

  @Test
  void aKernelsDefinitionIsItsHooksAndWhatTheyUseOnTheirOwnLines() {
    List<String> kept = new AttentionCode(MIXED).definition().lines().map(String::strip).toList();
    List<String> all = MIXED.lines().toList();
    for (int line = 0; line < all.size(); line++) {
      boolean stays = Set.of(1, 2, 3, 5, 8, 10).contains(line);
      assertEquals(stays ? all.get(line) : "", kept.get(line));
    }
  }

  @Test
  void aKernelsOwnHelpersAreNotHooks() {
    var variant =
        new AttentionVariant(
            "my.cu",
            "bool visible(int i, int j) { return j <= i; }\n"
                + "// Score sink(Pair at) { return 0; }\n"
                + FORWARD.replace("{}", "{ visible(0, 0); }"));
    assertFalse(variant.hasOwnDefinition());
    assertEquals(Optional.empty(), variant.contents().ignoredHook());
    assertTrue(variant.withTolerance(0.1).hasOwnDefinition());
    assertEquals(0.001, variant.withTolerance(0.1).withTolerance(1e-3).contents().tolerance());
    assertEquals(Set.of(Hook.VISIBLE), new AttentionCode(MIXED).hooks());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "FORWARD bool visible(int q, int k) { return q < k; } | bool visible(Pair at)",
        "FORWARD struct Pair { int key; }; bool visible(Pair at) { return 1; } | Trellis's types",
        "FORWARD void step(const Operands& in) {} | void step(const Past& past)",
        "bool visble(Pair at) { return 1; } | nothing calls it",
        "bool visible(Pair) { return 1; } void backward(const Backward&) {} | there is no forward",
        "Score weight(Score s, Pair) { return s; } Score sink(Pair) { return 0; } | sink would be"
      })
  void hooksThatWouldBeIgnoredAreNamed(String code, String message) {
    String found = new AttentionCode(code.replace("FORWARD", FORWARD)).ignoredHook().orElseThrow();
    assertTrue(found.contains(message), found);
  }

  @Test
  void damagedCodeKeepsItsLengthAndItsLines() {
    SplittableRandom random = new SplittableRandom(1);
    List<String> pieces = List.of("{", "}", "(", ")", "\"", "'", "/*", "#", "\\", ";", "\n", "🚲");
    for (int round = 0; round < 300; round++) {
      StringBuilder code = new StringBuilder(MIXED);
      for (int n = 0; n < 4; n++) {
        code.insert(random.nextInt(MIXED.length()), pieces.get(random.nextInt(pieces.size())));
      }
      AttentionCode read = new AttentionCode(code.toString());
      assertTrue(read.ignoredHook().orElse("ignored").contains("ignored"));
      assertEquals(code.length(), read.definition().length());
      assertEquals(code.toString().lines().count(), read.definition().lines().count());
    }
  }
}
