package trellis.nmt.training;

import static trellis.kernels.DataType.F32;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import trellis.engine.AdamW;
import trellis.kernels.Device;
import trellis.kernels.DeviceException;
import trellis.kernels.Matrix;
import trellis.nmt.data.Capacity;
import trellis.nmt.data.Examples;
import trellis.nmt.model.Transformer;

/** Finds out before the first update whether a batch fits, and if not, what would. */
final class MemoryCheck {
  private static final int SMALLEST_BATCH = 64;

  /** Room for the buffers that write a checkpoint. */
  private static final int WRITING_FLOATS = 1 << 20;

  private MemoryCheck() {}

  static Updater updaterThatFits(
      Transformer model,
      AdamW optimizer,
      Schedule schedule,
      List<Examples> sets,
      Consumer<String> log) {
    int wanted = schedule.maxTokens();
    Updater plain = reserved(model, optimizer, schedule, Capacity.fitting(wanted, sets));
    if (plain != null) {
      return plain;
    }
    model.recomputeLayers(true);
    for (int tokens = wanted; tokens == wanted || tokens >= SMALLEST_BATCH; tokens /= 2) {
      Updater updater = reserved(model, optimizer, schedule, Capacity.fitting(tokens, sets));
      if (updater == null) {
        continue;
      }
      if (tokens == wanted) {
        log.accept(
            "A batch's activations do not fit, so each layer's are computed again for the backward"
                + " pass");
        return updater;
      }
      updater.close();
      throw new DeviceException(
          "a batch of %d tokens does not fit in %s; --max-tokens %d would, and --update-freq %d keeps the update's size"
              .formatted(
                  wanted, model.device().name(), tokens, wanted / tokens * schedule.updateFreq()));
    }
    throw new DeviceException(
        "this model leaves no room for a batch in "
            + model.device().name()
            + "; choose a smaller one");
  }

  /** Null if its batch does not fit. */
  private static @Nullable Updater reserved(
      Transformer model, AdamW optimizer, Schedule schedule, Capacity capacity) {
    Updater updater = new Updater(model, optimizer, schedule, capacity);
    List<Matrix> spare = new ArrayList<>();
    try {
      // On the CPU, a checkpoint's copies of the weights and both moments need the same memory.
      Device device = model.device();
      if (device.kind() == Device.Kind.CPU) {
        spare.add(device.allocate(F32, 1, WRITING_FLOATS));
        model
            .parameters()
            .all()
            .forEach(p -> spare.add(device.allocate(F32, 3 * p.rows(), p.columns())));
      }
      updater.reserveMemory();
      return updater;
    } catch (DeviceException.OutOfMemory tooLarge) {
      updater.close();
      return null;
    } finally {
      spare.forEach(matrix -> matrix.buffer().close());
    }
  }
}
