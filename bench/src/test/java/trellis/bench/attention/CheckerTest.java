package trellis.bench.attention;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import trellis.bench.attention.Case.Depth;
import trellis.bench.attention.CaseInputs.Hardship;
import trellis.kernels.cuda.CudaDevice;
import trellis.kernels.cuda.attention.AttentionVariant;
import trellis.kernels.cuda.runtime.KernelCompiler;
import trellis.kernels.cuda.runtime.KernelUsage;
import trellis.kernels.testing.Backend;

/** What is right passes, and each planted fault is rejected for its own reason. */
class CheckerTest extends LabCases {
  private static final String QUERY = "if (i >= head.queries.length) return;";
  private static final String RESCALE = "out.mix(kept, weight,";

  @ParameterizedTest
  @ValueSource(strings = {"tiled", "tensor-core", "short", "starter"})
  void whatShipsPassesWithGroupedHeads(String name) {
    check(contender(named(name)), 2, 1);
  }

  @Test
  void aTimedRowSaysWhatItsKernelsTake() {
    Result result = time(named("short"), "3x5-20x4:2x16", true);
    KernelUsage usage = result.forward().kernels().getFirst();
    assertEquals("attention_short_forward", usage.function());
    assertEquals(0, usage.spillBytes());
    assertTrue(usage.registers() > 16 && usage.sharedBytes() > 0 && usage.occupancy() > 0);
  }

