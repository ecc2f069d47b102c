package trellis.nmt.families;

import java.util.Map;
import trellis.nmt.shape.PositionSpec;

/** M2M100 and NLLB: pre-norm, with fairseq's sinusoids. */
final class M2m100 extends FairseqFamily {
  M2m100() {
    super("m2m_100", "M2M100ForConditionalGeneration", /* preNorm= */ true);
  }

  @Override
  Map<String, ?> defaults() {
    return Map.of("activation_function", "relu", "scale_embedding", true);
  }

  @Override
  PositionSpec positions(Config config) {
    return new PositionSpec.Sinusoids(/* fairseq= */ true);
  }

  @Override
  public boolean storesBiasAndPositions() {
    return false;
  }
}
