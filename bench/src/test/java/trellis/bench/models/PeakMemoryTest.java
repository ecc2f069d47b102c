package trellis.bench.models;

import static org.junit.jupiter.api.Assertions.assertTrue;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import trellis.kernels.Buffer;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.Lanes;
import trellis.nmt.model.Transformer;

/** Counts what updates allocate on a device that is shaped like an H100, and computes nothing. */
class PeakMemoryTest {
  private static final int MULTIPROCESSORS = 132;

  /** What the CUDA back end keeps for itself, with its usual workspace on one stream. */
  private static final long SCRATCH_MEGABYTES = 12;

  @ParameterizedTest
  @CsvSource({
    "tiny, 491, 80",
    "small, 1693, 80",
    "small+t, 2369, 84",
    "base, 4927, 80",
    "big, 7513, 80"
  })
  void anUpdateNeedsLessThanPyTorchWasMeasuredToNeed(String name, int megabytes, int percent) {
    for (boolean batches : List.of(false, true)) {
      long needed = megabytesOf(name, batches);
      assertTrue(100 * needed <= (long) percent * megabytes, needed + " MB");
    }
  }

  private long megabytesOf(String name, boolean batchesGradients) {
    Counter counter = new Counter();
    counter.batchWeights = batchesGradients ? MULTIPROCESSORS * 128L * 256 : 0;
    Device device =
        (Device)
            Proxy.newProxyInstance(
                getClass().getClassLoader(), new Class<?>[] {Device.class}, counter);
    ModelCase workload = ModelCase.named(name);
    String pool = System.clearProperty("trellis.pool");
    try {
      var model =
          new Transformer(device, workload.shape(), workload.vocabulary(), workload.hasTemplates());
      new RandomTraining(workload, model).update();
    } finally {
      if (pool != null) {
        System.setProperty("trellis.pool", pool);
      }
    }
    return (counter.bytes >> 20) + SCRATCH_MEGABYTES;
  }

  private static final class Counter implements InvocationHandler {
    private final Lanes lanes = new FourLanes();
    long batchWeights;
    long bytes;

    @Override
    public Object invoke(Object proxy, Method method, Object[] arguments) throws Throwable {
      return switch (method.getName()) {
        case "precision" -> DataType.BF16;
        case "kind" -> Device.Kind.GPU;
        case "isAsynchronous", "plansEachShape" -> true;
        case "lanes" -> lanes;
        case "normPartialRows" -> MULTIPROCESSORS;
        case "gradientBatchWeights" -> batchWeights;
        case "allocate" ->
            method.isDefault()
                ? InvocationHandler.invokeDefault(proxy, method, arguments)
                : allocate((DataType) arguments[0], (long) arguments[1]);
        case "capture" -> {
          // As a GPU does: once to rehearse, and once to record.
          List.of(1, 2).forEach(_ -> ((Runnable) arguments[0]).run());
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
        public void close() {}
      };
    }
  }

  private static final class Nothing implements Device.Replay {
    @Override
    public void run() {}

    @Override
    public void close() {}
  }

  private static final class FourLanes implements Lanes {
    private int selected;

    @Override
    public int count() {
      return 4;
    }

    @Override
    public void select(int lane) {
      selected = lane;
    }

    @Override
    public int selected() {
      return selected;
    }

    @Override
    public int forExchanges() {
      return count();
    }

    @Override
    public Mark mark() {
      return () -> {};
    }
  }
}
