package trellis.kernels;

import static org.junit.jupiter.api.Assumptions.assumeTrue;
import static trellis.kernels.Scoring.PLAIN;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import trellis.kernels.Attention.Extras;
import trellis.kernels.Attention.Layout;
import trellis.kernels.Attention.Learned;
import trellis.kernels.Attention.Operands;
import trellis.kernels.Attention.ParameterGradient;
import trellis.kernels.Scoring.Buckets;
import trellis.kernels.cuda.CudaDevice;
import trellis.kernels.cuda.attention.AttentionVariant;
import trellis.kernels.testing.Backend;

/**
 * Scorings, offsets, head sizes, lists of blocks and tokens' data, both ways, against f64. On the
 * simulator each case costs a compilation, so most run there only with {@code
 * -Dtrellis.drawn=COUNT}.
 */
class AttentionFeaturesTest extends AttentionCases {
  private static final double FORWARD_ROUNDINGS = 3;
  private static final double BACKWARD_ROUNDINGS = 10;
  private static final String FIVE_PRODUCTS = "hopper-fused";
  private static final int FILLER = 3;
  private static final int LONGEST = 131_072;
  private static final int LIST_LENGTH = 2;

  /** The examples that read tokens' data. */
  enum Hooks {
    NONE(null),
    DOCUMENTS("documents"),
    PREFIX("prefix-lm"),
    FORGETTING("forgetting");

    final String example;

    Hooks(String example) {
      this.example = example;
    }
  }

  /**
   * One batch.
   *
   * @param rung for bf16, or null for whichever the device picks
   * @param told whether the queries are told their positions, which then end before the keys do
   * @param blockSize 0 for no lists of blocks
   */
  record Case(
      String rung,
      int heads,
      int keyHeads,
      int size,
      int valueSize,
      boolean causal,
      boolean told,
      Scoring scoring,
      int blockSize,
      Hooks hooks,
      List<Integer> queries,
      List<Integer> keys) {}

  private static Case scored(
      String rung,
      int size,
      boolean causal,
      Scoring scoring,
      List<Integer> queries,
      List<Integer> keys) {
    return new Case(rung, 2, 1, size, size, causal, false, scoring, 0, Hooks.NONE, queries, keys);
  }

  private static Case hooked(Hooks hooks, int blockSize) {
    List<Integer> lengths = List.of(200, 0, 70);
    return new Case(
        "hopper",
        2,
        1,
        64,
        64,
        hooks != Hooks.PREFIX,
        false,
        PLAIN,
        blockSize,
        hooks,
        lengths,
        lengths);
  }

  Stream<Case> batches() {
    Scoring gemma = PLAIN.withScale(0.2f).withWindow(70).withSoftCap(2);
    Scoring t5 = PLAIN.withScale(0.25f).withBuckets(new Buckets(8, 20, true));
    List<Case> drawn = drawn(Integer.getInteger("trellis.drawn", 20));
    List<Case> everywhere =
        new ArrayList<>(
            List.of(
                scored(FIVE_PRODUCTS, 128, true, gemma, List.of(2, 150, 5), List.of(6, 230, 3)),
                new Case(
                    null,
                    2,
                    1,
                    24,
                    8,
                    false,
                    false,
                    t5,
                    0,
                    Hooks.NONE,
                    List.of(9, 30),
                    List.of(25, 30)),
                hooked(Hooks.DOCUMENTS, 64)));
    List<Case> more =
        new ArrayList<>(
            List.of(
                scored(null, 16, true, PLAIN, List.of(2), List.of(6)),
                new Case(
                    "tensor-core",
                    2,
                    2,
                    192,
                    128,
                    true,
                    false,
                    PLAIN,
                    0,
                    Hooks.NONE,
                    List.of(140),
                    List.of(140)),
                hooked(Hooks.NONE, 64),
                hooked(Hooks.DOCUMENTS, 0),
                hooked(Hooks.PREFIX, 0),
                hooked(Hooks.FORGETTING, 0)));
    more.addAll(drawn);
    List<Case> most = new ArrayList<>(more);
    if (backend == Backend.CUDA_BF16) {
      most.add(scored("hopper", 64, true, PLAIN, List.of(4), List.of(LONGEST)));
      most.add(scored("tensor-core", 8, false, PLAIN, List.of(LONGEST), List.of(4)));
    }
    return (Integer.getInteger("trellis.drawn") == null
            ? cases(everywhere, more, most)
            : Stream.concat(everywhere.stream(), most.stream()))
        .filter(c -> backend != Backend.CPU || c.hooks() == Hooks.NONE);
  }

