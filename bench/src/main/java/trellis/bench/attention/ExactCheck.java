package trellis.bench.attention;

import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import trellis.bench.attention.Case.Depth;
import trellis.bench.attention.CaseInputs.Hardship;
import trellis.bench.checks.Deviation;
import trellis.bench.checks.Exact;
import trellis.bench.checks.GuardedOperands;
import trellis.bench.checks.Judge;
import trellis.bench.checks.Rejection;
import trellis.bench.checks.Transfers;
import trellis.bench.kernels.AttentionBatch;
import trellis.kernels.Attention.Extras;
import trellis.kernels.DataType;
import trellis.kernels.cuda.CudaDevice;

/** Holds every element of a contender's results for one case to f64, and checks its properties. */
final class ExactCheck {
  private static final double NUDGE = 1.0 / 256;

  /** Hard inputs make some gradients nearly vanish, and their relative errors mean nothing. */
  private static final double HARD_FLOOR = 0.25;

  /** The parameters' gradient takes two more solutions, so only short cases check it. */
  private static final int LONGEST_FOR_PARAMETERS = 48;

  private final CudaDevice device;
  private final Contender contender;
  private final Case of;
  private final AttentionBatch batch;
  private final Extras extras;
  private final RandomGenerator random;
  private final boolean gradients;
  private final List<double[][]> inputs;
  private final List<Exact> exact;
  private final List<Deviation> usual;

  ExactCheck(
      CudaDevice device, Contender contender, Case of, Extras extras, RandomGenerator random) {
    this.device = device;
    this.contender = contender;
    this.of = of;
    this.extras = extras;
    this.random = random;
    batch = of.batch();
    gradients = of.training() && contender.takesPartInGradients();
    inputs = new CaseInputs(device.precision(), random).of(batch, of.hardship());
    exact =
        contender.oracle(batch.causal(), extras).solve(batch, inputs, gradients).stream()
            .map(result -> of.hardship() == Hardship.NONE ? result : withOneScale(result))
            .toList();
    // The yardstick pads each sequence to the limit, so it is told the true one.
    try (GuardedBatch trial = new GuardedBatch(device, of.tight(), inputs, extras)) {
      List<double[][]> unfused = trial.run(contender.unfused, gradients);
      usual =
          IntStream.range(0, exact.size())
              .mapToObj(i -> Deviation.of(unfused.get(i), exact.get(i)))
              .toList();
    }
  }

  /** Returns the largest relative error of the results that are the contender's own. */
  double run() {
    List<double[][]> results = compute(inputs, gradients);
    if (of.hardship() != Hardship.NONE) {
      IntStream.range(0, results.size()).forEach(i -> requireRobust(i, results.get(i)));
      return 0;
    }
    usual.forEach(contender::noteYardstick);
    double error = 0;
    for (int i = 0; i < results.size(); i++) {
      double found = judge(i, results.get(i));
      error = i == 0 || contender.entry.hasBackward() ? Math.max(error, found) : error;
    }
    if (batch.causal()) {
      requireUnmovedBy(Disturbance.ofLaterTokens(batch, random));
    }
    if (of.depth() == Depth.THOROUGH) {
      if (batch.keys().size() > 1) {
        requireUnmovedBy(Disturbance.ofOtherSequences(batch, random));
      }
      GuardedOperands.requireRepeats(Oracle.RESULTS, results, () -> compute(inputs, gradients));
      if (gradients && extras.parameters() != null && of.longest() < LONGEST_FOR_PARAMETERS) {
        checkParameters();
      }
    }
    return error;
  }

  private List<double[][]> compute(List<double[][]> values, boolean withGradients) {
    if (of.mode() == Mode.STEP) {
      return List.<double[][]>of(
          new Stepper(device, batch).run(contender.attention, values, extras));
    }
    try (GuardedBatch trial = new GuardedBatch(device, of, values, extras)) {
      return of.mode() == Mode.CROSS_STEP
          ? List.<double[][]>of(trial.runQueriesAlone(contender.attention))
          : trial.run(contender.attention, withGradients);
    }
  }

  private double judge(int result, double[][] found) {
    return contender.judge.require(
        name(result), found, exact.get(result), usual.get(result), places(result));
  }

  private String name(int result) {
    return Oracle.RESULTS.get(result) + (of.mode().isSearch() ? " in search" : "");
  }

