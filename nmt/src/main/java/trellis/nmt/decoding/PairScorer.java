package trellis.nmt.decoding;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import trellis.engine.Tape;
import trellis.engine.Tensor;
import trellis.engine.Workspace;
import trellis.nmt.data.Batch;
import trellis.nmt.data.Batcher;
import trellis.nmt.data.Capacity;
import trellis.nmt.data.Example;
import trellis.nmt.data.Examples;
import trellis.nmt.model.Transformer;

/** Scores given translations, whole and with no cache, and shows what the gate did. */
public final class PairScorer {
  private static final int BATCH_TOKENS = 2048;

  /**
   * A value for each token of a target, its end token included.
   *
   * @param betas the source's weight against the template, averaged over layers and channels; 1
   *     where there is no template
   */
  @SuppressWarnings("ArrayRecordComponent")
  public record Scored(double[] logProbabilities, double[] betas) {
    public double logProbability() {
      return Arrays.stream(logProbabilities).sum();
    }
  }

  private PairScorer() {}

  public static List<Scored> score(Transformer model, List<Example> pairs, boolean withTemplate) {
    Examples examples = Examples.of(pairs.size(), (i, _) -> pairs.get(i), 0);
    Capacity capacity = Capacity.fitting(BATCH_TOKENS, List.of(examples));
    Batcher batcher = Batcher.inOrder(examples, capacity);
    List<Scored> scored = new ArrayList<>();
    try (Workspace workspace = new Workspace(model.device());
        Batch batch = new Batch(model, capacity, false)) {
      for (List<Example> next = batcher.next(); !next.isEmpty(); next = batcher.next()) {
        double[] betas = new double[batch.load(next, 0)];
        Arrays.fill(betas, withTemplate ? 0 : 1);
        try (Tape tape = Tape.inference(workspace)) {
          Tensor states =
              model.forward(
                  tape,
                  batch.source(),
                  withTemplate ? batch.template() : null,
                  batch.target(),
                  logits -> addMeanGates(logits, betas, model.shape().decoder().layers()));
          float[] losses =
              model.device().readFloats(model.loss(0).apply(states, batch.expected(), null));
          int row = 0;
          for (Example example : next) {
            int first = row;
            double[] logProbabilities = new double[example.target().length + 1];
            Arrays.setAll(logProbabilities, i -> -losses[2 * (first + i) + 1]);
            row += logProbabilities.length;
            scored.add(new Scored(logProbabilities, Arrays.copyOfRange(betas, first, row)));
          }
        }
      }
    }
    return scored;
  }

  private static void addMeanGates(Tensor logits, double[] betas, int layers) {
    float[] values = logits.toArray();
    int width = logits.columns();
    for (int i = 0; i < betas.length * width; i++) {
      betas[i / width] += 1 / (1 + Math.exp(-values[i])) / width / layers;
    }
  }
}
