package trellis.kernels;

/** Weights [outputs, inputs], as products and embeddings take them. */
public sealed interface WeightMatrix permits Matrix, PackedMatrix {
  int rows();

  int columns();

  /** The number of values. */
  default long size() {
    return (long) rows() * columns();
  }

  /** The memory that they take. */
  long bytes();

  /** A view of the first rows. */
  WeightMatrix firstRows(int count);
}
