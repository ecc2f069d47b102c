package trellis.kernels.cuda;

import static trellis.kernels.DataType.F32;
import static trellis.kernels.DataType.I32;

import java.util.List;
import org.junit.jupiter.api.Test;
import trellis.kernels.Attention;
import trellis.kernels.Beams;
import trellis.kernels.Matmul;
import trellis.kernels.Matrix;
import trellis.kernels.Normalization;
import trellis.kernels.Sequences;
import trellis.kernels.cuda.search.CudaBeams;
import trellis.kernels.testing.Backend;
import trellis.kernels.testing.FusedProducts;
import trellis.kernels.testing.Spills;

/**
 * No kernel may spill registers at the shapes that need the most. The benchmarks' cases cover the
 * usual ones.
 */
class SpillTest {
  @Test
  void noKernelSpills() {
    try (CudaDevice device = (CudaDevice) Backend.CUDA_BF16.open()) {
      loadSearch(device);
      loadAttention(device);
      loadFewRows(device);
      Spills.assertNoneIn(device);
    }
  }

  // An output layer after a norm holds the most in registers.
  private static void loadFewRows(CudaDevice device) {
    for (int width : List.of(512, 1024)) {
      for (int rows : List.of(5, 16)) {
        Matrix x = device.allocate(device.precision(), rows, width);
        Matrix out = device.allocate(device.precision(), rows, width);
        Matrix gain = device.allocate(F32, 1, width);
        int outputs = 72 * device.card().multiprocessors();
        Matrix weights = device.allocate(device.precision(), outputs, width);
        Matrix logits = device.allocate(F32, rows, outputs);
        Matrix statistics = device.allocate(F32, rows, 2);
        Runnable work =
            () -> {
              device.run(new Normalization.Forward(x, null, gain, gain, null, out, statistics));
              device.run(new Matmul.Forward(out, weights, null, false, logits, false));
            };
        FusedProducts.chooseFor(device, () -> device.captureInference(work).close());
      }
    }
  }

  // The widest heads need the most registers. Tiles differ again for long sequences of narrow ones.
  private static void loadAttention(CudaDevice device) {
    loadAttention(device, 128, 24, 24);
    loadAttention(device, 128, 24, 250);
    loadAttention(device, 128, 64, 64);
    loadAttention(device, 128, 64, 250);
    loadAttention(device, 128, 512, 512);
    loadAttention(device, 64, 512, 512);
  }

  private static void loadAttention(CudaDevice device, int headSize, int rows, int maxLength) {
    Matrix offsets = device.allocate(I32, 1, 2);
    Sequences one = Sequences.packed(offsets, maxLength);
    var layout = new Attention.Layout(one, one, 1, false);
    Matrix x = device.allocate(device.precision(), rows, headSize);
    var in = new Attention.Operands(x, x, x);
    Matrix out = device.allocate(device.precision(), rows, headSize);
    var gradients = new Attention.Operands(out, out, out);
    Matrix forward = device.allocate(device.precision(), rows, headSize);
    Matrix statistics = device.allocate(F32, rows, 1);
    Matrix places = device.allocate(I32, 1, rows);
    var cache = new Attention.Cache(x, x, places, places.reshape(rows, 1));
    Runnable work =
        () -> {
          device.run(new Attention.Forward(layout, in, out, statistics));
          device.run(
              new Attention.Backward(layout, in, forward, statistics, x, gradients, statistics));
          device.run(new Attention.Step(in, 1, cache, out));
        };
    device.capture(work).close();
  }

  private static void loadSearch(CudaDevice device) {
    for (int classes : List.of(40_960, 256_000)) {
      var settings = Beams.Settings.of(5, classes);
      device.kernel(CudaBeams.source(settings), "beams_advance");
    }
    var sampling = new Beams.Settings(1, 262_144, 262_144, 1, 0, 1, true);
    device.kernel(CudaBeams.source(sampling), "beams_advance");
  }
}
