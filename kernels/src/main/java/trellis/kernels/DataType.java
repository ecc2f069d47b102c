package trellis.kernels;

/** The type of a buffer's elements. */
public enum DataType {
  F32(4),
  BF16(2),
  I32(4),

  /** Four bits of exponent and three of fraction. Only {@link Quantize} makes it. */
  FP8(1),

  /** Five bits of exponent and two of fraction, for the wide range of gradients. */
  FP8_WIDE(1);

  private final int bytes;

  DataType(int bytes) {
    this.bytes = bytes;
  }

  public boolean isFp8() {
    return this == FP8 || this == FP8_WIDE;
  }

  /** The size of one element. */
  public int bytes() {
    return bytes;
  }
}
