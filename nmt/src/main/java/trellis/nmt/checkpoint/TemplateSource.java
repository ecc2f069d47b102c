package trellis.nmt.checkpoint;

/** Where a model's templates come from. Those of several sources stand in a row, in this order. */
public enum TemplateSource {
  /** The paper's: a second Transformer predicts the top of the translation's tree. */
  PREDICTED,
  /** A statistical system's translation. */
  DRAFT,
  /** The stored translation of the most similar sentence. */
  MEMORY
}
