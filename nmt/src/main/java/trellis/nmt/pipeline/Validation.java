package trellis.nmt.pipeline;

import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import trellis.nmt.checkpoint.CorpusFacts;
import trellis.nmt.checkpoint.TextCodec;
import trellis.nmt.data.Example;
import trellis.nmt.data.Examples;
import trellis.nmt.decoding.DecoderOnly;
import trellis.nmt.decoding.EncoderDecoder;
import trellis.nmt.decoding.PairScorer;
import trellis.nmt.model.Transformer;
import trellis.nmt.retrieval.Ranking;
import trellis.nmt.retrieval.RankingTuner;
import trellis.nmt.retrieval.TemplateWriter;
import trellis.nmt.search.BeamSearch;
import trellis.nmt.search.Hypothesis;
import trellis.nmt.search.OutputTokens;
import trellis.nmt.search.Request;
import trellis.nmt.search.SearchSettings;
import trellis.nmt.shape.ModelShape;
import trellis.text.scoring.Bleu;

/**
 * A translation model's BLEU, and its mean beta, on an even sample of the validation set. It uses
 * the default search, so that the trained model does not depend on the run's.
 */
record Validation(Examples valid, TextCodec codec, CorpusFacts facts) {
  private static final int BLEU_SENTENCES = 2000;
  private static final int PROMPTED_SENTENCES = 200;
  private static final int BETA_SENTENCES = 64;
  private static final SearchSettings WHOLE_BEAM =
      new SearchSettings(
          SearchSettings.DEFAULT.beam(),
          SearchSettings.DEFAULT.beam(),
          SearchSettings.DEFAULT.lengthPenalty());

  Map<String, Double> of(Transformer model) {
    boolean prompted = model.shape().isLanguageModel();
    List<Example> sample = sample(prompted ? PROMPTED_SENTENCES : BLEU_SENTENCES);
    List<String> outputs =
        (prompted ? continuations(model, sample) : search(model, sample))
            .stream()
                .map(found -> found.isEmpty() ? "" : codec.decode(found.getFirst().ids()))
                .toList();
    List<String> references = references(sample);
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

  /** The ranking of a model's outputs that gives the best BLEU. */
  Ranking ranking(Transformer model, TemplateWriter writer) {
    List<Example> sample = sample(BLEU_SENTENCES);
    List<String> references = references(sample);
    List<List<Hypothesis>> found = search(model, sample);
    var tuner =
        new RankingTuner(Bleu.suitedTo(references, codec.tokenized(), false), codec::decode);
    for (int i = 0; i < sample.size(); i++) {
      tuner.add(found.get(i), writer.evidenceIn(sample.get(i).template()), references.get(i));
    }
    return tuner.best();
  }

  private List<String> references(List<Example> sample) {
    return sample.stream().map(example -> codec.decode(example.target())).toList();
  }

  private List<List<Hypothesis>> search(Transformer model, List<Example> sample) {
    try (var search =
        new BeamSearch(EncoderDecoder.of(model, codec.vocabulary().firstLabel()), WHOLE_BEAM)) {
      int[] lead = codec.targetLead();
      List<Request> requests =
          sample.stream()
              .map(
                  e ->
                      Request.of(e.source(), facts.lengthRatio())
                          .withPrefix(lead, lead.length)
                          .withTemplate(model.takesTemplates() ? e.template() : null))
              .toList();
      return search.search(requests);
    }
  }

  /**
   * A language model is large, so it is searched greedily, and for no more than twice the
   * reference.
   */
  private List<List<Hypothesis>> continuations(Transformer model, List<Example> sample) {
    ModelShape shape = model.shape();
    var decoder =
        new DecoderOnly(List.of(model), OutputTokens.of(model.embedding().symbols(), shape.ids()));
    try (var search = new BeamSearch(decoder, new SearchSettings(1, 1, 1))) {
      return search.search(
          sample.stream()
              .map(
                  e ->
                      Request.ofPrompt(
                          e.source(), 2 * e.target().length + 10, shape.maxPositions()))
              .toList());
    }
  }

  private List<Example> sample(int most) {
    int count = Math.min(most, valid.size());
    return IntStream.range(0, count)
        .mapToObj(i -> valid.get((int) ((long) i * valid.size() / count), 0))
        .toList();
  }
}
