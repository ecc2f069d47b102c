package trellis.bench.attention;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.SequencedMap;
import java.util.function.DoubleSupplier;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import trellis.bench.attention.Definition.Rows;
import trellis.bench.attention.Oracle.Patch;
import trellis.bench.checks.Exact;
import trellis.bench.checks.LargeOperands;
import trellis.bench.checks.LargeRun;
import trellis.bench.checks.Transfers;
import trellis.bench.kernels.AttentionBatch;
import trellis.bench.kernels.Supply;
import trellis.bench.kernels.Workload.Calls;
import trellis.kernels.Attention.Backward;
import trellis.kernels.Attention.Extras;
import trellis.kernels.Attention.Forward;
import trellis.kernels.Attention.Operands;
import trellis.kernels.Attention.ParameterGradient;
import trellis.kernels.DataType;
import trellis.kernels.Matrix;

/** A contender's forward pass, and perhaps its backward one, on a large batch. */
final class LargePasses implements LargeRun {
  private static final int SAMPLED_QUERIES = 32;

  private final Contender contender;
  private final AttentionBatch batch;
  private final boolean gradients;
  private final Extras extras;
  private final Backward op;
  private final @Nullable Matrix parameterGradient;

  LargePasses(
      Supply supply, Contender contender, AttentionBatch batch, boolean gradients, Extras extras) {
    this.contender = contender;
    this.batch = batch;
    this.gradients = gradients;
    this.extras = extras;
    op = batch.operands(supply, 0, extras);
    Matrix parameters = extras.parameters();
    parameterGradient =
        parameters == null
            ? null
            : supply.output(DataType.F32, batch.heads(), parameters.columns());
  }

  @Override
  public List<Matrix> inputs() {
    return List.of(op.in().q(), op.in().k(), op.in().v(), op.dOut());
  }

  @Override
  public SequencedMap<String, Matrix> results() {
    Operands d = op.gradients();
    SequencedMap<String, Matrix> results = new LinkedHashMap<>();
    for (Matrix result : gradients ? List.of(op.out(), d.q(), d.k(), d.v()) : List.of(op.out())) {
      results.put(Oracle.RESULTS.get(results.size()), result);
    }
    return results;
  }

  @Override
  public int heads(Matrix result) {
    boolean ofKeys = result.equals(op.gradients().k()) || result.equals(op.gradients().v());
    return ofKeys ? batch.keyHeads() : batch.heads();
  }

  @Override
  public Calls calls() {
    Runnable forward = () -> contender.attention.run(AttentionBatch.forwardOf(op));
    return gradients ? Calls.of(forward, this::backward) : Calls.of(forward);
  }

  private void backward() {
    contender.attention.run(op);
    if (parameterGradient != null) {
      contender.attention.run(
          new ParameterGradient(op.layout(), op.in(), op.dOut(), parameterGradient, false));
    }
  }

  @Override
  public void runBuiltIn(List<Matrix> results, Transfers transfers) {
    Matrix out = results.getFirst();
    Matrix statistics = transfers.like(op.statistics());
    contender.fused.run(new Forward(op.layout(), op.in(), out, statistics));
    if (gradients) {
      var d = new Operands(results.get(1), results.get(2), results.get(3));
      Matrix scratch = transfers.like(statistics);
      contender.fused.run(
          new Backward(op.layout(), op.in(), out, statistics, op.dOut(), d, scratch));
    }
  }

  /** The first and the last heads of the batch, the longest sentence, and one at random. */
  @Override
  public DoubleSupplier sample(LargeOperands large, Transfers transfers) {
    int[] live =
        IntStream.range(0, batch.keys().size())
            .filter(s -> batch.queries().get(s) > 0 && batch.keys().get(s) > 0)
            .toArray();
    int longest = batch.keys().indexOf(Collections.max(batch.keys()));
    int heads = batch.keyHeads();
    RandomGenerator random = large.random();
    List<Sample> samples = new ArrayList<>();
    if (live.length > 0) {
      IntStream.of(
              (live[live.length - 1] + 1) * heads - 1,
              live[0] * heads,
              longest * heads,
              live[random.nextInt(live.length)] * heads + random.nextInt(heads))
          .distinct()
          .filter(n -> batch.queries().get(n / heads) > 0)
          .forEach(n -> samples.add(new Sample(large, transfers, n / heads, n % heads)));
    }
    return () -> samples.stream().mapToDouble(Sample::check).max().orElse(0);
  }

