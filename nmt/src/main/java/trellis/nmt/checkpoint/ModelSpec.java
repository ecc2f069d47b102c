package trellis.nmt.checkpoint;

import org.jspecify.annotations.Nullable;
import trellis.nmt.shape.ModelShape;

/**
 * All that describes a model, but for its weights and its vocabulary.
 *
 * @param attention null for standard attention
 * @param longestSource in pieces, of the sentences that it was trained on
 * @param lengthRatio their target pieces for each source piece
 * @param lengthLimit the most pieces of a template
 */
public record ModelSpec(
    ModelSettings settings,
    @Nullable AttentionChoice attention,
    int longestSource,
    double lengthRatio,
    int lengthLimit,
    OutputRules outputs) {
  public ModelShape shape() {
    return settings.shape();
  }
}
