package trellis.kernels.checks;

import trellis.kernels.Device;
import trellis.kernels.IndexRule;
import trellis.kernels.Matrix;
import trellis.kernels.Op;

/**
 * The one way from an operation to a back end's kernels. Threads take turns here, by the device's
 * monitor, and what an operation's constructor could not check is checked.
 */
public record Dispatcher(Device device, Indices indices) {
  /** Calls {@code kernels}, which carries the operation out, if it suits the device. */
  public void run(Op op, Runnable kernels) {
    for (Matrix operand : op.workingOperands()) {
      if (operand.type() != device.precision()) {
        throw new IllegalArgumentException(
            "an operand of %s must be %s on %s, but is %s"
                .formatted(op.name(), device.precision(), device.name(), operand));
      }
    }
    synchronized (device) {
      for (IndexRule rule : op.indexRules()) {
        indices.require(rule);
      }
      kernels.run();
      op.changedIndices().forEach(indices::changedByKernel);
    }
  }
}
