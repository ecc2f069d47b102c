package trellis.bench.kernels;

import static trellis.kernels.DataType.F32;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import trellis.bench.kernels.Workload.Calls;
import trellis.bench.kernels.Workload.Cost;
import trellis.kernels.DataType;
import trellis.kernels.GradientBatch;
import trellis.kernels.Matmul;
import trellis.kernels.Matrix;

/** The matrix products of a model of some width: (rows, inputs, outputs). */
record ProductWorkloads(Scale scale, DataType type, int rows, int width) {
  private static final int BEAM = 5;

  List<Workload> all() {
    List<Workload> all = new ArrayList<>();
    for (String op :
        scale == Scale.CPU ? List.of("product") : List.of("product/cublaslt", Workloads.JCUBLAS)) {
      all.add(product(op, rows, width, 4 * width));
      all.add(product(op, scale.count(4096), width / 4, width / 2));
      all.add(product(op, BEAM, width, 4 * width));
    }
    all.add(product("product/unaligned", rows, width - 1, 4 * width - 1));
    all.add(rectified());
    all.add(gradientBatch());
    return all;
  }

  private Workload linear(
      String op, int count, int inputs, int outputs, Function<Supply, Calls> calls) {
    double activations = (double) count * (inputs + outputs) * type.bytes();
    double weights = (double) inputs * outputs;
    double flops = 2 * weights * count;
    return new Workload(
        op,
        List.of(count, inputs, outputs),
        new Cost(activations + weights * type.bytes(), flops),
        count == BEAM
            ? null
            : new Cost(3 * activations + weights * (2 * type.bytes() + Float.BYTES), 3 * flops),
        calls);
  }

  /** A beam's few rows are never trained on. */
  private Workload product(String op, int count, int inputs, int outputs) {
    return linear(
        op,
        count,
        inputs,
        outputs,
        supply -> {
          Matrix x = supply.input(count, inputs);
          Matrix w = supply.input(outputs, inputs);
          Matrix dy = supply.upstream(count, outputs);
          Matrix y = supply.output(count, outputs);
          Matrix dx = supply.output(count, inputs);
          Matrix dw = supply.output(F32, count == BEAM ? 1 : outputs, inputs);
          return Calls.of(
              () -> supply.device().run(new Matmul.Forward(x, w, null, false, y, false)),
              () -> {
                supply.device().run(new Matmul.InputGradient(dy, w, dx, false));
                supply.device().run(new Matmul.WeightGradient(dy, x, dw, null, false));
              });
        });
  }

  /** The gradients of several square layers at once. */
  private Workload gradientBatch() {
    int layers = 4;
    double weights = (double) layers * width * width;
    double bytes = 2.0 * layers * rows * width * type.bytes() + weights * Float.BYTES;
    return new Workload(
        "product/gradient-batch",
        List.of(layers, rows, width),
        new Cost(bytes, 2 * weights * rows),
        null,
        supply -> {
          List<GradientBatch.Member> members = new ArrayList<>();
          for (int i = 0; i < layers; i++) {
            members.add(
                new Matmul.WeightGradient(
                    supply.input(rows, width),
                    supply.input(rows, width),
                    supply.output(F32, width, width),
                    supply.output(F32, 1, width),
                    false));
          }
          return Calls.of(() -> supply.device().run(new GradientBatch(members)));
        });
  }

  /** A layer between two ReLUs, with all that a product can fold in. */
  private Workload rectified() {
    int outputs = 4 * width;
    return linear(
        "product/bias+relu",
        rows,
        width,
        outputs,
        supply -> {
          Matrix x = supply.input(rows, width);
          Matrix w = supply.input(outputs, width);
          Matrix bias = supply.input(1, outputs);
          Matrix dy = supply.upstream(rows, outputs);
          Matrix y = supply.output(rows, outputs);
          Matrix dx = supply.output(rows, width);
          Matrix dw = supply.output(F32, outputs, width);
          Matrix dBias = supply.output(F32, 1, outputs);
          return Calls.of(
              () -> supply.device().run(new Matmul.Forward(x, w, bias, true, y, false)),
              () -> {
                supply.device().run(new Matmul.InputGradientThroughRelu(dy, w, x, dx));
                supply.device().run(new Matmul.WeightGradient(dy, x, dw, dBias, false));
              });
        });
  }
}
