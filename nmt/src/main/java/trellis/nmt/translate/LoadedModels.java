package trellis.nmt.translate;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import trellis.kernels.Device;
import trellis.nmt.checkpoint.Checkpoint;
import trellis.nmt.checkpoint.ModelSpec;
import trellis.nmt.checkpoint.TemplateSource;
import trellis.nmt.model.Transformer;
import trellis.nmt.templates.TemplatePredictor;
import trellis.runs.RunException;

/** The members of an ensemble on a device, and the first one's predictor of templates. */
final class LoadedModels implements AutoCloseable {
  private final List<Transformer> members = new ArrayList<>();
  private final List<Runnable> cleanUp = new ArrayList<>();
  private final @Nullable TemplatePredictor predictor;

  /** It loads no predictor if no templates are to be predicted. */
  LoadedModels(List<Checkpoint> checkpoints, Device device, int predicted, boolean trustCode) {
    Checkpoint first = checkpoints.getFirst();
    checkpoints.stream().skip(1).forEach(member -> requireEnsemble(first, member));
    try {
      for (Checkpoint member : checkpoints) {
        members.add(
            member.modelsOn(device, trustCode).load(member.weights(), member.takesTemplates()));
        cleanUp.add(members.getLast()::close);
      }
      if (first.predictor() != null && predicted > 0) {
        Transformer model = first.modelsOn(device, trustCode).load(first.predictor(), false);
        cleanUp.add(model::close);
        ModelSpec spec = first.spec();
        predictor = new TemplatePredictor(model, predicted, spec.lengthRatio(), spec.lengthLimit());
        cleanUp.add(predictor::close);
      } else {
        predictor = null;
      }
    } catch (RuntimeException e) {
      close();
      throw e;
    }
  }

  private static void requireEnsemble(Checkpoint first, Checkpoint other) {
    boolean sameIds = other.vocabularyChecksum().equals(first.vocabularyChecksum());
    if (!sameIds || !other.codec().languages().equals(first.codec().languages())) {
      throw new RunException(
          "%s and %s have different %s, so they cannot form an ensemble"
              .formatted(first.origin(), other.origin(), sameIds ? "languages" : "vocabularies"));
    }
    if (other.takesTemplates() && !retrieved(other).equals(retrieved(first))) {
      throw new RunException(
          "%s gives the templates, and %s was trained with another --template-source"
              .formatted(first.origin(), other.origin()));
    }
  }

  private static List<TemplateSource> retrieved(Checkpoint model) {
    return model.retrieval() == null ? List.of() : model.retrieval().sources();
  }

  List<Transformer> members() {
    return members;
  }

  Transformer first() {
    return members.getFirst();
  }

  @Nullable TemplatePredictor predictor() {
    return predictor;
  }

  @Override
  public void close() {
    cleanUp.reversed().forEach(Runnable::run);
    cleanUp.clear();
  }
}
