package trellis.nmt.training;

import java.util.List;
import java.util.Optional;
import trellis.engine.ParameterGroup;
import trellis.engine.Tape;
import trellis.engine.Tensor;
import trellis.nmt.data.Batch;
import trellis.nmt.model.Decoding;
import trellis.nmt.model.Tokens;
import trellis.nmt.model.Transformer;

/** What an update teaches a model. A training job chooses one for each update. */
public enum Objective {
  /** To translate from the source alone. */
  TRANSLATION,

  /** To translate from the source and a template. */
  TEMPLATED_TRANSLATION,

  /** To go on from a prompt, or from nothing, with no encoder. */
  CONTINUATION;

  /** The one that uses all of a model. It is validated, and needs the most memory. */
  public static Objective fullest(Transformer model) {
    return model.shape().isLanguageModel()
        ? CONTINUATION
        : model.takesTemplates() ? TEMPLATED_TRANSLATION : TRANSLATION;
  }

  /** The decoder's last states for a batch. */
  public Tensor states(Transformer model, Tape tape, Batch batch) {
    if (this == CONTINUATION) {
      return model.decode(tape, Decoding.of(batch.target()));
    }
    Tokens template = this == TEMPLATED_TRANSLATION ? batch.template() : null;
    return model.forward(tape, batch.source(), template, batch.target(), _ -> {});
  }

  /** The groups that it changes. */
  public List<ParameterGroup> groups(Transformer model) {
    return model.parameters().groups().stream()
        .filter(
            group ->
                this == TEMPLATED_TRANSLATION || !model.templateGroup().equals(Optional.of(group)))
        .toList();
  }
}
