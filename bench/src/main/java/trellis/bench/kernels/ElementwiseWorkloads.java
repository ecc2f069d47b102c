package trellis.bench.kernels;

import java.util.List;
import trellis.bench.kernels.Workload.Calls;
import trellis.bench.kernels.Workload.Cost;
import trellis.kernels.DataType;
import trellis.kernels.Elementwise;
import trellis.kernels.Op;

/** Clearing and copying [rows, width] activations. */
record ElementwiseWorkloads(DataType type, int rows, int width) {
  private interface Maker {
    Op make(Supply supply);
  }

  List<Workload> all() {
    return List.of(
        plain("zero", 1, s -> new Elementwise.Zero(s.output(rows, width))),
        plain("copy", 2, s -> new Elementwise.Copy(s.input(rows, width), s.output(rows, width))));
  }

  private Workload plain(String name, int matrices, Maker maker) {
    return new Workload(
        "elementwise/" + name,
        List.of(rows, width),
        new Cost((double) matrices * rows * width * type.bytes(), 0),
        null,
        supply -> {
          Op op = maker.make(supply);
          return Calls.of(() -> supply.device().run(op));
        });
  }
}
