package trellis.bench.attention;

import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedSet;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import trellis.bench.attention.Definition.Rows;
import trellis.bench.attention.Oracle.Patch;
import trellis.bench.checks.Deviation;
import trellis.bench.checks.LargeOperands;
import trellis.bench.checks.Rejection;
import trellis.bench.checks.Staging;
import trellis.bench.kernels.AttentionShape;
import trellis.bench.kernels.Rotation;
import trellis.bench.kernels.Supply;
import trellis.bench.kernels.Workload.Calls;
import trellis.kernels.Attention.Backward;
import trellis.kernels.Attention.Extras;
import trellis.kernels.Attention.Forward;
import trellis.kernels.Attention.Operands;
import trellis.kernels.Attention.ParameterGradient;
import trellis.kernels.DataType;
import trellis.kernels.Matrix;
import trellis.kernels.cuda.CudaDevice;

/**
 * The very graphs and operands that are timed, and their checks. Every result is compared with the
 * built-in kernels' on the device, and samples of both ends of the batch with the oracle.
 */
final class FullSize implements AutoCloseable {
  private static final int SAMPLED_QUERIES = 32;

  private final CudaDevice device;
  private final Candidate candidate;
  private final AttentionShape batch;
  private final Extras extras;
  private final RandomGenerator random;
  private final SequencedSet<Backward> sets = new LinkedHashSet<>();
  private final LargeOperands large;
  private final Rotation rotation;
  private final Rotation.Series forward;
  private final Rotation.Series both;

  FullSize(
      CudaDevice device,
      Candidate candidate,
      AttentionShape batch,
      Extras extras,
      RandomGenerator random) {
    this.device = device;
    this.candidate = candidate;
    this.batch = batch;
    this.extras = extras;
    this.random = random;
    large = new LargeOperands(device, random);
    rotation = new Rotation(device, this::calls);
    try {
      forward = rotation.series(Rotation.Cache.COLD_INPUTS, false);
      both =
          candidate.entry.hasBackward()
              ? rotation.series(Rotation.Cache.COLD_INPUTS, true)
              : forward;
    } catch (RuntimeException e) {
      rotation.close();
      throw e;
    }
  }

  private Calls calls(Supply supply) {
    Backward op = batch.operands(supply, 0, extras);
    if (sets.add(op)) {
      renewInputs(op);
    }
    Matrix parameters = extras.parameters();
    Matrix gradient =
        parameters == null
            ? null
            : supply.output(DataType.F32, batch.heads(), parameters.columns());
    return Calls.of(
        () -> candidate.attention.run(AttentionShape.forwardOf(op)),
        () -> {
          candidate.attention.run(op);
          if (gradient != null) {
            candidate.attention.run(
                new ParameterGradient(op.layout(), op.in(), op.dOut(), gradient, false));
          }
        });
  }

  Rotation.Series series(boolean bothPasses) {
    return bothPasses ? both : forward;
  }

  /** The operands of the series' last call, whose results stay. */
  Backward last() {
    return sets.getLast();
  }

  private void renewInputs(Backward op) {
    List.of(op.in().q(), op.in().k(), op.in().v(), op.dOut()).forEach(large::renew);
  }

  private static List<Matrix> results(Backward op) {
    return List.of(op.out(), op.gradients().q(), op.gradients().k(), op.gradients().v());
  }

  private int resultCount() {
    return candidate.entry.hasBackward() ? Judge.NAMES.size() : 1;
  }

  /** Before timing: the graph must write everything, into outputs that start as NaN. */
  void checkFromPoison(Checker.Errors errors) {
    results(last()).forEach(large::poison);
    forward.run();
    both.run();
    compareWithBuiltIn(errors);
  }

  /**
   * After timing: the graph must still do its work, on new inputs and over its old outputs. In the
   * sampled heads only the sampled queries get a gradient, so that the oracle can find those of the
   * keys and values in time that is linear in the length.
   */
  void checkAfresh(Checker.Errors errors) {
    renewInputs(last());
    int sentences = batch.queries().size();
    try (Staging staging = new Staging(device)) {
      List<Sample> samples =
          IntStream.of(
                  sentences * batch.keyHeads() - 1, 0, random.nextInt(sentences * batch.keyHeads()))
              .distinct()
              .mapToObj(n -> new Sample(staging, n / batch.keyHeads(), n % batch.keyHeads()))
              .toList();
      both.run();
      compareWithBuiltIn(errors);
      samples.forEach(sample -> sample.check(errors));
    }
  }

