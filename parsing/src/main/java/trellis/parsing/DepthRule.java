package trellis.parsing;

import trellis.text.InputException;
import trellis.text.settings.Flag;

/** Equation 8: a template's depth is a fraction of the source's length, within bounds. */
public record DepthRule(
    @Flag(name = "--depth-ratio", help = "Template depth for each source word (lambda).")
        double ratio,
    @Flag(name = "--min-depth", help = "The least template depth.") int min,
    @Flag(name = "--max-depth", help = "The greatest template depth.") int max) {
  /** The paper's ratio. It does not give its bounds. */
  public static final DepthRule DEFAULT = new DepthRule(0.15, 4, 10);

  public DepthRule {
    if (min < 1 || max < min) {
      throw new InputException(
          "a template's depth is at least 1, with the lower bound first; got "
              + min
              + " to "
              + max);
    }
    if (!Double.isFinite(ratio) || ratio < 0) {
      throw new InputException("the ratio of depth to length cannot be " + ratio);
    }
  }

  /** The same depth for every sentence. */
  public static DepthRule fixed(int depth) {
    return new DepthRule(0, depth, depth);
  }

  public int depth(int sourceWords) {
    return Math.clamp(Math.round(ratio * sourceWords), min, max);
  }
}
