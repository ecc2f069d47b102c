package trellis.kernels.cpu;

import java.util.List;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;
import trellis.kernels.Buffer;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.DeviceException;
import trellis.kernels.Lanes;
import trellis.kernels.Matrix;
import trellis.kernels.Op;
import trellis.kernels.PackedMatrix;
import trellis.kernels.TensorSource;
import trellis.kernels.WeightType;
import trellis.kernels.checks.Checks;
import trellis.kernels.checks.Dispatcher;
import trellis.kernels.cpu.matmul.Arithmetic;
import trellis.kernels.cpu.matmul.CpuProducts;
import trellis.kernels.cpu.rowwise.CpuNormalization;
import trellis.kernels.cpu.runtime.Context;
import trellis.kernels.cpu.runtime.CpuBuffer;
import trellis.kernels.cpu.runtime.Heap;
import trellis.kernels.cpu.runtime.Processor;
import trellis.kernels.cpu.runtime.Profiler;
import trellis.kernels.cpu.runtime.Recorder;
import trellis.kernels.cpu.runtime.Workers;
import trellis.kernels.cpu.vector.Ints;
import trellis.kernels.cpu.vector.Scratch;

/**
 * The host's processor, with F32 matrices on the Java heap. Every call returns when its work is
 * done, and gives the same bits at any thread count.
 *
 * <p>The JVM needs {@code --add-modules=jdk.incubator.vector}.
 */
public final class CpuDevice implements Device {
  private final WeightType weightType;
  private final Arithmetic arithmetic;
  private final Context cpu;
  private final CpuProducts products;
  private final Recorder recorder = new Recorder();
  private @Nullable Ints rowIds;
  private final Dispatcher dispatcher =
      new Dispatcher(this, rule -> rule.check(CpuBuffer::integersOf));

  /**
   * Opens a device that computes on this many threads, the caller's among them.
   *
   * @throws DeviceException if the JVM lacks the Vector API, or the processor fused multiply-add
   */
  public CpuDevice(int threads) {
    this(threads, WeightType.F32);
  }

  /**
   * The same, with a type for frozen weights. BF16 also serves training, on a processor that has
   * such products.
   */
  public CpuDevice(int threads, WeightType weights) {
    this(threads, weights, Arithmetic.fastest(requireSupported(threads, weights)));
  }

  CpuDevice(int threads, WeightType weights, Arithmetic arithmetic) {
    weightType = weights;
    this.arithmetic = arithmetic;
    cpu = new Context(new Heap(this), new Workers(threads), new Profiler(), new Scratch());
    products = new CpuProducts(cpu, arithmetic);
  }

  private static WeightType requireSupported(int threads, WeightType weights) {
    if (threads < 1) {
      throw new IllegalArgumentException("a CPU device needs at least 1 thread, not " + threads);
    }
    if (weights == WeightType.FP8) {
      throw new IllegalArgumentException("the CPU has no products in " + weights);
    }
    Processor.requireSupported();
    return weights;
  }

  /**
   * Whether oneDNN has products of this precision for the processor. Without, training is in F32.
   */
  public boolean usesOneDnn() {
    return arithmetic.usesOneDnn(weightType);
  }

  @Override
  public String name() {
    int threads = cpu.workers().threads();
    String library = usesOneDnn() ? ", oneDNN" : "";
    return "cpu (" + threads + (threads == 1 ? " thread" : " threads") + library + ")";
  }

  @Override
  public DataType precision() {
    return DataType.F32;
  }

  @Override
  public WeightType weightType() {
    return weightType;
  }

  @Override
  public Kind kind() {
    return Kind.CPU;
  }

  @Override
  public boolean plansEachShape() {
    return false;
  }

  @Override
  public boolean isAsynchronous() {
    return false;
  }

  @Override
  public synchronized Buffer allocate(DataType type, long length) {
    return cpu.heap().allocate(type, length);
  }

  @Override
  public synchronized PackedMatrix pack(TensorSource from, WeightType type) {
    Checks.requireWeights(from);
    return new PackedMatrix(arithmetic.pack(from, type, cpu), from.rows(), from.columns());
  }

  @Override
  public synchronized Memory memory() {
    return cpu.heap().memory();
  }

  @Override
  public synchronized void write(Matrix to, float[] values) {
    recorder.abandon();
    Checks.requireTransfer(to, /* integers= */ false, values.length);
    copyIn(values, to, cpu.output(to).data());
  }

  @Override
  public synchronized void write(Matrix to, int[] values) {
    recorder.abandon();
    Checks.requireTransfer(to, /* integers= */ true, values.length);
    copyIn(values, to, cpu.ints(to).data());
  }

  @Override
  public synchronized float[] readFloats(Matrix from) {
    recorder.abandon();
    Checks.requireTransfer(from, /* integers= */ false, Integer.MAX_VALUE);
    return copyOut(from, cpu.input(from).data(), float[]::new);
  }

  @Override
  public synchronized int[] readInts(Matrix from) {
    recorder.abandon();
    Checks.requireTransfer(from, /* integers= */ true, Integer.MAX_VALUE);
    return copyOut(from, cpu.ints(from).data(), int[]::new);
  }

  private static <A> void copyIn(A values, Matrix to, A data) {
    for (int row = 0, n = to.columns(); row < to.rows(); row++) {
      System.arraycopy(values, row * n, data, (int) to.offset() + row * to.stride(), n);
    }
  }

  private static <A> A copyOut(Matrix from, A data, IntFunction<A> newArray) {
    A values = newArray.apply((int) from.size());
    for (int row = 0, n = from.columns(); row < from.rows(); row++) {
      System.arraycopy(data, (int) from.offset() + row * from.stride(), values, row * n, n);
    }
    return values;
  }

  @Override
  public void synchronize() {}

  @Override
  public Replay capture(Runnable work) {
    return new Replay() {
      private boolean closed;

      @Override
      public void run() {
        if (closed) {
          throw new IllegalStateException("this captured work is closed");
        }
        work.run();
      }

      @Override
      public void close() {
        closed = true;
      }
    };
  }

  @Override
  public Replay captureInference(Runnable work) {
    return capture(
        new Runnable() {
          private @Nullable Runnable again;

          @Override
          public void run() {
            synchronized (CpuDevice.this) {
              if (again == null) {
                again = recorder.record(work);
              } else {
                again.run();
              }
            }
          }
        });
  }

  @Override
  public synchronized void checkBeforeRunning(Runnable check) {
    recorder.perform(check);
  }

  @Override
  public synchronized void sparingIdleRows(Matrix ids, Runnable work) {
    rowIds = cpu.ints(ids);
    try {
      work.run();
    } finally {
      rowIds = null;
    }
  }

  @Override
  public synchronized List<Timing> profile(Runnable work) {
    return cpu.profiler().profile(work);
  }

  @Override
  public double time(Runnable work) {
    long start = System.nanoTime();
    work.run();
    return (System.nanoTime() - start) / 1e3;
  }

  @Override
  public void section(String name) {
    cpu.profiler().section(name);
  }

  @Override
  public Lanes lanes() {
    return Lanes.SINGLE;
  }

  @Override
  public synchronized void run(Op op) {
    var ops = new CpuOps(cpu, products, rowIds);
    recorder.perform(() -> dispatcher.run(op, () -> ops.run(op)));
  }

  @Override
  public int normPartialRows(int rows) {
    return CpuNormalization.partialRows(rows);
  }

  @Override
  public synchronized void close() {
    cpu.workers().close();
    cpu.heap().close();
  }
}
