package trellis.bench.attention;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import trellis.bench.attention.CaseInputs.Hardship;
import trellis.bench.attention.Definition.Rows;
import trellis.bench.checks.Transfers;
import trellis.bench.kernels.AttentionBatch;
import trellis.kernels.Attention.Extras;
import trellis.kernels.DataType;
import trellis.kernels.cuda.attention.AttentionVariant;

/** Attention that is not the standard one: hooks, and whole kernels that bring them. */
class DefinitionsTest extends LabCases {
  /** Its mask has a hole, hides whole rows, and differs between heads. */
  static final String EVERY_HOOK =
      named("rope").code()
          + named("dropout").code()
          + """
          constexpr int PARAMETERS = 4;
          Score score(Score s, Pair at) {
            return 4 * tanh(s * at.parameter(3) / 4) + at.parameter(min(abs(at.query - at.key), 1));
          }
          Score sink(Pair at) { return at.parameter(2); }
          bool visible(Pair at) {
            return at.query % 50 != 3 && (at.key < 2 || abs(at.key - at.query) <= 70 + 40 * at.head);
          }
          """;

  private static final String WINDOW =
      changed(
              named("sliding-window").code() + FORWARD_ONLY + STEP,
              "int t = 0;",
              "int t = max(0, past.position - WINDOW);",
              "int j = 0; j < keys_seen(a.layout, head, i)",
              "int j = max(0, i - WINDOW); j < min(i + WINDOW + 1, keys_seen(a.layout, head, i))")
          .code();

  private static final AttentionVariant SEVEN_BITS =
      changed(
          FORWARD_ONLY,
          "int keys_seen(",
          """
          Row rounded(Row r) {
            float unit = fmaxf(1e-9f, warp_max(fabsf(r.x[0]))) / 63;
            r.x[0] = rintf(r.x[0] / unit) * unit;
            return r;
          }
          int keys_seen(\
          """,
          SCORE,
          "SCALE * rounded(q).dot(rounded(Row(head.key(a.in.k, j))))");

  @Test
  void everyHookAtOncePassesOnShortAndLongSentences() {
    checkEachMode(changed(EVERY_HOOK), 2);
    Result result = time(changed(EVERY_HOOK), "1x300x2:1x16", false);
    assertTrue(result.visibleShare() > 0.4 && result.visibleShare() < 0.6, result::toString);
  }

  /** A NaN value spoils every output whose tile meets it, even at the weight 0. */
  @Test
  void hiddenTilesAreNeverMultiplied() {
    Contender contender = contender(changed(EVERY_HOOK));
    AttentionBatch batch = Shape.parse("1x300x2:1x16").batch();
    List<double[][]> values =
        new CaseInputs(DataType.BF16, new SplittableRandom(1)).of(batch, Hardship.NONE);
    values.get(2)[299][0] = Double.NaN;
    var of = new Case(Mode.PLAIN, batch, 300, true, Hardship.NONE, Case.Depth.EXACT);
    try (Transfers transfers = new Transfers(device);
        GuardedBatch trial =
            new GuardedBatch(
                device,
                of,
                values,
                new MadeUpExtras(batch, CaseInputs.FILLER, transfers, new SplittableRandom(1))
                    .of(contender.attention.needs(), Features.NONE, true))) {
      List<double[][]> results = trial.run(contender.attention, true);
      for (double[][] result : results.subList(0, 2)) {
        assertTrue(Double.isFinite(result[100][0]) && Double.isNaN(result[299][0]));
      }
    }
  }

  @Test
  void aKinkIsNoWrongSlope() {
    Contender kinked =
        contender(
            changed(
                """
                Score query(Features x, int c, Token) { return max(x[c], x[c ^ 1]); }
                Score weight(Score s, Pair at) { return max(s, 0) / at.keys(); }
                """));
    AttentionBatch batch = Shape.parse("1x70x1x16").batch();
    List<double[][]> values =
        new CaseInputs(DataType.BF16, new SplittableRandom(1)).of(batch, Hardship.NONE);
    // Slopes are checked as the oracle runs the hooks.
    assertDoesNotThrow(() -> kinked.oracle(false, null).solve(batch, values, true));
  }

  @Test
  void weightsNeedNoSoftmax() {
    checkEachMode(named("sigmoid"), 1);
  }

  @Test
  void aWholeKernelMayBringItsDefinitionAndItsStep() {
    checkEachMode(changed(WINDOW), 2);
  }

  @Test
  void aToleranceAdmitsRoundingButNoOtherFunction() {
    assertRejected("is wrong", () -> check(SEVEN_BITS));
    check(SEVEN_BITS.withTolerance(0.04));
    assertRejected(
        "the tolerance 0.04",
        () -> check(changed(FORWARD_ONLY, SCORE, "1.2f * " + SCORE).withTolerance(0.04)));
  }

