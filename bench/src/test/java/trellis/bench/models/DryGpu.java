package trellis.bench.models;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.function.Consumer;
import trellis.kernels.Buffer;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.Op;
import trellis.kernels.RetypedBuffer;
import trellis.kernels.TensorSource;
import trellis.kernels.WeightType;

/** A device that is shaped like an H100 and computes nothing, so it takes models of any size. */
final class DryGpu implements InvocationHandler {
  private static final int MULTIPROCESSORS = 132;

  final LaneClocks lanes = new LaneClocks();
  final Device device =
      (Device)
          Proxy.newProxyInstance(
              Device.class.getClassLoader(), new Class<?>[] {Device.class}, this);

  private final DataType products;
  private final boolean batchesGradients;
  private Consumer<Op> observer = _ -> {};
  private long bytes;

  DryGpu(DataType products, boolean batchesGradients) {
    this.products = products;
    this.batchesGradients = batchesGradients;
  }

  void observe(Consumer<Op> newObserver) {
    observer = newObserver;
  }

  long allocatedBytes() {
    return bytes;
  }

  @Override
  public Object invoke(Object proxy, Method method, Object[] arguments) throws Throwable {
    return switch (method.getName()) {
      case "precision" -> DataType.BF16;
      case "weightType" -> WeightType.valueOf(products.name());
      case "kind" -> Device.Kind.GPU;
      case "isAsynchronous", "plansEachShape" -> true;
      case "lanes" -> lanes;
      case "normPartialRows" -> MULTIPROCESSORS;
      case "gradientBatchWeights" -> batchesGradients ? MULTIPROCESSORS * 128L * 256 : 0;
      case "readFloats" -> new float[2];
      case "allocate" ->
          method.isDefault()
              ? InvocationHandler.invokeDefault(proxy, method, arguments)
              : allocate((DataType) arguments[0], (long) arguments[1]);
      case "pack" -> {
        var from = (TensorSource) arguments[0];
        yield device.allocate(DataType.BF16, from.rows(), from.columns());
      }
      case "load" -> null;
      case "run" -> {
        observer.accept((Op) arguments[0]);
        yield null;
      }
      case "capture" -> {
        // As a GPU does: once to rehearse, and once to record.
        ((Runnable) arguments[0]).run();
        ((Runnable) arguments[0]).run();
        yield new Nothing();
      }
      default ->
          method.isDefault() && method.getReturnType() != void.class
              ? InvocationHandler.invokeDefault(proxy, method, arguments)
              : null;
    };
  }

  private Buffer allocate(DataType type, long length) {
    bytes += length * type.bytes();
    return new Buffer() {
      @Override
      public DataType type() {
        return type;
      }

      @Override
      public long length() {
        return length;
      }

      @Override
      public Buffer as(DataType other) {
        return RetypedBuffer.of(this, other);
      }

      @Override
      public void close() {}
    };
  }

  private static final class Nothing implements Device.Replay {
    @Override
    public void run() {}

    @Override
    public void close() {}
  }
}
