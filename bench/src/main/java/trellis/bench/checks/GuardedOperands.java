package trellis.bench.checks;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.Matrix;

/** The operands of a small check. Each lies between guards, and has a stride of its own. */
public final class GuardedOperands implements AutoCloseable {
  private final Device device;
  private final List<Guarded> inputs = new ArrayList<>();
  private final List<Guarded> outputs = new ArrayList<>();

  public GuardedOperands(Device device) {
    this.device = device;
  }

  /** Its rows from {@code live} on are filler, and hold NaN. */
  public Matrix input(String name, DataType type, double[][] values, int live) {
    inputs.add(Guarded.input(device, name, type, values, live, nextGap()));
    return inputs.getLast().matrix();
  }

  public Matrix output(String name, DataType type, int rows, int columns) {
    return output(name, type, rows, columns, nextGap());
  }

  /** An output with no room beside its rows. */
  public Matrix denseOutput(String name, DataType type, int rows, int columns) {
    return output(name, type, rows, columns, 0);
  }

  private Matrix output(String name, DataType type, int rows, int columns, int gap) {
    outputs.add(Guarded.output(device, name, type, rows, columns, gap));
    return outputs.getLast().matrix();
  }

  private int nextGap() {
    return 8 * (1 + inputs.size() + outputs.size());
  }

  /**
   * Fills the outputs with NaN, runs a kernel, and gives them in the order of their making.
   *
   * @throws Rejection if the kernel changed a guard or an input
   */
  public List<double[][]> run(Runnable kernel) {
    outputs.forEach(Guarded::reset);
    kernel.run();
    List<double[][]> results = outputs.stream().map(Guarded::read).toList();
    inputs.forEach(Guarded::requireUnchanged);
    return results;
  }

  /** Runs a kernel twice more, and requires the bits of its first results. */
  public static void requireRepeats(
      List<String> names, List<double[][]> first, Supplier<List<double[][]>> run) {
    for (int repeat = 0; repeat < 2; repeat++) {
      List<double[][]> again = run.get();
      for (int i = 0; i < first.size(); i++) {
        if (!Arrays.deepEquals(first.get(i), again.get(i))) {
          throw new Rejection(
              "a repeat gave other bits in %s, so it has a race or adds floats atomically"
                  .formatted(names.get(i)));
        }
      }
    }
  }

  @Override
  public void close() {
    inputs.forEach(Guarded::close);
    outputs.forEach(Guarded::close);
  }
}
