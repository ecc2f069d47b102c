package trellis.nmt.families;

/** OPUS-MT's models: post-norm, with sinusoids. */
final class Marian extends FairseqFamily {
  Marian() {
    super("marian", "MarianMTModel", /* preNorm= */ false);
  }

  @Override
  public boolean startsFromPadding() {
    return true;
  }
}
