package trellis.nmt.shape;

import trellis.kernels.Normalization;

/** How a stack normalises its states. */
public record NormSpec(Kind kind, Place place, float epsilon) {
  /** Layer norm, or RMS norm. */
  public enum Kind {
    LAYER,
    RMS
  }

  /** Where the norms stand. */
  public enum Place {
    /** On the sum of each sublayer and its residual. */
    POST,
    /** On each sublayer's input, and on the stack's output. */
    PRE,
    /** As {@link #PRE}, and on each sublayer's output too. */
    AROUND
  }

  public NormSpec {
    if (kind == Kind.LAYER && epsilon != Normalization.EPSILON) {
      throw new IllegalArgumentException("a layer norm's epsilon is " + Normalization.EPSILON);
    }
  }

  /** With the usual epsilon. */
  public NormSpec(Kind kind, boolean pre) {
    this(kind, pre ? Place.PRE : Place.POST, Normalization.EPSILON);
  }

  public boolean isPre() {
    return place != Place.POST;
  }
}