  private void compareWithBuiltIn(Checker.Errors errors) {
    Backward op = last();
    try (Staging staging = new Staging(device)) {
      List<Matrix> right = results(op).stream().map(staging::like).toList();
      Matrix statistics = staging.like(op.statistics());
      candidate.fused.run(new Forward(op.layout(), op.in(), right.getFirst(), statistics));
      if (candidate.entry.hasBackward()) {
        var gradients = new Operands(right.get(1), right.get(2), right.get(3));
        Matrix scratch = staging.like(statistics);
        candidate.fused.run(
            new Backward(
                op.layout(), op.in(), right.getFirst(), statistics, op.dOut(), gradients, scratch));
      }
      for (int i = 0; i < resultCount(); i++) {
        large.compare(
            Judge.NAMES.get(i),
            results(op).get(i),
            right.get(i),
            batch.headSize(),
            4 * allowed(errors));
      }
    }
  }

  // Sums in f32 lose accuracy as they grow longer than those that the yardstick was taken on.
  private double allowed(Checker.Errors errors) {
    int longest = last().layout().keys().maxLength();
    double growth = device.precision() == DataType.F32 ? 1 + Math.sqrt(longest / 1024.0) : 1;
    return 1.5 * growth * candidate.judge.allowed(errors.unfused());
  }

  /** Some queries of the heads that share one head of keys, in one sentence. */
  private final class Sample {
    private final Staging staging;
    private final int sentence;
    private final int keyHead;
    private final int start;
    private final int length;
    private final int[] positions;

    Sample(Staging staging, int sentence, int keyHead) {
      this.staging = staging;
      this.sentence = sentence;
      this.keyHead = keyHead;
      start = AttentionShape.offsets(batch.queries())[sentence];
      length = batch.queries().get(sentence);
      positions =
          length <= 2 * SAMPLED_QUERIES
              ? IntStream.range(0, length).toArray()
              : IntStream.concat(
                      IntStream.of(0, length - 1), random.ints(SAMPLED_QUERIES, 0, length))
                  .distinct()
                  .sorted()
                  .toArray();
      for (int n = 0; n < batch.headsPerKey(); n++) {
        Matrix dOut = slice(last().dOut(), keyHead * batch.headsPerKey() + n);
        double[][] dense = staging.read(dOut);
        double[][] sparse = new double[length][batch.headSize()];
        IntStream.of(positions).forEach(i -> sparse[i] = dense[i]);
        staging.write(dOut, sparse);
      }
    }

    private Matrix slice(Matrix x, int head) {
      return x.rows(start, length).columns(head * batch.headSize(), batch.headSize());
    }

    private double[][] sampled(Matrix x, int head) {
      double[][] all = staging.read(slice(x, head));
      return Arrays.stream(positions).mapToObj(i -> all[i]).toArray(double[][]::new);
    }

    void check(Checker.Errors errors) {
      Backward op = last();
      double[][] k = staging.read(slice(op.in().k(), keyHead));
      double[][] v = staging.read(slice(op.in().v(), keyHead));
      var keys =
          new Rows(keyHead, batch.keyHeads(), start, IntStream.range(0, length).toArray(), k);
      Patch whole = new Patch(0, length, 0, batch.headSize());
      double[][] dK = new double[length][batch.headSize()];
      double[][] dV = new double[length][batch.headSize()];
      for (int n = 0; n < batch.headsPerKey(); n++) {
        int head = keyHead * batch.headsPerKey() + n;
        var queries = new Rows(head, batch.heads(), start, positions, sampled(op.in().q(), head));
        List<double[][]> exact =
            candidate
                .oracle(batch.causal(), extras)
                .solve(queries, keys, v, sampled(op.dOut(), head));
        require(0, head, sampled(op.out(), head), exact.get(0), errors);
        require(1, head, sampled(op.gradients().q(), head), exact.get(1), errors);
        whole.add(exact.get(2), dK);
        whole.add(exact.get(3), dV);
      }
      require(2, keyHead, staging.read(slice(op.gradients().k(), keyHead)), dK, errors);
      require(3, keyHead, staging.read(slice(op.gradients().v(), keyHead)), dV, errors);
    }

    // A sample's errors scatter more than a batch's, and most in the gradients of few queries.
    private void require(
        int result, int head, double[][] actual, double[][] exact, Checker.Errors errors) {
      double floor = (result == 1 || result == 2 ? 1.0 : 0.1) / length;
      double error = Deviation.of(actual, exact, floor).norm();
      if (result < resultCount() && !(error <= (result == 0 ? 1 : 2) * allowed(errors))) {
        throw new Rejection(
            "at the timed size, %s of sentence %s, head %s has the relative error %s against f64"
                .formatted(Judge.NAMES.get(result), sentence, head, (float) error));
      }
    }
  }

  @Override
  public void close() {
    rotation.close();
  }
}
