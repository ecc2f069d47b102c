package trellis.kernels;

import java.util.Optional;

/**
 * A matrix on the host that yields its values as F32 when asked, whatever it stores. Several
 * threads may read it at once.
 */
public interface TensorSource {
  int rows();

  int columns();

  /** Writes {@code count} values, from index {@code first} on, to the start of an array. */
  void read(int first, int count, float[] into);

  /** A name that only the same values have, in any process. With one, rounded copies are cached. */
  default Optional<String> contentId() {
    return Optional.empty();
  }
}