  /**
   * Some queries of the heads that share one head of keys, in one sentence. Only they get a
   * gradient, so that the oracle finds those of the keys and values in time linear in the length.
   */
  private final class Sample {
    private final LargeOperands large;
    private final Transfers transfers;
    private final int sentence;
    private final int keyHead;
    private final int[] positions;
    private final double[][] k;

    Sample(LargeOperands large, Transfers transfers, int sentence, int keyHead) {
      this.large = large;
      this.transfers = transfers;
      this.sentence = sentence;
      this.keyHead = keyHead;
      int length = batch.queries().get(sentence);
      positions =
          length <= 2 * SAMPLED_QUERIES
              ? IntStream.range(0, length).toArray()
              : IntStream.concat(
                      IntStream.of(0, length - 1, Integer.highestOneBit(length - 1)),
                      large.random().ints(SAMPLED_QUERIES, 0, length))
                  .distinct()
                  .sorted()
                  .toArray();
      k = transfers.read(keyRows(op.in().k()));
      heads().forEach(this::prepare);
    }

    private IntStream heads() {
      return IntStream.range(keyHead * batch.headsPerKey(), (keyHead + 1) * batch.headsPerKey());
    }

    private void prepare(int head) {
      Matrix q = queryRows(op.in().q(), head);
      Matrix dOut = queryRows(op.dOut(), head);
      var inputs = new CaseInputs(q.type(), large.random());
      double[][] aimed = inputs.normal(positions.length, q.columns());
      double[][] upstream = inputs.normal(positions.length, dOut.columns());
      double[][] sparse = new double[dOut.rows()][];
      Arrays.fill(sparse, new double[dOut.columns()]);
      for (int n = 0; n < positions.length; n++) {
        CaseInputs.aim(
            aimed[n], 0, k[inputs.target(positions[n], k.length)], 0, q.columns(), k.length);
        transfers.write(q.rows(positions[n], 1), new double[][] {aimed[n]});
        sparse[positions[n]] = upstream[n];
      }
      if (gradients) {
        transfers.write(dOut, sparse);
      }
    }

    private Matrix queryRows(Matrix x, int head) {
      return part(x, batch.queries(), head, batch.heads());
    }

    private Matrix keyRows(Matrix x) {
      return part(x, batch.keys(), keyHead, batch.keyHeads());
    }

    private Matrix part(Matrix x, List<Integer> lengths, int head, int heads) {
      int size = x.columns() / heads;
      return x.rows(start(lengths), lengths.get(sentence)).columns(head * size, size);
    }

    private int start(List<Integer> lengths) {
      return AttentionBatch.total(lengths.subList(0, sentence));
    }

    private double[][] sampled(Matrix x, int head) {
      return large.read(queryRows(x, head), positions);
    }

    /** Returns the relative error of the output. */
    double check() {
      double error = 0;
      double[][] v = transfers.read(keyRows(op.in().v()));
      int[] all = IntStream.range(0, k.length).toArray();
      var keys = new Rows(keyHead, batch.keyHeads(), start(batch.keys()), all, k);
      Exact dK = Oracle.zeros(gradients ? k.length : 0, k[0].length);
      Exact dV = Oracle.zeros(gradients ? v.length : 0, v[0].length);
      for (int head : heads().toArray()) {
        double[][] q = sampled(op.in().q(), head);
        var queries = new Rows(head, batch.heads(), start(batch.queries()), positions, q);
        List<Exact> exact =
            contender
                .oracle(batch.causal(), extras)
                .solve(queries, keys, v, gradients ? sampled(op.dOut(), head) : null);
        error = Math.max(error, require(0, head, positions, sampled(op.out(), head), exact.get(0)));
        if (gradients) {
          require(1, head, positions, sampled(op.gradients().q(), head), exact.get(1));
          new Patch(0, k.length, 0, k[0].length).add(exact.get(2), dK);
          new Patch(0, v.length, 0, v[0].length).add(exact.get(3), dV);
        }
      }
      if (gradients) {
        require(2, keyHead, all, transfers.read(keyRows(op.gradients().k())), dK);
        require(3, keyHead, all, transfers.read(keyRows(op.gradients().v())), dV);
      }
      return error;
    }

    private double require(int result, int head, int[] rows, double[][] actual, Exact exact) {
      return contender.judge.require(
          Oracle.RESULTS.get(result),
          actual,
          exact,
          contender.yardstickAt(k.length),
          (row, column) ->
              "position %s of sentence %s, head %s, column %s"
                  .formatted(rows[row], sentence, head, column));
    }
  }
}
