package trellis.nmt.pipeline;

import static java.util.Objects.requireNonNullElse;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import trellis.nmt.checkpoint.CorpusFacts;
import trellis.nmt.checkpoint.DraftScore;
import trellis.nmt.checkpoint.TextCodec;
import trellis.nmt.data.Example;
import trellis.nmt.data.Examples;
import trellis.nmt.model.Transformer;
import trellis.nmt.search.BeamSearch;
import trellis.nmt.search.Hypothesis;
import trellis.nmt.search.PairScorer;
import trellis.nmt.search.Request;
import trellis.nmt.search.SearchSettings;
import trellis.text.scoring.Bleu;

/**
 * A translation model's BLEU, and its mean beta, on an even sample of the validation set. It uses
 * the default search, so that the trained model does not depend on the run's.
 */
record Validation(Examples valid, TextCodec codec, CorpusFacts facts) {
  private static final int BLEU_SENTENCES = 2000;
  private static final int BETA_SENTENCES = 64;
  private static final Hypothesis NOTHING = new Hypothesis(new int[0], 0, 0);

  Map<String, Double> of(Transformer model) {
    List<Example> sample = sample(BLEU_SENTENCES);
    List<String> outputs =
        search(model, sample).stream().map(best -> codec.decode(best.ids())).toList();
    List<String> references =
        sample.stream().map(example -> codec.decode(example.target())).toList();
    Map<String, Double> figures = new LinkedHashMap<>();
    figures.put(
        "bleu",
        Bleu.suitedTo(references, codec.tokenized(), false)
            .score(outputs, List.of(references))
            .value());
    if (model.takesTemplates()) {
      figures.put(
          "beta",
          PairScorer.score(model, sample(BETA_SENTENCES), true).stream()
              .flatMapToDouble(scored -> Arrays.stream(scored.betas()))
              .average()
              .orElse(1));
    }
    return figures;
  }

  /** The rank of drafts that gives the best BLEU. {@code drafts} has each sentence's, or null. */
  DraftScore draftScore(Transformer model, IntFunction<int @Nullable []> drafts) {
    int[] places = places(BLEU_SENTENCES);
    List<Example> sample = sample(BLEU_SENTENCES);
    List<Hypothesis> found = search(model, sample);
    List<DraftScore.Line> lines = new ArrayList<>();
    for (int i = 0; i < places.length; i++) {
      Hypothesis best = found.get(i);
      lines.add(
          new DraftScore.Line(
              codec.decode(sample.get(i).target()),
              codec.decode(requireNonNullElse(drafts.apply(places[i]), best.ids())),
              codec.decode(best.ids()),
              best.score()));
    }
    List<String> references = lines.stream().map(DraftScore.Line::reference).toList();
    return DraftScore.bestFor(lines, Bleu.suitedTo(references, codec.tokenized(), false));
  }

  private List<Hypothesis> search(Transformer model, List<Example> sample) {
    try (var search =
        new BeamSearch(List.of(model), codec.vocabulary().firstLabel(), SearchSettings.DEFAULT)) {
      int[] lead = codec.targetLead();
      List<Request> requests =
          sample.stream()
              .map(
                  e ->
                      Request.of(e.source(), facts.lengthRatio())
                          .withPrefix(lead, lead.length)
                          .withTemplate(model.takesTemplates() ? e.template() : null))
              .toList();
      return search.search(requests).stream()
          .map(found -> found.isEmpty() ? NOTHING : found.getFirst())
          .toList();
    }
  }

  private List<Example> sample(int most) {
    return IntStream.of(places(most)).mapToObj(i -> valid.get(i, 0)).toList();
  }

  private int[] places(int most) {
    int count = Math.min(most, valid.size());
    return IntStream.range(0, count).map(i -> (int) ((long) i * valid.size() / count)).toArray();
  }
}
