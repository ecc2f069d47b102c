package trellis.nmt.training;

import java.util.Arrays;
import java.util.List;
import trellis.engine.ParameterGroup;
import trellis.engine.Parameters;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.Elementwise;
import trellis.kernels.Evaluate;
import trellis.kernels.Matrix;

/** Compares the gradients of two passes by sums of them, since they are too many to read back. */
record GradientCheck(Parameters parameters) {
  /** A group's length is a multiple of this. */
  private static final int SUMS = 128;

  /** A graph's first run is slower to start, so its streams meet at other times. */
  private static final int RUNS = 2;

  /** Whether each run of a pass gives the reference's sums, bit for bit. */
  boolean agree(Runnable reference, Runnable pass) {
    float[] expected = sumsAfter(reference);
    for (int i = 0; i < RUNS; i++) {
      if (!Arrays.equals(expected, sumsAfter(pass))) {
        return false;
      }
    }
    return true;
  }

  private float[] sumsAfter(Runnable pass) {
    Device device = parameters.device();
    List<ParameterGroup> groups = parameters.groups();
    // Or a gradient that is read too soon could be right from the run before.
    groups.forEach(group -> device.run(new Elementwise.Zero(group.gradients())));
    pass.run();
    Matrix sums = device.allocate(DataType.F32, groups.size(), SUMS);
    try (var _ = sums.buffer()) {
      for (int i = 0; i < groups.size(); i++) {
        Matrix flat = groups.get(i).gradients();
        var table = new Evaluate.Values(flat.reshape(flat.columns() / SUMS, SUMS));
        device.run(Evaluate.copy(table, sums.rows(i, 1), false));
      }
      return device.readFloats(sums);
    }
  }
}