  private static List<Case> drawn(int count) {
    var random = new SplittableRandom(Long.getLong("trellis.seed", 1));
    return Stream.generate(() -> draw(random))
        .filter(c -> c.rung().matches(System.getProperty("trellis.rung", ".*")))
        .limit(count)
        .toList();
  }

  private static Case draw(SplittableRandom random) {
    String rung =
        List.of("unfused", "tensor-core", "short", "hopper", FIVE_PRODUCTS).get(random.nextInt(5));
    boolean isHopper = rung.startsWith("hopper");
    boolean isFused = rung.equals(FIVE_PRODUCTS);
    int size =
        isHopper
            ? 64 << random.nextInt(isFused ? 1 : 0, 2)
            : 8 * random.nextInt(1, random.nextBoolean() ? 9 : 33);
    int keyHeads = random.nextInt(1, 3);
    boolean causal = random.nextInt(3) > 0;
    Scoring scoring =
        new Scoring(
            random.nextBoolean() ? 0 : (float) (0.7 / Math.sqrt(size)),
            random.nextBoolean() ? 0 : random.nextInt(1, 1 << random.nextInt(2, 9)),
            random.nextInt(3) > 0 ? 0 : 1.5f,
            random.nextInt(3) > 0 ? null : new Buckets(32, 128, !causal));
    int longest = rung.equals("short") || random.nextInt(4) == 0 ? 70 : 330;
    List<Integer> keys = random.ints(random.nextInt(1, 4), 0, longest).boxed().toList();
    boolean isSelf = random.nextInt(3) == 0;
    return new Case(
        rung,
        keyHeads * random.nextInt(1, 4),
        keyHeads,
        size,
        isHopper || random.nextBoolean() ? size : 8 * random.nextInt(1, size / 8 + 1),
        causal,
        !isSelf && random.nextInt(3) == 0,
        scoring,
        random.nextInt(4) > 0 ? 0 : List.of(16, 50, 64, 128).get(random.nextInt(4)),
        isSelf && random.nextBoolean()
            ? Hooks.values()[random.nextInt(1, isFused ? 3 : 4)]
            : Hooks.NONE,
        isSelf ? keys : random.ints(keys.size(), 0, longest).boxed().toList(),
        keys);
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("batches")
  void bothWays(Case batch) {
    assumeTrue(
        backend != Backend.CUDA_F32
            || batch.hooks() == Hooks.NONE
            || Integer.getInteger("trellis.drawn") != null
            || Backend.isGpu(device));
    sliced = true;
    Host host = new Host(batch);
    Attention kernels = kernels(batch);
    Layout layout = host.layout();
    var in =
        new Operands(
            host.live(host.q, host.queryRows),
            host.live(host.k, host.keyRows),
            host.live(host.v, host.keyRows));
    Matrix out = poisoned(host.q.length, host.dOut[0].length);
    Matrix statistics = poisonedF32(out.rows(), batch.heads());
    kernels.run(new Attention.Forward(layout, in, out, statistics));
    AttentionOracle oracle = new AttentionOracle(host.visible, batch.heads(), host::score);
    assertClose("out", oracle.forward(host.q, host.k, host.v), out, FORWARD_ROUNDINGS);

    var expected = oracle.backward(host.q, host.k, host.v, host.dOut);
    assertIsGradient(
        expected.k(), host.k, k -> Grid.dot(host.dOut, oracle.forward(host.q, k, host.v)));
    Matrix dOut = host.live(host.dOut, host.queryRows);
    var d = new Operands(poisonedLike(in.q()), poisonedLike(in.k()), poisonedLike(in.v()));
    Matrix scratch = poisonedF32(out.rows(), batch.heads());
    kernels.run(new Attention.Backward(layout, in, out, statistics, dOut, d, scratch));
    assertClose("dV", expected.v(), d.v(), BACKWARD_ROUNDINGS);
    if (batch.scoring().window()
        != 1) { // With one key to a query, these are zeros but for rounding.
      assertClose("dQ", expected.q(), d.q(), BACKWARD_ROUNDINGS);
      assertClose("dK", expected.k(), d.k(), BACKWARD_ROUNDINGS);
    }
    if (batch.scoring().buckets() != null) {
      Matrix gradient = putF32(host.bias);
      kernels.run(new ParameterGradient(layout, in, dOut, gradient, true, Learned.BIAS));
      assertClose("dBias", Grid.combine(1, host.bias, 1, host.biasGradient(expected)), gradient);
    }
    if (batch.hooks() == Hooks.FORGETTING) {
      Matrix gradient = poisonedF32(host.k.length, batch.heads());
      kernels.run(new ParameterGradient(layout, in, dOut, gradient, false, Learned.DATA));
      assertClose("dData", host.gateGradient(expected), gradient);
    }
  }

  private Matrix poisonedLike(Matrix x) {
    return poisoned(x.rows(), x.columns());
  }

  private Attention kernels(Case batch) {
    if (!(device instanceof CudaDevice gpu)) {
      return device.attention();
    }
    List<String> ladder = AttentionVariant.ladderOn(gpu);
    String wanted = batch.rung();
    String rung =
        wanted == null || ladder.contains(wanted)
            ? wanted
            : working == DataType.BF16 ? "tensor-core" : "tiled";
    var variant =
        AttentionVariant.named(batch.hooks() == Hooks.NONE ? "standard" : batch.hooks().example)
            .orElseThrow();
    if (batch.hooks() == Hooks.FORGETTING) {
      variant = variant.with(Map.of("HEADS", batch.heads()));
    }
    return rung == null ? variant.fused(gpu) : variant.onRung(gpu, rung);
  }

  /** A batch's inputs. */
  private final class Host {
    final Case batch;
    final int queryRows;
    final int keyRows;
    final double[][] q;
    final double[][] k;
    final double[][] v;
    final double[][] dOut;
    final double[][] bias;
    final double[][] data;
    final int[][] visible;
    final int[] positions;
    final int[][] lists;

    Host(Case batch) {
      this.batch = batch;
      int[] queryStarts = offsets(batch.queries());
      int[] keyStarts = offsets(batch.keys());
      queryRows = queryStarts[batch.queries().size()];
      keyRows = keyStarts[batch.keys().size()];
      q = normal(queryRows + FILLER, batch.heads() * batch.size());
      k = normal(keyRows + FILLER, batch.keyHeads() * batch.size());
      v = normal(k.length, batch.keyHeads() * batch.valueSize());
      dOut = normal(q.length, batch.heads() * batch.valueSize());
      Buckets buckets = batch.scoring().buckets();
      bias = normal(batch.heads(), buckets == null ? 1 : buckets.count());
      data = data(keyStarts);
      visible = new int[q.length][0];
      positions = new int[q.length];
      for (int s = 0; s < batch.keys().size(); s++) {
        int keys = batch.keys().get(s);
        int queries = batch.queries().get(s);
        int offset = batch.told() ? keys / 3 : batch.causal() ? keys - queries : 0;
        for (int i = 0, row = queryStarts[s]; i < queries; i++, row++) {
          positions[row] = offset + i;
          int seen = batch.causal() ? Math.min(keys, offset + i + 1) : keys;
          visible[row] = IntStream.range(keyStarts[s], keyStarts[s] + seen).toArray();
        }
      }
      // Runs of queries agree, so that some tiles are seen whole, some in part and some not at all.
      lists = new int[q.length][];
      for (int row = 0; row < q.length; row++) {
        int blocks = 330 / Math.max(1, batch.blockSize());
        boolean changes = row == 0 || positions[row] % 128 == 0 || random.nextInt(200) == 0;
        lists[row] =
            changes
                ? random
                    .ints((long) batch.keyHeads() * LIST_LENGTH, -1, Math.min(blocks, 4))
                    .toArray()
                : lists[row - 1];
      }
    }

    private double[][] data(int[] keyStarts) {
      double[][] values =
          new double[k.length][batch.hooks() == Hooks.FORGETTING ? batch.heads() : 1];
      for (int s = 0; s < batch.keys().size(); s++) {
        for (int row = keyStarts[s]; row < keyStarts[s + 1]; row++) {
          for (int c = 0; c < values[row].length; c++) {
            double before = row == keyStarts[s] ? 0 : values[row - 1][c];
            values[row][c] =
                switch (batch.hooks()) {
                  case DOCUMENTS -> before + (random.nextInt(90) == 0 ? 1 : 0);
                  case FORGETTING -> (float) (before - 0.1 * random.nextDouble());
                  default -> Math.floor(batch.keys().get(s) * 0.4);
                };
          }
        }
      }
      return values;
    }

    /** The n-th key of a row is at position n. */
    double score(double dot, int row, int head, int n) {
      int list = head * batch.keyHeads() / batch.heads() * LIST_LENGTH;
      if (batch.blockSize() > 0
          && Arrays.stream(lists[row], list, list + LIST_LENGTH)
              .noneMatch(block -> block == n / batch.blockSize())) {
        return Double.NEGATIVE_INFINITY;
      }
      double score =
          AttentionOracle.score(batch.scoring(), bias[head], batch.size(), dot, n - positions[row]);
      int key = visible[row][n];
      return switch (batch.hooks()) {
        case NONE -> score;
        case DOCUMENTS -> data[row][0] == data[key][0] ? score : Double.NEGATIVE_INFINITY;
        case PREFIX -> n <= positions[row] || n < data[row][0] ? score : Double.NEGATIVE_INFINITY;
        case FORGETTING -> score - Math.abs(data[row][head] - data[key][head]);
      };
    }

    double[][] biasGradient(AttentionOracle.Gradients d) {
      double[][] sums = new double[batch.heads()][bias[0].length];
      for (int row = 0; row < queryRows; row++) {
        for (int head = 0; head < batch.heads(); head++) {
          for (int n = 0; n < visible[row].length; n++) {
            sums[head][batch.scoring().buckets().of(n - positions[row])] +=
                d.scores()[row][head][n];
          }
        }
      }
      return sums;
    }

    double[][] gateGradient(AttentionOracle.Gradients d) {
      double[][] sums = new double[k.length][batch.heads()];
      for (int row = 0; row < queryRows; row++) {
        for (int head = 0; head < batch.heads(); head++) {
          for (int n = 0; n < visible[row].length; n++) {
            double share = d.scores()[row][head][n] * (n <= positions[row] ? 1 : -1);
            sums[row][head] += share;
            sums[visible[row][n]][head] -= share;
          }
        }
      }
      return sums;
    }

    Layout layout() {
      Sequences queries = sequences(batch.queries());
      Extras extras = Extras.NONE;
      extras = batch.scoring().buckets() == null ? extras : extras.withBias(putF32(bias));
      extras = batch.hooks() == Hooks.NONE ? extras : extras.withData(putF32(data));
      if (batch.blockSize() > 0) {
        Matrix all = ints(Stream.of(lists).flatMapToInt(IntStream::of).toArray());
        extras =
            extras.withBlocks(
                new VisibleBlocks(
                    all.reshape(q.length, lists[0].length), LIST_LENGTH, batch.blockSize()));
      }
      return new Layout(
          queries,
          batch.keys().equals(batch.queries()) ? queries : sequences(batch.keys()),
          batch.heads(),
          batch.causal(),
          batch.told() ? ints(positions) : null,
          extras,
          batch.scoring());
    }

    private Sequences sequences(List<Integer> lengths) {
      return Sequences.packed(
          ints(offsets(lengths)), lengths.stream().max(Integer::compare).orElseThrow());
    }

    Matrix live(double[][] values, int rows) {
      return put(Grid.like(values, (r, c) -> r < rows ? values[r][c] : Double.NaN));
    }
  }

  private static int[] offsets(List<Integer> lengths) {
    int[] offsets = new int[lengths.size() + 1];
    for (int s = 0; s < lengths.size(); s++) {
      offsets[s + 1] = offsets[s] + lengths.get(s);
    }
    return offsets;
  }
}
