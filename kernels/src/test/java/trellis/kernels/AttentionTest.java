package trellis.kernels;

import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import trellis.kernels.Attention.Cache;
import trellis.kernels.Attention.Layout;
import trellis.kernels.Attention.Operands;

class AttentionTest extends AttentionCases {
  /** In BF16, probabilities are rounded before they are multiplied. */
  private static final double FORWARD_ROUNDINGS = 3;

  /** So are the scores' gradients, which also rest on the rounded output. */
  private static final double BACKWARD_ROUNDINGS = 10;

  /** Rows of filler, which hold NaN, follow the queries and the keys. */
  @SuppressWarnings("ArrayRecordComponent")
  record Case(
      String name,
      int heads,
      int keyHeads,
      int size,
      boolean causal,
      int[] queries,
      int[] keys,
      int filler) {
    Case sharing(int fewer) {
      return new Case(
          name + ", " + fewer + " of keys", heads, fewer, size, causal, queries, keys, filler);
    }

    @Override
    public String toString() {
      return name + (causal ? ", causal, " : ", ") + heads + " heads of " + size;
    }
  }

  private static Case self(String name, int heads, int size, int filler, int... lengths) {
    return new Case(name, heads, heads, size, false, lengths, lengths, filler);
  }

  private static Case causal(String name, int heads, int size, int filler, int... lengths) {
    return new Case(name, heads, heads, size, true, lengths, lengths, filler);
  }

  private static Case cross(
      String name, int heads, int size, int filler, int[] queries, int... keys) {
    return new Case(name, heads, heads, size, false, queries, keys, filler);
  }

  private static int[] lengths(int count, int shortest, int longest) {
    return new SplittableRandom(longest).ints(count, shortest, longest + 1).toArray();
  }

