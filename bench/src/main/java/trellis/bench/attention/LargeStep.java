package trellis.bench.attention;

import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.SplittableRandom;
import java.util.function.DoubleSupplier;
import java.util.stream.IntStream;
import trellis.bench.attention.Definition.Rows;
import trellis.bench.attention.Oracle.Patch;
import trellis.bench.checks.Exact;
import trellis.bench.checks.LargeOperands;
import trellis.bench.checks.LargeRun;
import trellis.bench.checks.Transfers;
import trellis.bench.kernels.AttentionBatch;
import trellis.bench.kernels.Supply;
import trellis.bench.kernels.Workload.Calls;
import trellis.kernels.Attention.Cache;
import trellis.kernels.Attention.Extras;
import trellis.kernels.Attention.Operands;
import trellis.kernels.Attention.Step;
import trellis.kernels.DataType;
import trellis.kernels.Matrix;
import trellis.kernels.Pages;

/**
 * One step for the last tokens of each sequence, against a cache that already holds the others.
 * Several queries of a sequence are a draft: each sees those before it. Pages lie in a shuffled
 * order, as in a cache that has long been in use.
 */
final class LargeStep implements LargeRun {
  private static final String NAME = "out in search";

  /** Of a larger batch, only about this many sequences are held to f64. */
  private static final int SAMPLED_SEQUENCES = 48;

  private final Contender contender;
  private final AttentionBatch batch;
  private final boolean paged;

  /** For each sequence. */
  private final int queries;

  private final int pagesPerSlot;
  private final int[] table;
  private final Step op;

  /** Without the feature of decoding, the cache has no pages, and each sequence has one query. */
  LargeStep(
      Supply supply, Contender contender, AttentionBatch batch, Features features, Extras extras) {
    this.contender = contender;
    this.batch = batch;
    paged = features.decodes();
    queries = Math.max(1, features.queries());
    int slots = batch.keys().size();
    int rows = slots * queries;
    int longest = Collections.max(batch.keys());
    pagesPerSlot = pagesFor(longest);
    table = paged ? shuffledPages() : new int[0];
    int entries =
        paged ? Pages.SIZE * (1 + IntStream.of(table).max().orElseThrow()) : rows * longest;
    int steps = paged ? queries : longest;
    int[] positions =
        IntStream.range(0, rows)
            .map(r -> lengthOf(r) <= 0 ? -1 : paged ? r % queries : lengthOf(r) - 1)
            .toArray();
    int[] ancestors =
        IntStream.range(0, rows * steps)
            .map(n -> paged ? n / steps / queries * queries + n % steps : n / steps)
            .toArray();
    DataType stored = features.fp8() ? DataType.FP8 : supply.device().precision();
    var cache =
        new Cache(
            supply.input(stored, entries, batch.keyWidth()),
            supply.input(stored, entries, batch.valueWidth()),
            supply.constant(positions),
            supply.constant(ancestors).reshape(rows, steps),
            paged
                ? new Pages(
                    supply.constant(table).reshape(slots, pagesPerSlot),
                    supply.constant(IntStream.range(0, slots).map(this::promptOf).toArray()))
                : null);
    var in =
        new Operands(
            supply.input(rows, batch.width()),
            supply.input(rows, batch.keyWidth()),
            supply.input(rows, batch.valueWidth()));
    op = new Step(in, batch.heads(), cache, supply.output(rows, batch.outputWidth()), extras);
  }

  private int pagesFor(int length) {
    return Math.ceilDiv(Math.max(0, length - queries) + queries * queries, Pages.SIZE);
  }

  private int[] shuffledPages() {
    int count = batch.keys().stream().mapToInt(this::pagesFor).sum();
    List<Integer> free = new ArrayList<>(IntStream.range(0, count).boxed().toList());
    Collections.shuffle(free, new SplittableRandom(count));
    return IntStream.range(0, batch.keys().size() * pagesPerSlot)
        .map(
            n ->
                n % pagesPerSlot < pagesFor(batch.keys().get(n / pagesPerSlot))
                    ? free.removeLast()
                    : -1)
        .toArray();
  }

