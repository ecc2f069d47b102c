package trellis.nmt.training;

import java.util.List;
import java.util.Map;
import java.util.function.DoubleSupplier;
import trellis.engine.HostTensor;
import trellis.nmt.model.Transformer;

/**
 * Chooses a finished training's weights: its best checkpoint, a mean of its last, or its parent's.
 */
record Candidates(
    Transformer model, TrainingJob job, Checkpoints checkpoints, DoubleSupplier validationLoss) {
  /** Weights, and how they validate. */
  record Candidate(String name, Map<String, HostTensor> weights, double loss, double bleu) {
    Candidate orBetter(Candidate other) {
      return (other.bleu != bleu ? other.bleu > bleu : other.loss < loss) ? other : this;
    }
  }

  Candidate best(TrainingState state) {
    Candidate best =
        judge("the checkpoint of update " + state.best(), checkpoints.mean(List.of(state.best())));
    List<Integer> last =
        state.recent().reversed().stream().limit(job.schedule().averaged()).sorted().toList();
    if (last.size() > 1) {
      best =
          best.orBetter(
              judge(
                  "the mean of the last " + last.size() + " checkpoints", checkpoints.mean(last)));
    }
    if (job.parent() != null) {
      job.parent().accept(model);
      best =
          best.orBetter(judge("the one that was to be fine-tuned", model.parameters().snapshot()));
    }
    return best;
  }

  private Candidate judge(String name, Map<String, HostTensor> weights) {
    model.parameters().load(weights);
    return new Candidate(
        name,
        weights,
        validationLoss.getAsDouble(),
        job.evaluation().apply(model).getOrDefault("bleu", 0.0));
  }
}
