package trellis.bench.attention;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import trellis.bench.attention.Quality.Score;
import trellis.bench.checks.Rig;
import trellis.bench.checks.Transfers;
import trellis.kernels.Attention;
import trellis.kernels.DataType;
import trellis.kernels.Matrix;
import trellis.nmt.checkpoint.Models;
import trellis.nmt.checkpoint.Weights;
import trellis.nmt.decoding.Perplexity;
import trellis.nmt.model.AttentionSites;
import trellis.nmt.model.Transformer;
import trellis.nmt.shape.AttentionShape;

/**
 * Scores one text with a language model's own attention, and then with others in its place.
 *
 * @param lead as {@link Perplexity#of} takes it, and so are {@code text} and {@code context}
 */
@SuppressWarnings("ArrayRecordComponent")
public record Experiment(
    Rig rig, Models models, Weights weights, int[] lead, int[] text, int context) {
  private static final String OWN = "the model's own";

  /**
   * Checks some entries at the length and with the mask that they will meet.
   *
   * @throws trellis.text.InputException if one fails
   */
  public void check(List<Entry> entries) {
    int longest =
        Math.clamp(Math.min(context, lead.length + text.length), 1, models.shape().maxPositions());
    new Lab(rig).require(entries, Coverage.forScoring(models.shape(), longest));
  }

  /** Checks every entry before it scores any. */
  public Quality run(List<Entry> entries) {
    check(entries);
    List<Score> scores = new ArrayList<>();
    try (Transformer model = models.load(weights, /* templates= */ false)) {
      scores.add(score(OWN, model));
    }
    var slot = new Slot(rig.device().attention());
    try (Transformer model =
            models.load(weights, /* templates= */ false, AttentionSites.all(slot));
        Transfers transfers = new Transfers(rig.device())) {
      for (Entry entry : entries) {
        slot.current = prepare(entry, transfers);
        scores.add(score(entry.label(), model));
      }
    }
    return new Quality(rig.device().name(), rig.isSimulated(), scores);
  }

  /** The model has learned none of the hooks' parameters, so they stay at 0, where they start. */
  private Attention prepare(Entry entry, Transfers transfers) {
    AttentionShape shape = models.shape().decoder().attention();
    Attention variant = entry.variant().on(rig.device(), shape.headSize(), entry.settings());
    int count = variant.needs().parameters();
    if (count == 0) {
      return variant;
    }
    Matrix zeros = transfers.put(DataType.F32, new double[shape.heads()][count]);
    return new Amended(
        variant,
        given -> new Attention.Extras(zeros, null, 0).withBias(given.bias()),
        scoring -> scoring);
  }

  private Score score(String name, Transformer model) {
    if (!rig.isSimulated()) {
      // A whole window and the last one meet every kernel that is compiled or tuned on first use.
      int window = Math.max(1, context - lead.length);
      int warmUp = Math.min(text.length, window + text.length % window);
      Perplexity.of(model, lead, Arrays.copyOf(text, warmUp), context);
    }
    long start = System.nanoTime();
    Perplexity found = Perplexity.of(model, lead, text, context);
    return new Score(name, found, (System.nanoTime() - start) / 1e9);
  }

  /** Lets one loaded model take each attention in turn. */
  private static final class Slot implements Attention {
    private Attention current;

    Slot(Attention first) {
      current = first;
    }

    @Override
    public void run(Pass pass) {
      current.run(pass);
    }
  }
}
