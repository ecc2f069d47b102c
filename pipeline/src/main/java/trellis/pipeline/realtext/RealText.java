package trellis.pipeline.realtext;

import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import trellis.parsing.Symbol;
import trellis.parsing.Template;
import trellis.pipeline.corpus.Languages;
import trellis.pipeline.translate.BatchTranslator;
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
public final class RealText implements BatchTranslator {
  /** Checking a sentence takes time in the square of its length, and these lines are not cut. */
  private static final int LONGEST_WHOLE_LINE = 100_000;

  /**
   * A request, cut up.
   *
   * @param firsts each sentence's first attempt
   */
  private record Line(TranslationRequest request, LineLayout layout, List<Attempt> firsts) {
    /**
     * A line with no sentence still asks for a blank, which checks its parts and shapes a result.
     */
    List<TranslationRequest> requests(ModelText model) {
      if (request.translation() != null) {
        return List.of(request);
      }
      return firsts.isEmpty()
          ? List.of(request.withSource(""))
          : firsts.stream().map(first -> first.asRequest(request, model)).toList();
    }
  }

  private final GuidedTranslator model;
  private final Treatment treatment;

  private RealText(GuidedTranslator model, Treatment treatment) {
    this.model = model;
    this.treatment = treatment;
  }

  /** A translator that treats text as the settings say. Closing it closes the model. */
  public static BatchTranslator around(GuidedTranslator model, RealTextSettings settings) {
    Languages languages = model.languages();
    boolean plain = Objects.requireNonNullElse(settings.plain(), languages.tokenized());
    boolean untreated = plain && settings.glossary().isEmpty();
    StoredLines memory = model.storedLines().orElse(null);
    if (untreated && memory == null) {
      return model;
    }
    var treatment =
        new Treatment(
            model.modelText(), languages.source(), languages.target(), plain, settings.glossary());
    BatchTranslator treated = untreated ? model : new RealText(model, treatment);
    return memory == null ? treated : new ExactMatches(treated, model, memory, treatment);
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
  public Prepared prepare(List<TranslationRequest> requests) {
    List<Line> lines = requests.parallelStream().map(this::cut).toList();
    Prepared first =
        model.prepare(
            lines.stream().flatMap(line -> line.requests(treatment.model).stream()).toList());
    return () -> {
      var found = first.search();
      return () -> complete(lines, found.get().iterator());
    };
  }

  private Line cut(TranslationRequest given) {
    TranslationRequest request = given;
    if (!treatment.plain && given.tree() == null) {
      request =
          given
              .withSource(Invisible.strip(given.source()))
              .withPrefix(Invisible.strip(given.prefix()));
    }
    if (request.translation() != null) {
      return new Line(request, new LineLayout(treatment, "", "", false, false), List.of());
    }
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
    var layout = new LineLayout(treatment, text, prefix, whole, request.tree() != null);
    return new Line(
        request, layout, layout.sentences().stream().map(SourceSentence::first).toList());
  }

  private List<List<TranslationResult>> complete(
      List<Line> lines, Iterator<List<TranslationResult>> found) {
    List<List<List<TranslationResult>>> firsts =
        lines.stream().map(line -> take(found, Math.max(1, line.firsts().size()))).toList();
    List<List<SentenceResults>> candidates =
        IntStream.range(0, lines.size())
            .parallel()
            .mapToObj(i -> check(lines.get(i), firsts.get(i)))
            .toList();
    retry(candidates.stream().flatMap(List::stream).toList());
    return IntStream.range(0, lines.size())
        .parallel()
        .mapToObj(i -> assemble(lines.get(i), candidates.get(i), firsts.get(i).getFirst()))
        .toList();
  }

  private static <T> List<T> take(Iterator<T> items, int count) {
    List<T> taken = new ArrayList<>();
    while (taken.size() < count) {
      taken.add(items.next());
    }
    return taken;
  }

  private List<SentenceResults> check(Line line, List<List<TranslationResult>> results) {
    List<SentenceResults> all = new ArrayList<>();
    for (SourceSentence sentence : line.layout().sentences()) {
      var candidates =
          new SentenceResults(sentence, line.request(), model.nbest(), model.samples());
      Attempt first = line.firsts().get(all.size());
      candidates.add(
          List.of(first),
          List.of(
              withStored(
                  first.asRequest(line.request(), treatment.model), results.get(all.size()))));
      all.add(candidates);
    }
    return all;
  }

  /** A sentence of a longer line may be in the memory too. Its translation is checked like any. */
  private List<TranslationResult> withStored(
      TranslationRequest sentence, List<TranslationResult> found) {
    return model
        .storedLines()
        .filter(_ -> sentence.parts().isEmpty() && !model.samples())
        .flatMap(memory -> memory.exact(sentence.source()))
        .map(match -> Stream.concat(Stream.of(match.asResult()), found.stream()).toList())
        .orElse(found);
  }

  private void retry(List<SentenceResults> sentences) {
    Map<SentenceResults, List<Attempt>> retries = new LinkedHashMap<>();
    List<TranslationRequest> requests = new ArrayList<>();
    for (SentenceResults sentence : sentences) {
      for (Attempt attempt : sentence.retries()) {
        retries.computeIfAbsent(sentence, _ -> new ArrayList<>()).add(attempt);
        requests.add(attempt.asRequest(sentence.request(), treatment.model));
      }
    }
    if (!requests.isEmpty()) {
      Iterator<List<TranslationResult>> found = model.translate(requests).iterator();
      retries.forEach((sentence, attempts) -> sentence.add(attempts, take(found, attempts.size())));
    }
  }

  private List<TranslationResult> assemble(
      Line line, List<SentenceResults> sentences, List<TranslationResult> first) {
    if (line.request().translation() != null) {
      return first;
    }
    if (sentences.isEmpty()) {
      return List.of(first.getFirst().withText(line.layout().join(List.of())));
    }
    List<List<TranslationResult>> lists = sentences.stream().map(SentenceResults::finish).toList();
    List<List<TranslationResult>> picks =
        model.samples()
            ? IntStream.range(0, model.nbest())
                .mapToObj(k -> lists.stream().map(list -> list.get(k % list.size())).toList())
                .toList()
            : Combinations.best(lists, TranslationResult::score, model.nbest());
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
