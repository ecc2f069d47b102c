package trellis.kernels.cuda;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static trellis.kernels.DataType.F32;
import static trellis.kernels.DataType.I32;

import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import trellis.kernels.Attention;
import trellis.kernels.Beams;
import trellis.kernels.Elementwise;
import trellis.kernels.Gate;
import trellis.kernels.Loss;
import trellis.kernels.Matmul;
import trellis.kernels.Matrix;
import trellis.kernels.Normalization;
import trellis.kernels.Sequences;
import trellis.kernels.Softmax;
import trellis.kernels.testing.Backend;

/** No kernel of the presets' shapes may spill registers, on any card that Trellis is tuned for. */
class SpillTest {
  private static final Pattern SPILL = Pattern.compile("[1-9]\\d* bytes (spill|stack frame)");

  @Test
  void noKernelSpills() {
    try (CudaDevice device = (CudaDevice) Backend.CUDA_BF16.open()) {
      loadKernels(device);
      loadAttention(device);
      loadFewRows(device);
      device.loadedSources().parallelStream()
          .forEach(
              source -> {
                for (int capability : List.of(80, 86, 90)) {
                  String report = device.compiler().resourceReport(source, capability);
                  assertTrue(report.contains("registers"), report);
                  assertFalse(
                      SPILL.matcher(report).find(), source.name() + source.defines() + report);
                }
              });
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
        device.captureInference(work).close();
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
    Matrix statistics = device.allocate(F32, rows, 1);
    Matrix places = device.allocate(I32, 1, rows);
    var cache = new Attention.Cache(x, x, places, places.reshape(rows, 1));
    Runnable work =
        () -> {
          device.run(new Attention.Forward(layout, in, out, statistics));
          device.run(new Attention.Backward(layout, in, x, statistics, x, gradients, statistics));
          device.run(new Attention.Step(in, 1, cache, out));
        };
    device.capture(work).close();
  }

  // Operations on no rows load their kernels, and launch nothing.
  private static void loadKernels(CudaDevice device) {
    Matrix noPairs = device.allocate(F32, 0, 2);
    for (int width : List.of(128, 512, 1024)) {
      Matrix x = device.allocate(device.precision(), 0, width);
      Matrix gain = device.allocate(F32, 1, width);
      device.run(new Normalization.Forward(x, null, gain, gain, x, x, noPairs));
      device.run(new Softmax.Forward(x, x));
      device.run(new Gate.Forward(x, x, x, x));
      device.run(new Elementwise.Multiply(x, x, x));
    }
    Matrix none = device.allocate(I32, 1, 0);
    for (int classes : List.of(9984, 10_240, 40_960)) {
      Matrix logits = device.allocate(device.precision(), 0, classes);
      device.run(new Loss.Smoothed(logits, none, classes, 0, noPairs, true));
      device.run(new Loss.Consistent(logits, none, none, classes, 0, 1, noPairs));
    }
    device.kernel(KernelSource.builtIn("embedding.cu"), "embedding_backward");
    device.kernel(KernelSource.builtIn("adamw.cu"), "adamw_update");
    device.kernel(KernelSource.builtIn("column_sums.cu").define("ELEMENT", "bf16"), "column_sums");
    for (int classes : List.of(10_240, 65_000, 256_000)) {
      var settings = new Beams.Settings(5, 0, 1, classes, 2, classes, 1, Beams.Draw.NONE);
      device.kernel(CudaBeams.source(settings), "beams_advance");
    }
  }
}
