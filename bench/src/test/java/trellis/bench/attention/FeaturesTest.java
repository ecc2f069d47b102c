package trellis.bench.attention;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import trellis.kernels.cuda.attention.AttentionVariant;

/** Decoding, tokens' data, lists of blocks and narrower values, checked and timed. */
class FeaturesTest extends LabCases {
  private static final String FP8_STEP =
      changed(FORWARD_ONLY + STEP, "explicit Row(const real*", "template <class T> Row(const T*")
          .code();

  private Result time(AttentionVariant variant, String text) {
    Shape shape = Shape.parse(text);
    var entry = new Entry(variant, Map.of());
    return time(new Contender(device, entry, shape.heads().size()), shape, false);
  }

  private void decode(AttentionVariant variant, Features features) {
    var use = new Coverage(new HeadShape(2, 1, 16), 300, Set.of(Mode.DECODE), false, features);
    checker.cover(contender(variant), use);
  }

  @Test
  void theBuiltInStepDecodesDraftsFromAnFp8Cache() {
    decode(AttentionVariant.STANDARD, new Features(3, true, 0));
  }

  @Test
  void aUsersStepIsTimedOnPages() {
    Result result = time(changed(FP8_STEP), "3x60-200x2:1x16+decode=2+fp8");
    assertEquals("attention_custom_step", result.forward().kernels().getFirst().function());
    assertNull(result.both());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "t <= past.position | t <= past.position - (past.position > 0xd0)",
        "past.value(t) | past.value(t / 64 * 64) + t % 64 * 16 * (t < 0xd0)"
      })
  void aStepThatGoesWrongLateInTheCacheIsRejected(String right, String wrong) {
    assertRejected(
        "case: decoding", () -> decode(changed(FP8_STEP, right, wrong), new Features(1, false, 0)));
  }

  @Test
  void aWindowCountsOnlyTheBytesThatItReads() {
    assertEquals(9 / 90.0, time(named("sliding-window"), "1x90x1x16+decode").visibleShare(), 1e-3);
  }

  @Test
  void aMaskFromDataIsCheckedOnDocuments() {
    double share = time(named("documents"), "2x70x1x16+causal").visibleShare();
    assertTrue(share > 0.1 && share < 0.3, "" + share);
  }

  @Test
  void aDatumWhoseGradientIsCutIsRejected() {
    String code =
        "constexpr int TOKEN_DATA = 1;"
            + " Score score(Score s, Pair at) { return s + at.of_query(0) - at.of_key(0).value; }";
    assertRejected("by a parameter or a datum", () -> check(changed(code)));
  }

  @Test
  void aKernelThatIgnoresTheModelsScaleIsRejected() {
    var use =
        new Coverage(new HeadShape(1, 1, 16), 1, Set.of(Mode.CAUSAL), false, Features.NONE, 0.5f);
    Consumer<AttentionVariant> check =
        variant ->
            checker.cover(
                new Contender(device, new Entry(variant, Map.of()), 16, use.scale()), use);
    check.accept(changed(FORWARD_ONLY));
    assertRejected("out is wrong", () -> check.accept(changed(FORWARD_ONLY, "SCALE", "0.25f")));
  }

  @Test
  void listsOfBlocksAndNarrowerValuesPass() {
    Result result = time(AttentionVariant.STANDARD, "1x192x2:1x24:8+causal+blocks=2");
    // The last 64 queries lose one of their blocks.
    assertEquals(1 - 64 * 64 / (192 * 193 / 2.0), result.visibleShare(), 1e-3);
  }
}
