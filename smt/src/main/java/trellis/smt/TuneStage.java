package trellis.smt;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import trellis.pipeline.progress.ProgressLog;
import trellis.runs.RunFolder;
import trellis.smt.search.Decoded;
import trellis.smt.search.Feature;
import trellis.smt.search.Model;
import trellis.smt.storage.Workspace;
import trellis.smt.syntax.Forest;
import trellis.smt.tuning.Tuner;
import trellis.text.scoring.Bleu;
import trellis.text.scoring.CorpusMetric;

/** Fits a run's weights, and then its fluency pass, to the validation set. */
final class TuneStage {
  private static final String PHASE = "tune";

  /** From the strictest down to one that lets every edit through, for weights that sum to 1. */
  private static final double[] FLUENCY_MARGINS = {1, 0.5, 0.25, 0.1, 0, -0.1, -0.25, -1000};

  private final SmtSettings settings;
  private final Model model;
  private final List<List<Forest>> sentences;
  private final Bleu bleu;
  private final List<CorpusMetric.References> references;
  private final Workspace workspace;

  TuneStage(
      SmtSettings settings,
      Model model,
      List<List<Forest>> sentences,
      List<List<String>> translations,
      Bleu bleu,
      Workspace workspace) {
    this.settings = settings;
    this.model = model;
    this.sentences = sentences;
    this.bleu = bleu;
    this.workspace = workspace;
    references =
        IntStream.range(0, sentences.size())
            .mapToObj(s -> bleu.prepare(translations.stream().map(text -> text.get(s)).toList()))
            .toList();
  }

  TunedWeights tune(RunFolder run, ProgressLog progress) {
    Set<Feature> used = Set.copyOf(settings.search().features());
    var free = new ArrayList<Tuner.Free>();
    for (int k = 0; k < model.width(); k++) {
      if (used.contains(Feature.at(k))) {
        free.add(new Tuner.Free(k, Feature.at(k).nonNegative()));
      }
    }
    run.truncateMetrics(PHASE, -1);
    Tuner.Round best;
    try (ProgressLog.Task task = progress.begin("Tuning", 0, settings.tuning().rounds())) {
      best =
          new Tuner(this::under, references, bleu, free, workspace)
              .tune(
                  model.startingWeights(used),
                  settings.tuning(),
                  settings.seed(),
                  round -> {
                    record(round, run);
                    task.advanceTo(round.number());
                  });
    }
    workspace.log().accept("keeping the weights of round " + best.number());
    TunedWeights weights = TunedWeights.of(best.weights());
    return settings.search().fluency() ? withFluencyIfBetter(weights) : weights;
  }

  private void record(Tuner.Round round, RunFolder run) {
    Map<String, Double> weights = TunedWeights.of(round.weights()).weights();
    run.appendMetric(
        PHASE,
        round.number(),
        Map.of("bleu", round.value(), "pool", round.pool(), "weights", weights));
    workspace.log(
        "tuning round %d: BLEU %.2f, %,d hypotheses", round.number(), round.value(), round.pool());
  }

  private IntFunction<List<Tuner.Hypothesis>> under(double[] weights, int nbest) {
    LineDecoder decoder = decoder(TunedWeights.of(weights));
    return s ->
        decoder.search(sentences.get(s), nbest).stream()
            .map(parts -> new Tuner.Hypothesis(decoder.text(parts), decoder.features(parts)))
            .toList();
  }

  private TunedWeights withFluencyIfBetter(TunedWeights plain) {
    LineDecoder decoder = decoder(plain);
    List<List<Decoded>> found =
        workspace.map(sentences.size(), s -> decoder.search(sentences.get(s), 1).getFirst());
    TunedWeights best = plain;
    double highest = score(plain, found);
    for (double margin : FLUENCY_MARGINS) {
      double value = score(plain.withFluency(margin), found);
      if (value > highest) {
        highest = value;
        best = plain.withFluency(margin);
      }
    }
    workspace.log().accept("the fluency pass is " + (best.fluencyMargin() == null ? "off" : "on"));
    return best;
  }

  private double score(TunedWeights weights, List<List<Decoded>> found) {
    LineDecoder decoder = decoder(weights);
    List<int[]> counts =
        workspace.map(found.size(), s -> references.get(s).statistics(decoder.text(found.get(s))));
    double value = bleu.value(bleu.sum(counts.toArray(int[][]::new)));
    Double margin = weights.fluencyMargin();
    String pass = margin == null ? "no fluency pass" : "fluency margin " + margin;
    workspace.log("%s: BLEU %.2f", pass, value);
    return value;
  }

  private LineDecoder decoder(TunedWeights weights) {
    return new LineDecoder(settings, model, weights, settings.search().beam());
  }
}
