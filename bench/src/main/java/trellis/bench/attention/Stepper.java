package trellis.bench.attention;

import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import trellis.bench.checks.GuardedOperands;
import trellis.bench.checks.Rejection;
import trellis.bench.checks.Transfers;
import trellis.bench.kernels.AttentionBatch;
import trellis.kernels.Attention;
import trellis.kernels.Attention.Extras;
import trellis.kernels.Attention.Operands;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.Matrix;

/**
 * Computes a causal batch a token at a time, as search does. The sequences start at different
 * times, and each moves to the next row at every step, so that it must follow its ancestors.
 */
final class Stepper {
  private final Device device;
  private final AttentionBatch batch;
  private final int rows;
  private final int steps;

  /**
   * For each row of each step, in that order: its token's row in the batch, or -1 if it is idle.
   */
  private final int[] tokens;

  private final int[] positions;

  Stepper(Device device, AttentionBatch batch) {
    this.device = device;
    this.batch = batch;
    rows = batch.keys().size();
    steps = Collections.max(batch.keys());
    tokens = new int[steps * rows];
    Arrays.fill(tokens, -1);
    positions = tokens.clone();
    int[] starts = AttentionBatch.offsets(batch.keys());
    for (int s = 0; s < rows; s++) {
      // After whole rounds of the rows, no two sequences ever want the same one.
      int delay = (steps - batch.keys().get(s)) / rows * rows;
      for (int t = 0; t < batch.keys().get(s); t++) {
        int place = (delay + t) * rows + (s + t) % rows;
        tokens[place] = starts[s] + t;
        positions[place] = t;
      }
    }
  }

  /** The output, with its rows in the batch's order. {@code inputs} start with Q, K and V. */
  double[][] run(Attention attention, List<double[][]> inputs, Extras extras) {
    DataType type = device.precision();
    try (GuardedOperands guarded = new GuardedOperands(device);
        Transfers transfers = new Transfers(device)) {
      Matrix q = guarded.input("in.q", type, byStep(inputs.get(0)), tokens.length);
      Matrix k = guarded.input("in.k", type, byStep(inputs.get(1)), tokens.length);
      Matrix v = guarded.input("in.v", type, byStep(inputs.get(2)), tokens.length);
      Matrix out = guarded.output("out", type, tokens.length, inputs.get(3)[0].length);
      Matrix keys = guarded.denseOutput("the cache", type, tokens.length, k.columns());
      Matrix values = guarded.denseOutput("the cache", type, tokens.length, v.columns());
      Matrix allPositions = transfers.ints(positions).reshape(steps, rows);
      Matrix ancestors = transfers.ints(ancestors()).reshape(rows * rows, steps);
      Runnable allSteps =
          () -> {
            for (int step = 0; step < steps; step++) {
              int first = step * rows;
              var in = new Operands(q.rows(first, rows), k.rows(first, rows), v.rows(first, rows));
              var cache =
                  new Attention.Cache(
                      keys,
                      values,
                      allPositions.rows(step, 1),
                      ancestors.rows(step % rows * rows, rows));
              attention.run(
                  new Attention.Step(in, batch.heads(), cache, out.rows(first, rows), extras));
            }
          };
      return byToken(guarded.run(allSteps).getFirst(), inputs.getFirst().length);
    }
  }

  /** A table [rows, steps] for each step of a round. */
  private int[] ancestors() {
    return IntStream.range(0, rows * rows * steps)
        .map(n -> Math.floorMod(n / steps % rows - n / steps / rows + n % steps, rows))
        .toArray();
  }

  private double[][] byStep(double[][] x) {
    double[] idle = new double[x[0].length];
    return IntStream.of(tokens).mapToObj(n -> n < 0 ? idle : x[n]).toArray(double[][]::new);
  }

  private double[][] byToken(double[][] x, int count) {
    double[][] ordered = new double[count][x[0].length];
    for (int place = 0; place < tokens.length; place++) {
      if (tokens[place] >= 0) {
        ordered[tokens[place]] = x[place];
      } else if (Arrays.stream(x[place]).anyMatch(value -> value != 0)) {
        throw new Rejection("an idle row of a step is not zeros");
      }
    }
    return ordered;
  }
}
