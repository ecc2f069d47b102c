package trellis.pipeline.realtext;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import trellis.parsing.Symbol;
import trellis.parsing.Template;
import trellis.pipeline.corpus.Languages;
import trellis.pipeline.memory.Memories;
import trellis.pipeline.translate.LineTranslator;
import trellis.pipeline.translate.LinkedFuture;
import trellis.pipeline.translate.Review;
import trellis.pipeline.translate.TranslationRequest;
import trellis.pipeline.translate.TranslationResult;
import trellis.text.InputException;
import trellis.text.Lines;

/**
 * Makes any system safe for real text. Each sentence is first searched as freely as can be, and its
 * outputs are checked. One with too few good outputs is searched again, with stand-ins and under
 * rules, and what is still wrong then is repaired.
 */
public final class RealText implements LineTranslator {
  /** Checking a sentence takes time in the square of its length, and these lines are not cut. */
  private static final int LONGEST_WHOLE_LINE = 100_000;

  /** A request, cut up. */
  private record Line(TranslationRequest request, LineLayout layout) {}

  private final GuidedTranslator model;
  private final Treatment treatment;

  private RealText(GuidedTranslator model, Treatment treatment) {
    this.model = model;
    this.treatment = treatment;
  }

  /** A translator that treats text as the settings say. Closing it closes the model. */
  public static LineTranslator around(GuidedTranslator model, RealTextSettings settings) {
    Languages languages = model.languages();
    boolean plain = Objects.requireNonNullElse(settings.plain(), languages.tokenized());
    boolean untreated = plain && settings.glossary().isEmpty();
    Memories memories = settings.memories();
    if (memories.files().isEmpty()) {
      memories = model.corpus().map(memories::withCorpus).orElse(memories);
    }
    var treatment =
        new Treatment(
            model.modelText(), languages.source(), languages.target(), plain, settings.glossary());
    if (memories.isEmpty()) {
      return untreated ? model : new RealText(model, treatment);
    }
    var stored = new StoredTranslations(memories, treatment, settings.glossary());
    var matched = new NearMatches(model, stored);
    return new ExactMatches(untreated ? matched : new RealText(matched, treatment), model, stored);
  }

  @Override
  public Languages languages() {
    return model.languages();
  }

  @Override
  public int batchSize() {
    return model.batchSize();
  }

  @Override
  public CompletableFuture<List<TranslationResult>> submit(TranslationRequest given) {
    TranslationRequest request = cleaned(given);
    if (request.translation() != null) {
      return model.submit(request);
    }
    var line = new Line(request, cut(request));
    List<SourceSentence> sentences = line.layout().sentences();
    if (sentences.isEmpty()) {
      // It still asks for a blank, which checks its parts and shapes a result.
      return model
          .submit(request.withSource(""))
          .thenApply(blank -> List.of(blank.getFirst().withText(line.layout().join(List.of()))));
    }
    return LinkedFuture.all(
            sentences.stream().map(sentence -> translate(sentence, request)).toList())
        .thenApply(found -> assemble(line, found));
  }

  private TranslationRequest cleaned(TranslationRequest given) {
    return treatment.plain || given.tree() != null
        ? given
        : given
            .withSource(Invisible.strip(given.source()))
            .withPrefix(Invisible.strip(given.prefix()));
  }

  private LineLayout cut(TranslationRequest request) {
    boolean whole = !request.parts().isEmpty();
    if (whole && request.source().length() > LONGEST_WHOLE_LINE) {
      throw new InputException(
          "a line with a template, a prefix or a tree is taken whole, so it must be under "
              + LONGEST_WHOLE_LINE
              + " characters");
    }
    String prefix = String.join(" ", Lines.words(request.prefix()));
    String tag = treatment.model.tagOf(request.source());
    String text =
        tag.isEmpty() ? request.source() : request.source().substring(tag.length()).stripLeading();
    return new LineLayout(treatment, text, prefix, whole, request.tree() != null);
  }

  /** A sentence's outputs, from a free search and then, if too few were good, from retries. */
  private CompletableFuture<List<TranslationResult>> translate(
      SourceSentence sentence, TranslationRequest line) {
    var results = new SentenceResults(sentence, line, model.nbest(line), model.samples());
    Attempt first = sentence.first();
    TranslationRequest free = first.asRequest(line, treatment.model);
    return model
        .submit(free)
        .thenCompose(
            found -> {
              results.add(List.of(first), List.of(found));
              return retry(results);
            });
  }

  private CompletableFuture<List<TranslationResult>> retry(SentenceResults results) {
    List<Attempt> attempts = results.retries();
    if (attempts.isEmpty()) {
      return LinkedFuture.completed(results.finish());
    }
    return LinkedFuture.all(
            attempts.stream()
                .map(attempt -> model.submit(attempt.asRequest(results.request(), treatment.model)))
                .toList())
        .thenApply(
            found -> {
              results.add(attempts, found);
              return results.finish();
            });
  }

  private List<TranslationResult> assemble(Line line, List<List<TranslationResult>> sentences) {
    int nbest = model.nbest(line.request());
    List<List<TranslationResult>> picks =
        model.samples()
            ? IntStream.range(0, nbest)
                .mapToObj(k -> sentences.stream().map(list -> list.get(k % list.size())).toList())
                .toList()
            : Combinations.best(sentences, TranslationResult::score, nbest);
    return picks.stream().map(pick -> join(line.layout(), pick)).toList();
  }

  /** Scores that are per token are averaged, and others added. */
  private static TranslationResult join(LineLayout layout, List<TranslationResult> parts) {
    String text = layout.join(parts.stream().map(TranslationResult::text).toList());
    TranslationResult first = parts.getFirst();
    if (parts.size() == 1) {
      return first.withText(text);
    }
    double score = 0;
    double logProbability = 0;
    List<Symbol> template = new ArrayList<>();
    Map<String, List<TranslationResult.Detail>> details = new LinkedHashMap<>();
    for (TranslationResult part : parts) {
      score += part.score();
      logProbability += Objects.requireNonNullElse(part.logProbability(), 0.0);
      if (part.template() != null) {
        template.addAll(part.template().symbols());
      }
      part.details()
          .forEach(
              (name, steps) -> details.computeIfAbsent(name, _ -> new ArrayList<>()).addAll(steps));
    }
    boolean perToken = first.logProbability() != null;
    return new TranslationResult(
        text,
        perToken ? score / parts.size() : score,
        perToken ? logProbability : null,
        first.template() == null && template.isEmpty() ? null : new Template(template),
        details,
        parts.stream().map(TranslationResult::review).reduce(Review.NONE, Review::and));
  }

  @Override
  public void close() {
    model.close();
  }
}
