package trellis.nmt.shape;

import java.util.Set;

/**
 * A stack's attention. Several query heads may share each of the {@code kvHeads}.
 *
 * @param scale what scores are multiplied by
 * @param softCap scores become {@code softCap * tanh(score / softCap)}; 0 to leave them
 */
public record AttentionShape(
    int heads,
    int kvHeads,
    int headSize,
    Biases biases,
    HeadNorm headNorm,
    double scale,
    float softCap,
    Window window) {
  /** Which of its products have a bias. */
  public enum Biases {
    NONE,
    /** Those that make queries, keys and values. */
    INPUTS,
    ALL
  }

  /** Whether each head's queries and keys pass through an RMS norm, and when. */
  public enum HeadNorm {
    NONE,
    BEFORE_ROPE,
    AFTER_ROPE
  }

  /** In these layers, a token sees only the last {@code size} tokens, itself among them. */
  public record Window(int size, Set<Integer> layers) {
    public static final Window NONE = new Window(0, Set.of());

    public boolean covers(int layer) {
      return layers.contains(layer);
    }
  }

  /** With the usual scale, no cap and no window. */
  public AttentionShape(int heads, int kvHeads, int headSize, Biases biases, HeadNorm headNorm) {
    this(heads, kvHeads, headSize, biases, headNorm, 1 / Math.sqrt(headSize), 0, Window.NONE);
  }

  public AttentionShape scored(double otherScale, float otherCap) {
    return new AttentionShape(
        heads, kvHeads, headSize, biases, headNorm, otherScale, otherCap, window);
  }

  public AttentionShape windowed(Window other) {
    return new AttentionShape(heads, kvHeads, headSize, biases, headNorm, scale, softCap, other);
  }

  public boolean hasUsualScale() {
    return (float) scale == (float) (1 / Math.sqrt(headSize));
  }

  /** The width of a token's queries. */
  public int queryWidth() {
    return heads * headSize;
  }

  /** The width of a token's keys in one layer, and of its values. */
  public int keyWidth() {
    return kvHeads * headSize;
  }
}
