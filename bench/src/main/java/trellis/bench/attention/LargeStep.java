package trellis.bench.attention;

import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import trellis.bench.attention.Definition.Rows;
import trellis.bench.checks.LargeRun;
import trellis.bench.checks.Staging;
import trellis.bench.kernels.AttentionShape;
import trellis.bench.kernels.Supply;
import trellis.bench.kernels.Workload.Calls;
import trellis.kernels.Attention.Cache;
import trellis.kernels.Attention.Extras;
import trellis.kernels.Attention.Operands;
import trellis.kernels.Attention.Step;
import trellis.kernels.Matrix;

/** The last step of each sequence of a batch, against a long cache that is full already. */
final class LargeStep implements LargeRun {
  private final Candidate candidate;
  private final AttentionShape batch;
  private final Extras extras;
  private final RandomGenerator random;
  private final Step op;

  LargeStep(
      Supply supply,
      Candidate candidate,
      AttentionShape batch,
      Extras extras,
      RandomGenerator random) {
    this.candidate = candidate;
    this.batch = batch;
    this.extras = extras;
    this.random = random;
    int rows = batch.keys().size();
    int longest = Collections.max(batch.keys());
    int[] ancestors = IntStream.range(0, rows * longest).map(n -> n / longest).toArray();
    var cache =
        new Cache(
            supply.input(rows * longest, batch.keyWidth()),
            supply.input(rows * longest, batch.keyWidth()),
            supply.constant(batch.keys().stream().mapToInt(length -> length - 1).toArray()),
            supply.constant(ancestors).reshape(rows, longest));
    var in =
        new Operands(
            supply.input(rows, batch.width()),
            supply.input(rows, batch.keyWidth()),
            supply.input(rows, batch.keyWidth()));
    op = new Step(in, batch.heads(), cache, supply.output(rows, batch.width()), extras);
  }

  @Override
  public List<Matrix> inputs() {
    return List.of(op.in().q(), op.in().k(), op.in().v(), op.cache().keys(), op.cache().values());
  }

  @Override
  public SequencedMap<String, Matrix> results() {
    return new LinkedHashMap<>(Map.of("out in search", op.out()));
  }

  @Override
  public int width() {
    return batch.headSize();
  }

  @Override
  public Calls calls() {
    return Calls.of(() -> candidate.attention.run(op));
  }

  @Override
  public void runBuiltIn(List<Matrix> results, Staging staging) {
    candidate.fused.run(new Step(op.in(), op.heads(), op.cache(), results.getFirst(), extras));
  }

  @Override
  public Runnable sample(Staging staging) {
    int size = batch.headSize();
    int[] rows =
        IntStream.range(0, batch.keys().size()).filter(r -> batch.keys().get(r) > 0).toArray();
    int[] heads = random.ints(rows.length, 0, batch.heads()).toArray();
    for (int row : rows) {
      int length = batch.keys().get(row);
      for (int t : new int[] {0, Math.max(0, length - 2), random.nextInt(length)}) {
        double[][] loud = Staging.normal(random, 1, batch.keyWidth());
        Arrays.setAll(loud[0], c -> loud[0][c] * Math.sqrt(length));
        staging.write(op.cache().values().rows(t * batch.keys().size() + row, 1), loud);
      }
    }
    return () -> {
      for (int n = 0; n < rows.length; n++) {
        int row = rows[n];
        int head = heads[n];
        int length = batch.keys().get(row);
        int column = row * batch.keyWidth() + head / batch.headsPerKey() * size;
        int across = batch.keys().size() * batch.keyWidth();
        int longest = op.cache().ancestors().columns();
        double[][] k =
            staging.read(
                op.cache().keys().reshape(longest, across).rows(0, length).columns(column, size));
        double[][] v =
            staging.read(
                op.cache().values().reshape(longest, across).rows(0, length).columns(column, size));
        double[][] q = staging.read(op.in().q().rows(row, 1).columns(head * size, size));
        var query = new Rows(head, batch.heads(), row - length + 1, new int[] {length - 1}, q);
        candidate.judge.require(
            "out in search",
            staging.read(op.out().rows(row, 1).columns(head * size, size)),
            candidate.oracle(true, extras).attendToCache(query, k, v),
            candidate.yardstickAt(length),
            (_, c) -> "position %s, head %s, column %s".formatted(length - 1, head, c));
      }
    };
  }
}