  private int promptOf(int slot) {
    return Math.max(0, batch.keys().get(slot) - queries);
  }

  /** How many keys a row's query sees, or 0 if it is idle. */
  private int lengthOf(int row) {
    int length = promptOf(row / queries) + row % queries + 1;
    return length <= batch.keys().get(row / queries) ? length : 0;
  }

  /** The cache's row for a position of a sequence. */
  private int entry(int slot, int position) {
    if (!paged) {
      return position * batch.keys().size() + slot;
    }
    int step = Math.max(0, position - promptOf(slot));
    int index = position + step * queries;
    return table[slot * pagesPerSlot + index / Pages.SIZE] * Pages.SIZE + index % Pages.SIZE;
  }

  @Override
  public List<Matrix> inputs() {
    return List.of(op.in().q(), op.in().k(), op.in().v(), op.cache().keys(), op.cache().values());
  }

  @Override
  public SequencedMap<String, Matrix> results() {
    return new LinkedHashMap<>(Map.of(NAME, op.out()));
  }

  @Override
  public int heads(Matrix result) {
    return batch.heads();
  }

  @Override
  public Calls calls() {
    return Calls.of(() -> contender.attention.run(op));
  }

  @Override
  public void runBuiltIn(List<Matrix> results, Transfers transfers) {
    contender.fused.run(new Step(op.in(), op.heads(), op.cache(), results.getFirst(), op.extras()));
  }

  /** One head of each query of the sampled sequences. */
  @Override
  public DoubleSupplier sample(LargeOperands large, Transfers transfers) {
    int slots = batch.keys().size();
    int[] rows =
        IntStream.range(0, slots)
            .filter(
                s -> s == 0 || s == slots - 1 || large.random().nextInt(slots) < SAMPLED_SEQUENCES)
            .flatMap(s -> IntStream.range(s * queries, (s + 1) * queries))
            .filter(row -> lengthOf(row) > 0)
            .toArray();
    IntStream.of(rows).filter(row -> row % queries == 0).forEach(r -> amplify(r, large, transfers));
    int[] heads = large.random().ints(rows.length, 0, batch.heads()).toArray();
    return () -> rows.length == 0 ? 0 : check(rows, heads, large);
  }

  /** Makes the values large that a wrong bound would lose: among thousands, one would not show. */
  private void amplify(int row, LargeOperands large, Transfers transfers) {
    int length = lengthOf(row);
    float factor = (float) Math.sqrt(length);
    int[] entries =
        IntStream.of(0, length - 2, large.random().nextInt(length))
            .map(position -> entry(row / queries, Math.max(0, position)))
            .distinct()
            .toArray();
    large.amplify(op.cache().values(), entries, factor, transfers);
    large.amplify(op.in().v(), new int[] {row}, factor, transfers);
  }

  /** The step has added its own keys by now, as the hooks change them. */
  private double check(int[] rows, int[] heads, LargeOperands large) {
    int size = batch.headSize();
    int valueSize = batch.valueSize();
    double[][] actual = new double[rows.length][];
    Exact exact = Oracle.zeros(rows.length, valueSize);
    for (int n = 0; n < rows.length; n++) {
      int row = rows[n];
      int shared = heads[n] / batch.headsPerKey();
      int[] past = IntStream.range(0, lengthOf(row)).map(t -> entry(row / queries, t)).toArray();
      double[][] q = large.read(op.in().q().columns(heads[n] * size, size), row);
      Exact found =
          contender
              .oracle(true, op.extras())
              .attendToCache(
                  new Rows(heads[n], batch.heads(), 0, new int[] {past.length - 1}, q),
                  large.read(op.cache().keys().columns(shared * size, size), past),
                  large.read(op.cache().values().columns(shared * valueSize, valueSize), past));
      new Patch(n, 1, 0, valueSize).add(found, exact);
      actual[n] = large.read(op.out().columns(heads[n] * valueSize, valueSize), row)[0];
    }
    return contender.judge.require(
        NAME,
        actual,
        exact,
        contender.yardstickAt(Collections.max(batch.keys())),
        (n, column) ->
            "position %s, head %s, column %s".formatted(lengthOf(rows[n]) - 1, heads[n], column));
  }
}
