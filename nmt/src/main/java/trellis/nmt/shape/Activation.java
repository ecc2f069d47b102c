package trellis.nmt.shape;

/** What lies between the two products of a feed-forward network. */
public enum Activation {
  RELU,
  GELU,
  SWISH,
  /** Doubles the first product. The swish of its first half gates its second. */
  SWIGLU,
  /** The same, with GELU in its approximation by tanh. */
  GEGLU;

  public boolean isGated() {
    return this == SWIGLU || this == GEGLU;
  }
}
