package trellis.kernels;

/**
 * A matrix on the host that yields its values as F32 when asked, whatever it stores. Several
 * threads may read it at once.
 */
public interface TensorSource {
  int rows();

  int columns();

  /** Writes {@code count} values, from index {@code first} on, to the start of an array. */
  void read(int first, int count, float[] into);
}
