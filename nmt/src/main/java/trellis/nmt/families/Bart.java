package trellis.nmt.families;

import trellis.nmt.shape.PositionSpec;

/** BART: post-norm, with learned positions and a norm of the embeddings. */
final class Bart extends FairseqFamily {
  Bart() {
    super("bart", "BartForConditionalGeneration", /* preNorm= */ false);
  }

  @Override
  PositionSpec positions(Config config) {
    return new PositionSpec.Learned();
  }

  @Override
  boolean normalizesEmbeddings() {
    return true;
  }

  @Override
  public int firstPosition() {
    return PositionSpec.Sinusoids.FAIRSEQ_OFFSET;
  }
}
