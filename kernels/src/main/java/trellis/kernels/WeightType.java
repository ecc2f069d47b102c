package trellis.kernels;

import java.util.Locale;

/** The precision of a model's matrices. See {@link Device#pack}. */
public enum WeightType {
  F32,
  BF16,

  /** Linear layers that train round their operands to FP8. Frozen weights are BF16. */
  FP8,

  INT8;

  /** Whether values are small integers with scales, which cannot be trained. */
  public boolean isInteger() {
    return this == INT8;
  }

  /** As {@code --precision} names it. */
  public String label() {
    return name().toLowerCase(Locale.ROOT);
  }
}
