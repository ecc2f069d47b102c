package trellis.engine;

/** A matrix on the host that yields its values as F32 when asked, whatever it stores. */
public interface TensorSource {
  int rows();

  int columns();

  /** Writes {@code count} values, from index {@code first} on, to the start of an array. */
  void read(int first, int count, float[] into);

  /** All the values, in the Java heap. */
  default HostTensor toHost() {
    float[] values = new float[rows() * columns()];
    read(0, values.length, values);
    return new HostTensor(rows(), columns(), values);
  }
}
