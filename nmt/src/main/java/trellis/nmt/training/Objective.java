package trellis.nmt.training;

import java.util.List;
import trellis.engine.ParameterGroup;
import trellis.engine.Tape;
import trellis.engine.Tensor;
import trellis.nmt.data.Batch;
import trellis.nmt.model.Tokens;
import trellis.nmt.model.Transformer;

/** What an update teaches a model. A training job chooses one for each update. */
public enum Objective {
  /** To translate from the source alone. */
  TRANSLATION,

  /** To translate from the source and a template. */
  TEMPLATED_TRANSLATION;

  /** The one that uses all of a model. It is validated, and needs the most memory. */
  public static Objective fullest(Transformer model) {
    return model.takesTemplates() ? TEMPLATED_TRANSLATION : TRANSLATION;
  }

  /** The decoder's last states for a batch. */
  Tensor states(Transformer model, Tape tape, Batch batch) {
    Tokens template = this == TEMPLATED_TRANSLATION ? batch.template() : null;
    return model.forward(tape, batch.source(), template, batch.target(), _ -> {});
  }

  /** The groups that it changes. */
  public List<ParameterGroup> groups(Transformer model) {
    List<ParameterGroup> all = model.parameters().groups();
    return this == TEMPLATED_TRANSLATION ? all : all.subList(0, 1);
  }
}
