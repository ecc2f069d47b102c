package trellis.nmt.checkpoint;

import java.util.Map;
import java.util.function.Consumer;
import trellis.kernels.TensorSource;

/** A model's weights on disk, in a run or in a Hugging Face folder. Its string says where. */
public interface Weights {
  /** Lends the tensors to some work, by Trellis's names. They are read only as it asks. */
  void use(Consumer<Map<String, ? extends TensorSource>> work);

  /** Whether they are a finished model's, and not a checkpoint's. */
  default boolean areFinished() {
    return true;
  }

  /** Equal for equal files. */
  String checksum();
}