  Stream<Arguments> faults() {
    return Stream.of(
        arguments("Score score(Score s, Pair) { return 2 * s.value; }", "slope"),
        arguments(
            "Score query(Features x, int c, Token) { return x[c] + x[0].value; }",
            "query() at position 0, column 0"),
        arguments(
            "constexpr int PARAMETERS = 1; Score sink(Pair at) { return at.parameter(0).value; }",
            "by a parameter or a datum for query 0 and the sink"),
        arguments(
            "Score score(Score s, Pair at) { return at.query == 9 && at.key == 4 ? s.value : s; }",
            "for query 9 and key 4 is not its derivative"),
        arguments(
            "Score key(Features x, int c, Token at) { return at.position == 11 && c == 3 ?"
                + " x[c].value : x[c]; }",
            "key() at position 11, column 3"),
        arguments(
            "constexpr int PARAMETERS = 9; Score score(Score s, Pair at) { return s +"
                + " at.parameter(at.key); }",
            "NaN"),
        arguments(
            WINDOW.replace("t <= past.position", "t < past.position + !past.position"),
            "in search"),
        arguments(WINDOW.replace("i + WINDOW + 1", "i + WINDOW"), "out is wrong"),
        arguments(FORWARD_ONLY + "void step(const Operands& in) {}", "step would be ignored"));
  }

  @ParameterizedTest(name = "{index}: {1}")
  @MethodSource("faults")
  void plantedFaultsAreRejected(String code, String message) {
    assertRejected(message, () -> check(changed(code)));
  }

  private HookProbe probe(String example, Extras extras) {
    return new HookProbe(device, named(example).hooks(), 16, extras);
  }

  /** What an example makes of scores of 0, for head 1 of 8. The last is the sink's. */
  private Definition.Scores scores(String example, Extras extras, int query, int keys) {
    var rows = new Rows(1, 8, 0, new int[] {query}, new double[1][16]);
    return probe(example, extras).scores(rows, new int[] {keys}, new double[1][keys + 1]);
  }

  @Test
  void theExamplesMeanWhatTheySay() {
    double hidden = Double.NEGATIVE_INFINITY;
    assertArrayEquals(
        new double[] {-0.25, 0, -0.25, -0.5, hidden},
        scores("alibi", null, 1, 4).values()[0],
        1e-6);
    double[] window = scores("sliding-window", null, 1, 11).values()[0];
    assertEquals(List.of(0.0, hidden), List.of(window[9], window[10]));
    assertEquals(1 / 5.0, scores("sigmoid", null, 1, 4).values()[0][2], 1e-6);
    try (Transfers transfers = new Transfers(device)) {
      double[][] buckets = new double[8][32];
      Arrays.setAll(buckets[1], bucket -> bucket);
      var extras = new Extras(transfers.put(DataType.F32, buckets), transfers.ints(3, 4), 0);
      double[] found = scores("t5-bias", extras, 200, 400).values()[0];
      for (int key = 0; key < 400; key++) {
        int distance = Math.abs(key - 200);
        double far =
            Math.min(15, 8 + Math.floor(8 * Math.log(distance / 8.0) / Math.log(16) + 1e-9));
        assertEquals((distance < 8 ? distance : far) + (key > 200 ? 16 : 0), found[key], "" + key);
      }
      double[] kept = scores("dropout", extras, 0, 4000).kept()[0];
      assertEquals(400.0, (double) Arrays.stream(kept).filter(share -> share == 0).count(), 60);
      assertEquals(1 / 0.9, Arrays.stream(kept).max().orElseThrow(), 1e-6);
      assertEquals(4000, Arrays.stream(scores("dropout", null, 0, 4000).kept()[0]).sum());
    }
  }

  @Test
  void ropeTurnsPairsOfColumnsAndItsGradientTurnsThemBack() {
    double[][] x = {IntStream.range(0, 16).mapToDouble(c -> c - 5).toArray()};
    var rows = new Rows(0, 1, 0, new int[] {7}, x);
    double[][] turned = probe("rope", null).changed(true, rows);
    for (int c = 0; c < 8; c++) {
      double angle = 7 * Math.pow(10_000, -c / 8.0);
      assertEquals(x[0][c] * Math.cos(angle) - x[0][c + 8] * Math.sin(angle), turned[0][c], 1e-4);
    }
    assertArrayEquals(x[0], probe("rope", null).pulledBack(true, rows, turned)[0], 1e-2);
  }
}
