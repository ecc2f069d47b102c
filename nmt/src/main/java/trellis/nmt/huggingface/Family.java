package trellis.nmt.huggingface;

import java.util.Optional;
import java.util.stream.Stream;
import trellis.nmt.model.ModelShape;

/** The architectures of Transformers that Trellis's model can be. */
enum Family {
  MARIAN("marian", "MarianMTModel"),
  /** Marian with its norms before the sublayers: what a pre-norm run is exported as. */
  PEGASUS("pegasus", "PegasusForConditionalGeneration"),
  /** NLLB too. */
  M2M100("m2m_100", "M2M100ForConditionalGeneration"),
  BART("bart", "BartForConditionalGeneration");

  final String modelType;
  final String architecture;

  Family(String modelType, String architecture) {
    this.modelType = modelType;
    this.architecture = architecture;
  }

  static Optional<Family> named(String modelType) {
    return Stream.of(values()).filter(family -> family.modelType.equals(modelType)).findAny();
  }

  static Family of(ModelShape shape) {
    if (shape.conventions().fairseqSinusoids()) {
      return M2M100;
    }
    return shape.conventions().embeddingNorm() ? BART : shape.preNorm() ? PEGASUS : MARIAN;
  }

  boolean preNorm() {
    return this == PEGASUS || this == M2M100;
  }
}
