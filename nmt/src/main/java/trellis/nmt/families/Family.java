package trellis.nmt.families;

import trellis.nmt.shape.ModelShape;

/** An architecture of Transformers that Trellis's stack can be. {@link Families} lists them. */
public interface Family {
  /** Its {@code model_type} in config.json. */
  String modelType();

  /** The model that a config describes. A setting that is not implemented is refused by name. */
  ModelShape shape(Config config);

  /** Where Transformers keeps each of such a model's tensors. */
  TensorNames tensors(ModelShape shape);
}
