package trellis.kernels;

import java.util.Locale;

/** The precision of a model's matrices. See {@link Device#pack}. */
public enum WeightType {
  F32(32),
  BF16(16),

  /** Linear layers that train round their operands to FP8. Frozen weights are BF16. */
  FP8(16),

  INT8(8),
  INT4(4);

  private final int bits;

  WeightType(int bits) {
    this.bits = bits;
  }

  /** Of a frozen weight, without its share of the scales. */
  public int bits() {
    return bits;
  }

  /** Whether values are small integers with scales, which cannot be trained. */
  public boolean isInteger() {
    return bits <= Byte.SIZE;
  }

  /** The type of embeddings and output layers, which lose too much in fewer than 8 bits. */
  public WeightType ofTables() {
    return isInteger() ? INT8 : this;
  }

  /** As {@code --precision} names it. */
  public String label() {
    return name().toLowerCase(Locale.ROOT);
  }
}
