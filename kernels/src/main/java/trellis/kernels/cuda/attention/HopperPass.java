package trellis.kernels.cuda.attention;

import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * The kernels of the {@code hopper} rung for long sequences, and their compile-time settings.
 *
 * <ul>
 *   <li>GROUPS: the warpgroups that compute, each on 64 owned rows
 *   <li>STEP and STAGES: the rows of the other side that stream past at once, and their buffers
 *   <li>IN_REGISTERS: how many of the owned operands are multiplied from registers
 *   <li>OVERLAP: whether the exponentials are held ahead of the wait for the next product
 *   <li>VALUE_STAGES: the values' buffers, where STAGES counts the keys'
 *   <li>TURNS: whether the warpgroups take turns to start their products
 *   <li>EARLY_VALUES: whether the values' product starts before the scores' gradients are known
 * </ul>
 *
 * <p>FUSED is the keys' pass of {@code hopper-fused}, which also finds the queries' gradients.
 */
enum HopperPass {
  FORWARD("", "hopper_forward.cu", "hopper_forward"),
  QUERIES("DQ_", "hopper_backward.cu", "hopper_backward_queries"),
  KEYS("DK_", "hopper_backward.cu", "hopper_backward_keys"),
  FUSED("DK_", "hopper_backward.cu", "hopper_backward_fused");

  private final String prefix;
  final String file;
  final String function;

  HopperPass(String prefix, String file, String function) {
    this.prefix = prefix;
    this.file = file;
    this.function = function;
  }

  /** The names of all passes' settings. */
  static List<String> settings() {
    return Stream.of(FORWARD, QUERIES, KEYS)
        .flatMap(
            pass -> pass.usual(false, false).keySet().stream().sorted().map(pass.prefix::concat))
        .toList();
  }

  /** The settings that the tuner tries beside the usual ones. */
  static List<Map<String, Integer>> alternatives(int headSize, boolean backward) {
    if (backward) {
      return List.of(Map.of(headSize == 128 ? "DK_EARLY_VALUES" : "DK_OVERLAP", 1));
    }
    return List.of(headSize == 128 ? Map.of("OVERLAP", 1) : Map.of("GROUPS", 2, "IN_REGISTERS", 1));
  }

  /** This pass's macros: the usual ones, but for those that {@code settings} has by its prefix. */
  Map<String, Integer> macros(int headSize, boolean hasHooks, Map<String, Integer> settings) {
    Map<String, Integer> macros = new TreeMap<>(usual(headSize == 128, hasHooks));
    macros.replaceAll((macro, usual) -> settings.getOrDefault(prefix + macro, usual));
    return macros;
  }

  // From a sweep on an H200. Wide heads fill the shared memory. Hooks need some registers of their
  // own.
  private Map<String, Integer> usual(boolean isWide, boolean hasHooks) {
    Map<String, Integer> macros =
        new TreeMap<>(
            Map.of(
                "GROUPS",
                this == FORWARD && !isWide && !hasHooks ? 3 : 2,
                "OVERLAP",
                this == QUERIES && isWide ? 1 : 0));
    int backwardStep = isWide || hasHooks ? 64 : 128;
    macros.putAll(
        switch (this) {
          case FORWARD ->
              Map.of(
                  "STEP", 128,
                  "STAGES", isWide ? 2 : 4,
                  "VALUE_STAGES", isWide ? (hasHooks ? 2 : 3) : 4,
                  "IN_REGISTERS", isWide == hasHooks ? 0 : 1,
                  "TURNS", 1);
          case QUERIES ->
              Map.of(
                  "STEP", backwardStep,
                  "STAGES", isWide ? 3 : 4,
                  "IN_REGISTERS", !hasHooks ? 2 : isWide ? 1 : 0);
          case KEYS, FUSED ->
              Map.of(
                  "STEP",
                  backwardStep,
                  "STAGES",
                  isWide ? 3 : 4,
                  "IN_REGISTERS",
                  0,
                  "EARLY_VALUES",
                  hasHooks || this == FUSED ? 1 : 0);
        });
    return macros;
  }
}