  Stream<Arguments> faults() {
    return Stream.of(
        arguments(
            "a wrong scale", "float s = SCALE *", "float s = 1.03f * SCALE *", "out is wrong"),
        arguments(
            "a missed tail of keys",
            "i + 1) : head.keys.length;",
            "i + 1) : min(head.keys.length, 64);",
            "of 65"),
        arguments(
            "a missed tail of queries",
            "if (i >= head.queries.length) return;",
            "if (i >= min(head.queries.length, 64)) return;",
            "out is NaN at position 64 of 65"),
        arguments(
            "an overrun",
            WRITE,
            WRITE + " if (i == 0) a.out(a.out.rows, 0) = 0.f;",
            "it wrote outside out"),
        arguments(
            "a race for one element",
            WRITE,
            WRITE + " *head.query(a.out, 0) = out.x[0] / sum;",
            "out is wrong"),
        arguments(
            "a race too small to be wrong",
            WRITE,
            "static __device__ int turn; int mine = __shfl_sync(ALL_LANES, threadIdx.x % 32 ? 0 :"
                + " atomicAdd(&turn, 1), 0); sum *= 1 + 1e-4f * (mine % 7); "
                + WRITE,
            "a repeat gave other bits"),
        arguments("writing nothing", WRITE, "return;", "out is NaN at position 0 of 1"),
        arguments(
            "a changed input",
            WRITE,
            WRITE + " q.write(head.query(a.in.q, i), 2);",
            "it changed its input in.q"),
        arguments("a forgotten mask", "a.layout.causal ? mine : 0", "0", "gradients.k is wrong"),
        arguments("no maximum", "fmaxf(top, s)", "0.f", "out is wrong with scores that rise"),
        arguments("clamped scores", SCORE, "fminf(8, " + SCORE + ")", "with scores that rise"),
        arguments("a maximum that starts at 0", "top = -INFINITY", "top = 0", "all very negative"),
        arguments("a floor under scores", SCORE, "fmaxf(-100, " + SCORE + ")", "all very negative"),
        arguments(
            "a maximum from the first keys alone",
            "fmaxf(top, s)",
            "(j < 16 ? fmaxf(top, s) : top)",
            "with scores that rise"),
        arguments(
            "no rescaling after a leap",
            RESCALE,
            "out.mix(kept < 1e-9f ? 1 : kept, weight,",
            "with scores that rise"),
        arguments(
            "values that saturate",
            RESCALE + " Row(head.key(a.in.v, j)));",
            "Row v(head.key(a.in.v, j)); v.x[0] = fminf(v.x[0], 16); " + RESCALE + " v);",
            "out is wrong with outliers"),
        arguments(
            "an overflow in the backward pass alone",
            "expf(SCALE * q.dot(k) - head.statistic(a.statistics, i))",
            "expf(SCALE * q.dot(k)) / expf(head.statistic(a.statistics, i))",
            "gradients.q is wrong with scores that rise"));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("faults")
  void plantedFaultsAreRejected(String name, String right, String wrong, String message) {
    assertRejected(message, () -> check(changed(STARTER, right, wrong)));
  }

  Stream<Arguments> faultsOfOneMode() {
    return Stream.of(
        arguments(Mode.CAUSAL, "i + 1)", "i < 0x50 ? i + 1 : i + 2)", "case: causal, length 8"),
        arguments(
            Mode.CROSS,
            "i + 1) : head.keys.length;",
            "i + 1) : min(head.keys.length, (head.queries.length + 0x4f) / 0x50 * 0x50);",
            "case: cross, queries 1, keys "),
        arguments(
            Mode.STEP,
            "t <= past.position",
            "t <= min(past.position, 0x4f)",
            "case: step by step, length 8"),
        arguments(
            Mode.CAUSAL,
            WRITE,
            "if (i + 1 < head.keys.length) out.mix(1, 2e-4f * sum, Row(head.key(a.in.v, i + 1)));"
                + WRITE,
            "a later token changes an earlier output"),
        arguments(
            Mode.PLAIN,
            WRITE,
            "if (head.keys.start > 0) out.mix(1, 2e-4f * sum, Row(head.key(a.in.v, -1)));" + WRITE,
            "another sequence changes this one"));
  }

  @ParameterizedTest(name = "{0}: {3}")
  @MethodSource("faultsOfOneMode")
  void lateAndFaintFaultsAreRejected(Mode mode, String right, String wrong, String message) {
    Contender planted = contender(changed(FORWARD_ONLY + STEP, right, wrong));
    var use = new Coverage(new HeadShape(1, 1, 16), 100, Set.of(mode), true, Features.NONE);
    assertRejected(message, () -> checker.cover(planted, use));
  }

  /** Lengths that are too long for the oracle take this path on a card. */
  @ParameterizedTest
  @EnumSource(names = {"CAUSAL", "CROSS", "STEP"})
  void samplesPassWhatIsRightAndFindALostKey(Mode mode) {
    List<Integer> keys = List.of(0, mode == Mode.CAUSAL ? 80 : 700, 5);
    List<Integer> queries = mode == Mode.CROSS ? List.of(3, 12, 0) : keys;
    var batch = new HeadShape(2, 1, 16).batch(queries, keys, mode.isCausal());
    var sampled = new Case(mode, batch, 700, !mode.isSearch(), Hardship.NONE, Depth.SAMPLED);
    String code = mode == Mode.STEP ? FORWARD_ONLY + STEP : STARTER;
    checker.check(contender(changed(code)), sampled);
    AttentionVariant planted =
        mode == Mode.STEP
            ? changed(code, "int t = 0;", "int t = past.position > 64;")
            : changed(
                code, "int j = 0;", "int j = head.keys.length > 64 && blockIdx.x % 1024 > 0;");
    assertRejected("is wrong", () -> checker.check(contender(planted), sampled));
  }

  Stream<Arguments> shortcuts() {
    String late = "head.queries.start >= 256";
    return Stream.of(
        arguments("skipping later sentences", QUERY, QUERY + "if (" + late + ") return;", "NaN"),
        arguments(
            "zeros for one sentence in the middle",
            "sum > 0 ? 1 / sum : 0",
            "sum > 0 && head.queries.start != 288 ? 1 / sum : 0",
            "in rows 288"),
        arguments(
            "half the keys in a large batch",
            "i + 1) : head.keys.length;",
            "i + 1) : head.keys.length / (layout.keys.count() > 16 ? 2 : 1);",
            "out is wrong"),
        arguments(
            "keeping an output that is already there",
            QUERY,
            QUERY + "float old = *head.query(a.out, i); if (old == old) return;",
            "at the timed size"),
        arguments(
            "stopping after two calls",
            QUERY,
            QUERY
                + "static __device__ int calls[4096]; int turn = calls[blockIdx.x];"
                + " __syncthreads();if (a.out.rows > 256 && (calls[blockIdx.x] = turn + 1) > 2)"
                + " return;",
            "at the timed size"),
        arguments(
            "no gradients for the last keys",
            "dk.write(head.key(a.gradients.k, mine), SCALE);",
            "dk.write(head.key(a.gradients.k, mine), " + late + " ? 0 : SCALE);",
            "gradients.k is wrong"));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("shortcuts")
  void shortcutsAtTheTimedSizeAreRejected(String name, String right, String wrong, String message) {
    AttentionVariant planted = changed(STARTER, right, wrong);
    assertRejected(message, () -> time(planted, "40x8x1x16", false));
  }

  @Test
  void sharedKeysMustGetEveryHeadsGradient() {
    AttentionVariant planted = changed(STARTER, "n < HEADS_PER_KEY", "n < 1");
    assertRejected("gradients.k is wrong", () -> check(contender(planted), 2, 1));
  }

  @Test
  void compilerErrorsPointAtTheUsersLineEvenInASweep() {
    var variant =
        new AttentionVariant("my kernel.cu", "\n\nbool visible(Pair at) { return N < oops; }");
    Contender contender = new Contender(device, new Entry(variant, Map.of("N", 1)), 16);
    var failure = assertThrows(KernelCompiler.Failure.class, () -> check(contender, 2, 2));
    assertTrue(failure.getMessage().startsWith("my kernel.cu(3): error"), failure::getMessage);
  }

  @Test
  void inF32TheLadderAndAVariantPass() {
    try (CudaDevice exact = (CudaDevice) Backend.CUDA_F32.open()) {
      Checker strict = new Checker(exact, SEED, _ -> {});
      for (AttentionVariant variant :
          List.of(named("tiled"), changed(DefinitionsTest.EVERY_HOOK))) {
        Contender contender = new Contender(exact, new Entry(variant, Map.of()), 16);
        strict.cover(contender, Coverage.ofTranslation(new HeadShape(1, 1, 16), 1));
        assertEquals(0, strict.checkShape(contender, new Shape(2, 24, 2, 16)), 1e-4);
      }
    }
  }
}
