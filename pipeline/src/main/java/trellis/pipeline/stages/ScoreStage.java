package trellis.pipeline.stages;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import trellis.parsing.Template;
import trellis.pipeline.corpus.Census;
import trellis.pipeline.corpus.CorpusSplit;
import trellis.pipeline.corpus.InputFile;
import trellis.pipeline.corpus.TrainingCorpus;
import trellis.pipeline.progress.ProgressLog;
import trellis.pipeline.realtext.GuidedTranslator;
import trellis.pipeline.realtext.RealText;
import trellis.pipeline.realtext.RealTextSettings;
import trellis.pipeline.results.RunResults;
import trellis.pipeline.results.RunResults.GatedWord;
import trellis.pipeline.results.RunResults.Sample;
import trellis.pipeline.results.RunResults.Scores;
import trellis.pipeline.translate.LineTranslator;
import trellis.pipeline.translate.Match;
import trellis.pipeline.translate.ReviewCounts;
import trellis.pipeline.translate.Sentence;
import trellis.pipeline.translate.Translation;
import trellis.runs.Outputs;
import trellis.runs.RunFolder;
import trellis.text.Lines;
import trellis.text.Tokenizer;
import trellis.text.scoring.Bleu;
import trellis.text.scoring.Chrf;
import trellis.text.scoring.Score;

/** Translates the validation and test sets as {@code translate} would, and scores them. */
public record ScoreStage(RunFolder run, TrainingCorpus corpus, ProgressLog progress) {
  /** Raise it when the same model comes to translate differently, so that runs are scored anew. */
  private static final int VERSION = 2;

  private static final int SAMPLES = 20;

  /**
   * One way of translating the sets.
   *
   * @param name empty for the system as {@code translate} runs it
   * @param requests for each line of a set; none if this way does not apply to it
   */
  public record Variant(
      String name,
      Supplier<GuidedTranslator> open,
      Function<CorpusSplit, List<Sentence>> requests) {
    /** With nothing but each line's source. */
    public Variant(String name, Supplier<GuidedTranslator> open) {
      this(name, open, split -> split.sourcesToTranslate().stream().map(Sentence::of).toList());
    }
  }

  /** A translator that can tell how far each word of an output leant on its template. */
  public interface Gated {
    /** No words if the line is too long to be taken whole. */
    List<GatedWord> gates(String source, String template, String output);
  }

  /**
   * Scores the run, unless it has been scored so.
   *
   * @param model all that the translations depend on, beside the corpus
   * @param notes what else a reader of the scores should know
   */
  public RunResults score(List<?> model, List<Variant> variants, List<String> notes) {
    List<?> key = List.of(VERSION, model, corpus.checksums());
    if (!run.isDone(RunResults.STAGE, key)) {
      RunResults.discard(run);
      run.stage(
          RunResults.STAGE,
          key,
          InputFile.reading(
              TrainingCorpus.filesOf(corpus.heldOut()),
              outputs -> outputs.json(RunResults.NAME, translateAll(variants, notes, outputs))));
    }
    RunResults results = run.readJson(RunResults.NAME, RunResults.class);
    // Only now, so that no metric tells of scores that were never stored.
    List<Scores> own = results.scores().stream().filter(s -> s.variant().isEmpty()).toList();
    if (run.metrics().stream().filter(m -> m.phase().equals(RunResults.STAGE)).count()
        != own.size()) {
      run.truncateMetrics(RunResults.STAGE, -1);
      own.forEach(scores -> run.appendMetric(RunResults.STAGE, 0, scores));
    }
    return results;
  }

