package trellis.nmt.training;

import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import trellis.nmt.data.Examples;
import trellis.nmt.data.Seeds;
import trellis.nmt.model.Transformer;

/**
 * One model to train.
 *
 * @param phase names it in the run folder and in the metrics
 * @param alpha the share of updates on the source alone, if the model takes templates (equation 7)
 * @param initializer gives the model its first weights, unless training resumes
 * @param parent gives it the weights that are fine-tuned, if any: they stay if none validate better
 * @param evaluation more figures on the validation set, now and then. If it has one named {@code
 *     bleu}, that chooses the final model; otherwise the loss does
 */
public record TrainingJob(
    String phase,
    Examples train,
    Examples valid,
    Schedule schedule,
    double alpha,
    long seed,
    Consumer<Transformer> initializer,
    @Nullable Consumer<Transformer> parent,
    Function<Transformer, Map<String, Double>> evaluation) {
  /** Equation 7. */
  Objective objective(Transformer model, int update) {
    return model.takesTemplates() && Seeds.OBJECTIVE.at(seed, update, 0).nextDouble() < alpha
        ? Objective.TRANSLATION
        : Objective.fullest(model);
  }
}
