package trellis.bench.kernels;

import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import trellis.kernels.Attention;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.Elementwise;
import trellis.kernels.Matrix;
import trellis.kernels.Op;

/**
 * A workload's operations, not yet run. Each operand has an exact allocation, so that the simulator
 * sees overruns, and inputs have the same values on every device.
 */
final class RecordedWorkload implements Supply, AutoCloseable {
  private final Device device;
  private final List<Op> ops = new ArrayList<>();
  private final List<Matrix> allocated = new ArrayList<>();
  private final List<Runnable> fills = new ArrayList<>();

  RecordedWorkload(Workload workload, Device device) {
    this.device = device;
    Workload.Calls calls = workload.calls().apply(this);
    calls.reset().run();
    (workload.both() == null ? calls.forward() : calls.both()).run();
  }

  List<Op> ops() {
    return ops;
  }

  /** Gives the operands their first values. */
  void fill() {
    fills.forEach(Runnable::run);
  }

  @Override
  public Device device() {
    return (Device)
        Proxy.newProxyInstance(
            Device.class.getClassLoader(),
            new Class<?>[] {Device.class},
            (_, method, arguments) ->
                switch (method.getName()) {
                  case "run" -> ops.add((Op) arguments[0]);
                  case "attention" -> (Attention) ops::add;
                  default -> method.invoke(device, arguments);
                });
  }

  @Override
  public Matrix input(DataType type, int rows, int columns) {
    Matrix matrix = allocate(type, rows, columns);
    SplittableRandom random = new SplittableRandom(allocated.size());
    fills.add(
        () -> {
          float[] values = new float[rows * columns];
          for (int i = 0; i < values.length; i++) {
            values[i] = random.nextInt(-128, 128) / 64f; // Exact in BF16.
          }
          device.write(matrix, values);
        });
    return matrix;
  }

  @Override
  public Matrix upstream(int rows, int columns) {
    return input(rows, columns);
  }

  @Override
  public Matrix output(DataType type, int rows, int columns) {
    Matrix matrix = allocate(type, rows, columns);
    fills.add(() -> device.run(new Elementwise.Zero(matrix)));
    return matrix;
  }

  @Override
  public Matrix shared(DataType type, int rows, int columns) {
    return output(type, rows, columns);
  }

  @Override
  public Matrix constant(int... values) {
    Matrix matrix = allocate(DataType.I32, 1, values.length);
    device.write(matrix, values);
    return matrix;
  }

  @Override
  public Matrix constant(float... values) {
    Matrix matrix = allocate(DataType.F32, 1, values.length);
    device.write(matrix, values);
    return matrix;
  }

  private Matrix allocate(DataType type, int rows, int columns) {
    allocated.add(device.allocate(type, rows, columns));
    return allocated.getLast();
  }

  @Override
  public void close() {
    allocated.forEach(matrix -> matrix.buffer().close());
  }
}