  /**
   * The results of the undisturbed tokens must still be right. Their bits may change, since a
   * kernel may choose how to round by a whole tile.
   */
  private void requireUnmovedBy(Disturbance disturbance) {
    boolean loud = contender.judge.tolerance() == 0;
    List<double[][]> results =
        compute(
            disturbance.apply(inputs, loud, device.precision(), random),
            gradients && disturbance.keepsGradients());
    try {
      for (int i = 0; i < results.size(); i++) {
        judge(i, disturbance.replaced(results.get(i), exact.get(i).values(), i >= 2));
      }
    } catch (Rejection fault) {
      throw new Rejection(disturbance.fault() + ": " + fault.getMessage());
    }
  }

  /** Against the whole result's size: hard inputs leave most rows of a gradient nearly empty. */
  private static Exact withOneScale(Exact result) {
    double[][] values = result.values();
    double squares = Oracle.dot(values, values) / values.length / values[0].length;
    for (double[] row : result.scales()) {
      Arrays.setAll(row, c -> row[c] > 0 ? Math.max(HARD_FLOOR, Math.sqrt(squares)) : 0);
    }
    return result;
  }

  /** Hard inputs magnify every rounding, and the faults that they show are gross. */
  private void requireRobust(int result, double[][] actual) {
    double least = device.precision() != DataType.BF16 ? 1e-3 : result == 0 ? 0.03 : 0.15;
    double budget = Math.min(0.5, 10 * contender.judge.tolerance()) * (result == 0 ? 1 : 2);
    Deviation found = Deviation.of(actual, exact.get(result));
    if (!(found.norm() <= Math.max(Math.max(least, budget), 1.5 * usual.get(result).norm()))) {
      throw new Rejection(
          "%s is wrong with %s: at %s it is %s, not %s"
              .formatted(
                  name(result),
                  of.hardship().description,
                  places(result).of(found.row(), found.column()),
                  (float) actual[found.row()][found.column()],
                  (float) exact.get(result).values()[found.row()][found.column()]));
    }
  }

  /** Compares the parameters' gradient with the oracle's differences along a random direction. */
  private void checkParameters() {
    try (GuardedBatch trial = new GuardedBatch(device, of, inputs, extras);
        Transfers transfers = new Transfers(device)) {
      double[][] gradient = trial.parameterGradient(contender.attention);
      double[][] values = transfers.read(Objects.requireNonNull(extras.parameters()));
      double[][] direction = Transfers.normal(random, values.length, values[0].length);
      double[] byRow = new double[inputs.getLast().length];
      for (int sign : new int[] {-1, 1}) {
        double[][] moved = new double[values.length][values[0].length];
        for (int h = 0; h < moved.length; h++) {
          for (int p = 0; p < moved[h].length; p++) {
            moved[h][p] = values[h][p] + sign * NUDGE * direction[h][p];
          }
        }
        Extras nudged =
            new Extras(transfers.put(DataType.F32, moved), extras.key(), 0)
                .withData(extras.data())
                .withBlocks(extras.blocks());
        Exact out = contender.oracle(batch.causal(), nudged).solve(batch, inputs, false).getFirst();
        for (int row = 0; row < byRow.length; row++) {
          byRow[row] += sign * Oracle.dot(out.values()[row], inputs.getLast()[row]) / (2 * NUDGE);
        }
      }
      double claimed = Oracle.dot(gradient, direction);
      double difference = Arrays.stream(byRow).sum();
      // The rows' shares may cancel, but their rounding errors do not.
      double allowed = 0.02 + 0.05 * Math.sqrt(Oracle.dot(byRow, byRow));
      if (!(Math.abs(claimed - difference) <= allowed)) {
        throw new Rejection(
            "the parameters' gradient gives the slope %s, but differences give %s"
                .formatted((float) claimed, (float) difference));
      }
    }
  }

  private Judge.Places places(int result) {
    return (row, column) -> {
      int size = result == 1 || result == 2 ? batch.headSize() : batch.valueSize();
      String within = ", head " + column / size + ", column " + column % size;
      int position = row;
      for (int length : result < 2 ? batch.queries() : batch.keys()) {
        if (position < length) {
          return "position " + position + " of " + length + within;
        }
        position -= length;
      }
      return "row " + position + " after the last sequence" + within;
    };
  }
}
