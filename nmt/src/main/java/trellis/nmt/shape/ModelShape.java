package trellis.nmt.shape;

import org.jspecify.annotations.Nullable;
import trellis.text.subword.SpecialIds;

/**
 * A Transformer's architecture.
 *
 * @param maxPositions no sequence may be longer, its end token included
 * @param encoder null for a language model, which has only a decoder
 */
public record ModelShape(
    int width,
    int maxPositions,
    @Nullable StackShape encoder,
    StackShape decoder,
    EmbeddingShape embedding,
    SpecialIds ids,
    Copying copying,
    float dropout) {
  /** The positions of the models that Trellis trains from nothing. */
  public static final int OWN_POSITIONS = 1024;

  /** Whether the decoder copies from its encoders' inputs, and how it finds its place in them. */
  public enum Copying {
    NONE,
    BY_LAST_TOKEN,
    /** By the last few tokens. */
    BY_TRAIL
  }

  public boolean isLanguageModel() {
    return encoder == null;
  }

  public boolean copies() {
    return copying != Copying.NONE;
  }

  /** The same model, as a run trains it. */
  public ModelShape trainedWith(float otherDropout) {
    return new ModelShape(
        width, maxPositions, encoder, decoder, embedding, ids, copying, otherDropout);
  }
}
