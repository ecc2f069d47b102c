package trellis.bench.kernels;

import java.util.function.Function;
import java.util.stream.DoubleStream;
import trellis.bench.kernels.Workload.Calls;
import trellis.bench.kernels.Workload.Cost;
import trellis.kernels.Device;
import trellis.kernels.Elementwise;
import trellis.kernels.Matmul;
import trellis.kernels.Matrix;

/** What a device achieves in a large copy, reads and writes counted, and in a large product. */
public record Ceilings(double bytesPerSecond, double flopsPerSecond) {
  public static Ceilings measure(Device device) {
    Scale scale = Scale.of(device);
    int rows = scale.count(1 << 15);
    int width = scale.size(8192, 64);
    double copy =
        best(
            device,
            supply -> {
              Matrix from = supply.input(rows, width);
              Matrix to = supply.output(rows, width);
              return Calls.of(() -> device.run(new Elementwise.Copy(from, to)));
            });
    int side = scale == Scale.CPU ? 1024 : scale.size(4096, 64);
    double product =
        best(
            device,
            supply -> {
              Matrix x = supply.input(2 * side, side);
              Matrix weights = supply.input(side, side);
              Matrix y = supply.output(2 * side, side);
              return Calls.of(
                  () -> device.run(new Matmul.Forward(x, weights, null, false, y, false)));
            });
    return new Ceilings(
        2e6 * rows * width * device.precision().bytes() / copy, 4e6 * side * side * side / product);
  }

  private static double best(Device device, Function<Supply, Calls> work) {
    try (Rotation rotation = new Rotation(device, work)) {
      Rotation.Series series = rotation.series(Rotation.Cache.COLD, false);
      return DoubleStream.generate(() -> series.microseconds(true))
          .limit(4)
          .filter(time -> time > 0)
          .min()
          .orElse(1);
    }
  }

  /** Whether arithmetic would take longer than moving the bytes. */
  boolean isBoundByArithmetic(Cost cost) {
    return cost.flops() / flopsPerSecond > cost.bytes() / bytesPerSecond;
  }

  /** How much of the ceiling that binds it some work reached, in percent. */
  public long percent(Cost cost, double microseconds) {
    double floor = Math.max(cost.flops() / flopsPerSecond, cost.bytes() / bytesPerSecond);
    return Math.round(1e8 * floor / microseconds);
  }
}
