package trellis.bench.kernels;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.IntStream;
import trellis.bench.kernels.Workload.Calls;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.Elementwise;
import trellis.kernels.Matrix;

/** Enough sets of a workload's operands to overflow the cache, and series of calls on them. */
public final class Rotation implements AutoCloseable {
  static final int MAX_SETS = 1024;
  private static final int NOISE_LENGTH = 1 << 16;
  private static final int LAUNCHES = 16;

  /** Which operands differ from one call to the next. */
  public enum Cache {
    /** All of them, so that every byte comes from memory and goes back to it. */
    COLD,
    /** The inputs, as in PyTorch, whose allocator gives each call the last one's outputs. */
    COLD_INPUTS,
    WARM
  }

  private record Place(int set, int operand) {}

  private final Device device;
  private final Function<Supply, Calls> workload;
  private final Map<Place, Matrix> operands = new HashMap<>();
  private final List<Device.Replay> graphs = new ArrayList<>();
  private final Matrix noise;
  private final Calls first;
  private final int sets;
  private long inputBytes;

  public Rotation(Device device, Function<Supply, Calls> workload) {
    this.device = device;
    this.workload = workload;
    noise = device.allocate(DataType.F32, 1, NOISE_LENGTH);
    device.write(noise, normal());
    first = calls(0, 0);
    Scale scale = Scale.of(device);
    sets =
        Math.clamp(
            scale.rotatedBytes() / Math.max(1, inputBytes), scale == Scale.GPU ? 2 : 1, MAX_SETS);
  }

  private static float[] normal() {
    SplittableRandom random = new SplittableRandom(1);
    float[] values = new float[NOISE_LENGTH];
    for (int i = 0; i < values.length; i++) {
      values[i] = (float) random.nextGaussian();
    }
    return values;
  }

  /** How many calls a series makes. */
  public int length() {
    return sets;
  }

  /** Captures one call on each set, of the forward pass or of both. */
  public Series series(Cache cache, boolean both) {
    List<Runnable> calls =
        IntStream.range(0, sets)
            .mapToObj(i -> calls(cache == Cache.WARM ? 0 : i, cache == Cache.COLD ? i : 0))
            .map(both ? Calls::both : Calls::forward)
            .toList();
    first.reset().run();
    Device.Replay graph = device.capture(() -> calls.forEach(Runnable::run));
    graphs.add(graph);
    return new Series(graph);
  }

  /** Calls that run back to back, with no launch between them. */
  public final class Series {
    private final Runnable graph;

    private Series(Runnable graph) {
      this.graph = graph;
    }

    /** Runs the calls, and waits for them. */
    public void run() {
      first.reset().run();
      graph.run();
      device.synchronize();
    }

    /**
     * The device's time for one call.
     *
     * @param busy whether to run the series once before, so that the device never waits for the
     *     host to launch it
     */
    public double microseconds(boolean busy) {
      first.reset().run();
      if (busy) {
        graph.run();
      }
      return device.time(graph) / sets;
    }
  }

  /** The host's time to issue one call outside a graph. */
  double launchMicroseconds(boolean both) {
    int count = Math.min(sets, LAUNCHES);
    Runnable call = both ? first.both() : first.forward();
    first.reset().run();
    double total = onHost(() -> IntStream.range(0, count).forEach(_ -> call.run()));
    device.synchronize();
    return total / count;
  }

  private static double onHost(Runnable work) {
    long start = System.nanoTime();
    work.run();
    return (System.nanoTime() - start) / 1e3;
  }

  private Calls calls(int inputSet, int outputSet) {
    return workload.apply(
        new Supply() {
          private int asked;

          private Matrix find(
              int set, DataType type, int rows, int columns, Consumer<Matrix> fill) {
            return operands.computeIfAbsent(
                new Place(set, asked++),
                _ -> {
                  Matrix matrix = device.allocate(type, rows, columns);
                  fill.accept(matrix);
                  return matrix;
                });
          }

          @Override
          public Device device() {
            return device;
          }

          @Override
          public Matrix input(DataType type, int rows, int columns) {
            inputBytes += (long) rows * columns * type.bytes();
            return find(inputSet, type, rows, columns, Rotation.this::randomize);
          }

          @Override
          public Matrix upstream(int rows, int columns) {
            return find(inputSet, device.precision(), rows, columns, Rotation.this::randomize);
          }

          @Override
          public Matrix output(DataType type, int rows, int columns) {
            return find(
                outputSet, type, rows, columns, matrix -> device.run(new Elementwise.Zero(matrix)));
          }

          @Override
          public Matrix shared(DataType type, int rows, int columns) {
            return find(0, type, rows, columns, matrix -> device.run(new Elementwise.Zero(matrix)));
          }

          @Override
          public Matrix constant(int... values) {
            return find(0, DataType.I32, 1, values.length, to -> device.write(to, values));
          }

          @Override
          public Matrix constant(float... values) {
            return find(0, DataType.F32, 1, values.length, to -> device.write(to, values));
          }
        });
  }

  // By doubling on the device: the host would take seconds over this many numbers.
  private void randomize(Matrix matrix) {
    if (matrix.type().isFp8()) {
      return; // No copy makes FP8, so a workload fills its own.
    }
    int size = Math.toIntExact(matrix.size());
    Matrix flat = matrix.reshape(1, size);
    int filled = Math.min(size, NOISE_LENGTH);
    device.run(new Elementwise.Copy(noise.columns(0, filled), flat.columns(0, filled)));
    while (filled < size) {
      int more = Math.min(filled, size - filled);
      device.run(new Elementwise.Copy(flat.columns(0, more), flat.columns(filled, more)));
      filled += more;
    }
  }

  @Override
  public void close() {
    device.synchronize();
    graphs.forEach(Device.Replay::close);
    operands.values().forEach(matrix -> matrix.buffer().close());
    noise.buffer().close();
  }
}
