package trellis.nmt.shape;

/**
 * How tokens enter a model, and how its last states become logits.
 *
 * @param scaled whether embeddings are multiplied by the root of the width
 * @param normalized whether each stack normalises its embeddings, as BART's do
 * @param sharedSource whether the encoders use the decoder's table
 */
public record EmbeddingShape(
    boolean scaled, boolean normalized, boolean sharedSource, Output output) {
  /**
   * The output layer.
   *
   * @param tied whether it is the decoder's table
   * @param biased whether each symbol's logit has a bias
   * @param shrunk whether the states are first divided by the root of the width
   * @param cap logits become {@code cap * tanh(logit / cap)}; 0 to leave them
   */
  public record Output(boolean tied, boolean biased, boolean shrunk, float cap) {
    public Output(boolean tied, boolean biased) {
      this(tied, biased, false, 0);
    }
  }
}
