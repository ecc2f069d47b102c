package trellis.kernels.cpu.onednn;

/** A primitive of oneDNN that can multiply matrices, with the types of its operands. */
public enum Method {
  /** Unsigned bytes times signed ones, summed in ints. */
  INT8_MATMUL,

  /** The same as a convolution of width 1, which alone takes packed weights on plain AVX2. */
  INT8_CONVOLUTION,

  /** BF16 times BF16, summed in F32. */
  BF16_MATMUL;

  /** The size of an element of either factor. A result's has four. */
  public int bytes() {
    return this == BF16_MATMUL ? 2 : 1;
  }
}
