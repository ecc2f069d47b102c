package trellis.nmt.search;

import static trellis.kernels.DataType.I32;

import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import trellis.kernels.Beams;
import trellis.kernels.Device;
import trellis.kernels.Matrix;

/** Where a search's rules lie on the device. Slots of every shape share it. */
final class RuleMemory implements AutoCloseable {
  private static final int FIRST_LENGTH = 4096;

  private final Device device;
  private final Matrix repeatable;
  private Matrix rules;
  private @Nullable IntPredicate unasked;

  RuleMemory(Device device, int classes, IntPredicate isRepeatable) {
    this.device = device;
    rules = device.allocate(I32, 1, FIRST_LENGTH);
    repeatable = device.allocate(I32, 1, classes);
    device.write(repeatable, new int[classes]);
    unasked = isRepeatable;
  }

  /** Asks about every token, which a search that allows loops can do without. */
  void markRepeatable() {
    IntPredicate isRepeatable = unasked;
    if (isRepeatable != null) {
      device.write(
          repeatable,
          IntStream.range(0, repeatable.columns())
              .map(id -> isRepeatable.test(id) ? 1 : 0)
              .toArray());
      unasked = null;
    }
  }

  /** Returns whether the memory moved, which ends every queue that was made of it. */
  boolean ensure(int length) {
    if (length <= rules.columns()) {
      return false;
    }
    Matrix larger = device.allocate(I32, 1, 4 * length);
    rules.buffer().close();
    rules = larger;
    return true;
  }

  Beams.Queue queue(Matrix jobs) {
    return new Beams.Queue(jobs, rules, repeatable);
  }

  @Override
  public void close() {
    rules.buffer().close();
    repeatable.buffer().close();
  }
}