  Stream<Case> batches() {
    return cases(
        List.of(
            causal("every length", 2, 32, 100, IntStream.rangeClosed(0, 130).toArray()),
            self("one full tile", 1, 16, 0, 16),
            self("around the tiles", 2, 16, 3, 1, 15, 17, 63, 65),
            causal("around the tiles", 1, 32, 3, 1, 15, 17, 63, 65),
            self("whole tiles", 1, 32, 0, 8, 32, 64),
            causal("short", 4, 32, 21, 7, 16, 31, 2, 0, 0),
            cross("empty sides", 2, 16, 2, new int[] {0, 2, 1}, 3, 0, 1),
            cross("only filler", 2, 16, 5, new int[] {0, 0}, 0, 0),
            cross("ragged", 3, 16, 1, new int[] {5, 33, 1, 18}, 20, 3, 40, 16),
            self("long and short", 1, 64, 2, 3, 131, 9),
            causal("long and short", 1, 64, 70, 150, 0, 12),
            cross("long and short", 1, 32, 0, new int[] {100, 4, 70, 0}, 6, 140, 0, 80),
            causal("all long", 1, 64, 2, 130, 161),
            cross("all long", 1, 48, 1, new int[] {135}, 200),
            self("all long", 1, 128, 0, 145),
            causal(
                "a few long among many",
                1,
                16,
                5,
                IntStream.range(0, 70).map(s -> s % 23 == 22 ? 33 + s : s % 3).toArray()),
            self("wide", 2, 48, 1, 5, 19),
            causal("wide", 2, 64, 1, 24, 33),
            cross("wide", 1, 80, 1, new int[] {17, 3}, 9, 35),
            causal("wide", 1, 96, 1, 18, 4),
            self("wide", 1, 112, 1, 20),
            self("wide", 2, 128, 0, 24, 7),
            causal("grouped", 4, 16, 3, 1, 17, 0, 40, 3).sharing(2),
            cross("grouped", 3, 16, 1, new int[] {0, 2, 20}, 3, 0, 9).sharing(1),
            causal("grouped and long", 4, 16, 1, 140).sharing(2),
            self("widest", 2, 256, 1, 5, 34).sharing(1),
            self("widest", 1, 160, 0, 20, 3),
            causal("widest and long", 1, 256, 1, 131),
            causal("wide and long", 1, 128, 1, 70, 33)),
        List.of(causal("many", 4, 32, 9, lengths(40, 0, 40))),
        List.of(
            causal("tiny", 4, 32, 0, lengths(256, 16, 16)),
            self("small", 4, 128, 0, lengths(56, 24, 24)),
            cross("base", 8, 64, 40, lengths(64, 1, 48), lengths(64, 1, 50)),
            causal("big", 16, 64, 0, lengths(24, 32, 32)),
            self("very long", 2, 64, 7, 1025, 30, 300)));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("batches")
  void forward(Case batch) {
    sliced = batch.filler() > 0;
    Pass pass = new Pass(batch, 1);
    pass.forward();
    assertClose("out", pass.oracle.forward(pass.q, pass.k, pass.v), pass.out, FORWARD_ROUNDINGS);
    assertZeros("filler of out", pass.out, pass.queryRows, pass.out.rows());
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("batches")
  void backward(Case batch) {
    sliced = batch.filler() > 0;
    Pass pass = new Pass(batch, 1);
    AttentionOracle oracle = pass.oracle;
    var expected = oracle.backward(pass.q, pass.k, pass.v, pass.dOut);
    assertIsGradient(
        expected.q(), pass.q, q -> Grid.dot(pass.dOut, oracle.forward(q, pass.k, pass.v)));
    assertIsGradient(
        expected.k(), pass.k, k -> Grid.dot(pass.dOut, oracle.forward(pass.q, k, pass.v)));
    assertIsGradient(
        expected.v(), pass.v, v -> Grid.dot(pass.dOut, oracle.forward(pass.q, pass.k, v)));

    pass.forward();
    pass.backward();
    Operands d = pass.gradients;
    assertClose("dV", expected.v(), d.v(), BACKWARD_ROUNDINGS);
    assertClose("dQ", expected.q(), d.q(), BACKWARD_ROUNDINGS);
    assertClose("dK", expected.k(), d.k(), BACKWARD_ROUNDINGS);
    assertZeros("filler of dQ", d.q(), pass.queryRows, d.q().rows());
    assertZeros("filler of dK", d.k(), pass.keyRows, d.k().rows());
    assertZeros("filler of dV", d.v(), pass.keyRows, d.v().rows());
  }

  @Test
  void scoresWhoseExponentialsOverflowStillGiveASoftmax() {
    Pass pass = new Pass(causal("sharp", 1, 16, 0, 20, 70), 40);
    pass.forward();
    assertClose("out", pass.oracle.forward(pass.q, pass.k, pass.v), pass.out, FORWARD_ROUNDINGS);
  }

  @Test
  void backwardRepeatsItsBits() {
    Pass pass = new Pass(causal("repeated", 1, 16, 1, 5, 67), 1);
    pass.forward();
    assertRepeats(pass::backward, pass.gradients.q(), pass.gradients.k(), pass.gradients.v());
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 5, 20})
  void keysMayOverlapAndLieInAnyOrder(int beam) {
    int[] starts = {100, 3, 0, 3, 25};
    int[] ends = {109, 20, 0, 11, 95};
    int[] keyLengths = IntStream.range(0, 5).map(s -> ends[s] - starts[s]).toArray();
    int[] queryLengths = lengths(5, beam, beam);
    var oracle = AttentionOracle.of(5 * beam, queryLengths, starts, keyLengths, 2, false);
    double[][] q = normal(5 * beam, 64);
    double[][] k = onlyWhereSeen(oracle, normal(112, 64));
    double[][] v = onlyWhereSeen(oracle, normal(112, 64));
    sliced = true;
    Matrix out = poisoned(5 * beam, 64);
    Layout layout =
        new Layout(
            Sequences.packed(ints(offsets(queryLengths)), beam),
            new Sequences(ints(starts), ints(ends), 256),
            2,
            false);
    device.run(
        new Attention.Forward(
            layout, new Operands(put(q), put(k), put(v)), out, poisonedF32(5 * beam, 2)));
    assertClose("out", oracle.forward(q, k, v), out, FORWARD_ROUNDINGS);
  }

  /** The rows of a slot share a position, and have each other as ancestors. */
  @SuppressWarnings("ArrayRecordComponent")
  record Step(int heads, int size, int beam, int maxLength, int[] positions, int keyHeads) {
    Step(int heads, int size, int beam, int maxLength, int... positions) {
      this(heads, size, beam, maxLength, positions, heads);
    }

    @Override
    public String toString() {
      return heads + " heads of " + size + ", beam " + beam + ", up to " + maxLength;
    }
  }

  Stream<Step> steps() {
    return cases(
        List.of(
            new Step(1, 16, 1, 1, 0),
            new Step(4, 32, 3, 20, 0, 19, -1, 7),
            new Step(3, 48, 2, 34, 31, 32, 33),
            new Step(2, 64, 2, 140, 139, 1),
            new Step(6, 16, 3, 20, new int[] {0, 19, -1}, 2),
            new Step(2, 256, 2, 9, new int[] {8}, 1),
            new Step(1, 80, 2, 5, 4),
            new Step(1, 112, 2, 5, 3),
            new Step(2, 128, 5, 18, 16, -1)),
        List.of(new Step(4, 32, 5, 30, lengths(16, -1, 29))),
        List.of(new Step(8, 64, 5, 40, lengths(32, -1, 39)), new Step(4, 128, 4, 1024, 1023)));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("steps")
  void stepFollowsAncestors(Step step) {
    int beam = step.beam();
    int rows = step.positions().length * beam;
    int width = step.heads() * step.size();
    int[] positions =
        IntStream.range(0, rows)
            .map(r -> r % beam == 2 ? -1 : step.positions()[r / beam])
            .toArray();
    int[] ancestors = new int[rows * step.maxLength()];
    Arrays.fill(ancestors, -0x1234567);
    int[][] visible = new int[rows][];
    for (int r = 0; r < rows; r++) {
      visible[r] = new int[positions[r] + 1];
      for (int t = 0; t < positions[r]; t++) {
        ancestors[r * step.maxLength() + t] = r / beam * beam + random.nextInt(beam);
        visible[r][t] = t * rows + ancestors[r * step.maxLength() + t];
      }
      if (positions[r] >= 0) {
        visible[r][positions[r]] = positions[r] * rows + r;
      }
    }
    var oracle = new AttentionOracle(visible, step.heads());
    double[][] q = normal(rows, width);
    int keyWidth = step.keyHeads() * step.size();
    double[][] keys = onlyWhereSeen(oracle, normal(rows * step.maxLength(), keyWidth));
    double[][] values = onlyWhereSeen(oracle, normal(rows * step.maxLength(), keyWidth));
    Cache cache =
        new Cache(
            put(past(keys, positions)),
            put(past(values, positions)),
            ints(positions),
            ints(ancestors).reshape(rows, step.maxLength()));
    sliced = true;
    Operands in =
        new Operands(put(q), put(newest(keys, positions)), put(newest(values, positions)));
    Matrix out = poisoned(rows, width);

    device.run(new Attention.Step(in, step.heads(), cache, out));

    assertClose("out", oracle.forward(q, keys, values), out, FORWARD_ROUNDINGS);
    assertExactly("cached keys", keys, cache.keys());
    assertExactly("cached values", values, cache.values());
  }

  private static double[][] past(double[][] cache, int[] positions) {
    int rows = positions.length;
    return Grid.like(cache, (r, c) -> positions[r % rows] == r / rows ? Double.NaN : cache[r][c]);
  }

  private static double[][] newest(double[][] cache, int[] positions) {
    int rows = positions.length;
    return Grid.of(
        rows,
        cache[0].length,
        (r, c) -> positions[r] < 0 ? Double.NaN : cache[positions[r] * rows + r][c]);
  }

  private static double[][] onlyWhereSeen(AttentionOracle oracle, double[][] byKey) {
    boolean[] seen = new boolean[byKey.length];
    Stream.of(oracle.visible()).flatMapToInt(IntStream::of).forEach(key -> seen[key] = true);
    return Grid.like(byKey, (r, c) -> seen[r] ? byKey[r][c] : Double.NaN);
  }

  private static int[] offsets(int[] lengths) {
    int[] offsets = new int[lengths.length + 1];
    for (int s = 0; s < lengths.length; s++) {
      offsets[s + 1] = offsets[s] + lengths[s];
    }
    return offsets;
  }

  /** A batch's operands, on the host and on the device. */
  private final class Pass {
    final int queryRows;
    final int keyRows;
    final AttentionOracle oracle;
    final double[][] q;
    final double[][] k;
    final double[][] v;
    final double[][] dOut;
    final Layout layout;
    final Operands in;
    final Operands gradients;
    final Matrix out;
    final Matrix statistics;
    final Matrix dOutOnDevice;

    Pass(Case batch, double queryDeviation) {
      queryRows = IntStream.of(batch.queries()).sum();
      keyRows = IntStream.of(batch.keys()).sum();
      int rows = queryRows + batch.filler();
      int width = batch.heads() * batch.size();
      oracle =
          AttentionOracle.of(
              rows,
              batch.queries(),
              offsets(batch.keys()),
              batch.keys(),
              batch.heads(),
              batch.causal());
      q = normal(rows, width, queryDeviation);
      int keyWidth = batch.keyHeads() * batch.size();
      k = normal(keyRows + batch.filler(), keyWidth);
      v = normal(k.length, keyWidth);
      dOut = normal(rows, width);
      Sequences queries = sequences(batch.queries(), batch.filler());
      layout =
          new Layout(
              queries,
              Arrays.equals(batch.queries(), batch.keys())
                  ? queries
                  : sequences(batch.keys(), batch.filler()),
              batch.heads(),
              batch.causal());
      in = new Operands(withFiller(q, queryRows), withFiller(k, keyRows), withFiller(v, keyRows));
      gradients =
          new Operands(
              poisoned(rows, width), poisoned(k.length, keyWidth), poisoned(k.length, keyWidth));
      out = poisoned(rows, width);
      statistics = poisonedF32(rows, batch.heads());
      dOutOnDevice = withFiller(dOut, queryRows);
    }

    /** The stated limit is exact without filler, and loose with it. */
    private Sequences sequences(int[] lengths, int filler) {
      return Sequences.packed(
          ints(offsets(lengths)), IntStream.of(lengths).max().orElseThrow() + filler);
    }

    private Matrix withFiller(double[][] values, int liveRows) {
      return put(Grid.like(values, (r, c) -> r < liveRows ? values[r][c] : Double.NaN));
    }

    void forward() {
      device.run(new Attention.Forward(layout, in, out, statistics));
    }

    void backward() {
      Matrix scratch = poisonedF32(out.rows(), layout.heads());
      device.run(
          new Attention.Backward(layout, in, out, statistics, dOutOnDevice, gradients, scratch));
    }
  }
}
