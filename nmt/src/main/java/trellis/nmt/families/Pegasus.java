package trellis.nmt.families;

import trellis.nmt.shape.ModelShape;

/** Marian with its norms before the sublayers: what a pre-norm run is exported as. */
final class Pegasus extends FairseqFamily {
  Pegasus() {
    super("pegasus", "PegasusForConditionalGeneration", /* preNorm= */ true);
  }

  @Override
  public ModelShape shape(Config config) {
    if (!config.has(Config.OWN)) {
      throw config.unsupported("Trellis reads only the 'pegasus' models that it has exported");
    }
    return super.shape(config);
  }

  @Override
  public boolean startsFromPadding() {
    return true;
  }
}