  private RunResults translateAll(List<Variant> variants, List<String> notes, Outputs outputs)
      throws IOException {
    Census census = run.readJson(Census.NAME, Census.class);
    List<Scores> scores = new ArrayList<>();
    List<Sample> samples = List.of();
    for (Variant variant : variants) {
      try (GuidedTranslator translator = variant.open().get()) {
        LineTranslator treated = RealText.around(translator, RealTextSettings.DEFAULT);
        for (CorpusSplit split : corpus.heldOut()) {
          List<Sentence> requests = variant.requests().apply(split);
          if (requests.isEmpty()) {
            continue;
          }
          String task =
              split.name() + (variant.name().isEmpty() ? "" : " (" + variant.name() + ")");
          List<Translation> found = translate(treated, task, requests);
          List<List<String>> references = split.references();
          scores.add(score(split.name(), variant.name(), found, references, census, outputs));
          if (variant.name().isEmpty()) {
            for (int i = 0; i < references.size(); i++) {
              Lines.write(
                  outputs.file(split.name() + ".ref" + (i == 0 ? "" : i + 1)), references.get(i));
            }
            samples = samples(translator, requests, references.getFirst(), found);
          }
        }
      }
    }
    List<String> order = corpus.heldOut().stream().map(CorpusSplit::name).toList();
    scores.sort(
        Comparator.comparingInt((Scores s) -> order.indexOf(s.split()))
            .thenComparing(Scores::variant));
    return new RunResults(
        scores, samples, Stream.concat(Stream.of(census.summary()), notes.stream()).toList());
  }

  private List<Translation> translate(
      LineTranslator translator, String name, List<Sentence> requests) {
    List<Translation> best = new ArrayList<>();
    try (ProgressLog.Task task = progress.begin("Translating " + name, 0, requests.size())) {
      while (best.size() < requests.size()) {
        int end = Math.min(requests.size(), best.size() + translator.batchSize());
        translator
            .translate(requests.subList(best.size(), end))
            .forEach(found -> best.add(found.getFirst()));
        task.advanceTo(end);
      }
    }
    var reviews = new ReviewCounts();
    best.forEach(result -> reviews.add(result.review()));
    reviews.summary("lines").ifPresent(summary -> progress.log(name + ": " + summary));
    return best;
  }

  private Scores score(
      String split,
      String variant,
      List<Translation> found,
      List<List<String>> references,
      Census census,
      Outputs outputs)
      throws IOException {
    List<String> texts = found.stream().map(result -> result.text().strip()).toList();
    Lines.write(outputs.file(split + (variant.isEmpty() ? "" : "." + variant) + ".hyp"), texts);
    Score bleu =
        Bleu.suitedTo(references.getFirst(), corpus.languages().tokenized(), false)
            .score(texts, references);
    double chrf = new Chrf().score(texts, references).value();
    return new Scores(
        split, variant, bleu.value(), chrf, bleu.signature(), overlap(found), census.seenIn(split));
  }

  /** Equation 9. Templates spell words with no mark of their spacing. */
  private double overlap(List<Translation> found) {
    Tokenizer tokenizer = corpus.languages().tokenizer();
    UnaryOperator<String> spelling =
        corpus.languages().tokenized() ? word -> word : tokenizer::surface;
    return Template.overlapRatio(
        found.stream()
            .map(t -> t.template() == null ? new Template(List.of()) : t.template())
            .toList(),
        found.stream()
            .map(t -> tokenizer.tokenize(t.text()).stream().map(spelling).toList())
            .toList());
  }

  private List<Sample> samples(
      LineTranslator translator,
      List<Sentence> requests,
      List<String> references,
      List<Translation> found) {
    List<Sample> samples = new ArrayList<>();
    for (int i = 0; i < requests.size() && samples.size() < SAMPLES; i++) {
      String source = requests.get(i).source();
      Translation output = found.get(i);
      if (!Lines.isBlank(source)) {
        String template = output.template() == null ? "" : output.template().toString();
        List<GatedWord> words =
            !template.isEmpty() && translator instanceof Gated gated
                ? gated.gates(source, template, output.text())
                : List.of();
        samples.add(
            new Sample(
                source,
                template,
                output.text(),
                references.get(i),
                overlap(List.of(output)),
                words,
                Match.behind(output)));
      }
    }
    return samples;
  }
}
