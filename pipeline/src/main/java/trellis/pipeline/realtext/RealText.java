package trellis.pipeline.realtext;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.IntStream;
import trellis.parsing.Symbol;
import trellis.parsing.Template;
import trellis.pipeline.corpus.Languages;
import trellis.pipeline.memory.Memories;
import trellis.pipeline.stretches.MarkedSpans;
import trellis.pipeline.translate.LineTranslator;
import trellis.pipeline.translate.LinkedFuture;
import trellis.pipeline.translate.Review;
import trellis.pipeline.translate.Sentence;
import trellis.pipeline.translate.Translation;
import trellis.text.InputException;
import trellis.text.Lines;
import trellis.text.Segment;

/**
 * Makes any system safe for real text. A line is cut into sentences, each of which gets a {@link
 * SentenceSearch}, and their outputs are joined.
 */
public final class RealText implements LineTranslator {
  /** Checking a sentence takes time in the square of its length, and these lines are not cut. */
  private static final int LONGEST_WHOLE_LINE = 100_000;

  private final GuidedTranslator model;
  private final Treatment treatment;

  private RealText(GuidedTranslator model, Treatment treatment) {
    this.model = model;
    this.treatment = treatment;
  }

  /** A translator that treats text as the settings say. Closing it closes the model. */
  public static LineTranslator around(GuidedTranslator model, RealTextSettings settings) {
    Memories memories = settings.memories();
    if (memories.files().isEmpty()) {
      memories = model.corpus().map(memories::withCorpus).orElse(memories);
    }
    var treatment = new Treatment(model.modelText(), model.languages(), settings);
    if (memories.isEmpty()) {
      return new RealText(model, treatment);
    }
    var stored = new StoredTranslations(memories, treatment, settings.glossary());
    return new ExactMatches(new RealText(new NearMatches(model, stored), treatment), model, stored);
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
  public CompletableFuture<List<Translation>> submit(Sentence given) {
    Sentence request = cleaned(given);
    if (request.translation() != null) {
      return model.submit(request);
    }
    Segment segment = request.segment();
    if (treatment.leavesAlone(segment)
        && (!request.parts().isEmpty() || treatment.model.fits(segment.text()))) {
      return untreated(request);
    }
    String tag = treatment.model.tagOf(segment.text());
    if (!tag.isEmpty()) {
      segment =
          SegmentBuilder.without(
              segment,
              0,
              segment.text().length()
                  - segment.text().substring(tag.length()).stripLeading().length());
    }
    PluralMessage message =
        treatment.plain || !request.parts().isEmpty() ? null : PluralMessage.of(segment, treatment);
    return message == null
        ? translate(segment, request)
        : joined(
            message.texts().stream().map(text -> translate(text, request)).toList(),
            message::join,
            request);
  }

  /** With the user's patterns marked, and without invisible characters. */
  private Sentence cleaned(Sentence given) {
    Segment segment = given.segment();
    if (!treatment.patterns.isEmpty()) {
      segment =
          new Segment(
              segment.text(),
              MarkedSpans.withMatches(segment, treatment.patterns),
              segment.context(),
              segment.terms());
    }
    return treatment.plain || given.tree() != null
        ? given.withSegment(segment)
        : given.withSegment(Invisible.strip(segment)).withPrefix(Invisible.strip(given.prefix()));
  }

  private CompletableFuture<List<Translation>> untreated(Sentence request) {
    return model.submit(request);
  }

  /** Translates one text of a request, which gives all but the text. */
  private CompletableFuture<List<Translation>> translate(Segment text, Sentence request) {
    boolean asItIs = treatment.plain || request.tree() != null || !request.prefix().isBlank();
    Accelerator accelerator = asItIs ? null : Accelerator.of(text, treatment);
    LineLayout layout = cut(accelerator == null ? text : accelerator.label(), request);
    Function<List<String>, String> join =
        accelerator == null
            ? layout::join
            : parts -> accelerator.into(layout.join(parts), treatment);
    List<SourceSentence> sentences = layout.sentences();
    if (sentences.isEmpty()) {
      // It still asks for a blank, which checks its parts and shapes a result.
      return model
          .submit(request.withSource(""))
          .thenApply(blank -> List.of(blank.getFirst().withText(join.apply(List.of()))));
    }
    List<CompletableFuture<List<Translation>>> searches = new ArrayList<>();
    for (SourceSentence sentence : sentences) {
      searches.add(
          treatment.leavesAlone(text)
              ? untreated(
                  request.withSource(
                      treatment.model.tagOf(request.source()) + sentence.text().text()))
              : new SentenceSearch(model, sentence, request).run());
    }
    return joined(searches, join, request);
  }

  private LineLayout cut(Segment text, Sentence request) {
    boolean whole = !request.parts().isEmpty();
    if (whole && text.text().length() > LONGEST_WHOLE_LINE) {
      throw new InputException(
          "a line with a template, a prefix or a tree is taken whole, so it must be under "
              + LONGEST_WHOLE_LINE
              + " characters");
    }
    String prefix = String.join(" ", Lines.words(request.prefix()));
    return new LineLayout(treatment, text, prefix, whole, request.tree() != null);
  }

  /** The best outputs for a whole, from those for each of its parts. */
  private CompletableFuture<List<Translation>> joined(
      List<CompletableFuture<List<Translation>>> parts,
      Function<List<String>, String> join,
      Sentence request) {
    return LinkedFuture.all(parts)
        .thenApply(
            found -> {
              List<Translation> wholes = new ArrayList<>();
              for (List<Translation> pick : picks(found, model.nbest(request))) {
                wholes.add(
                    combined(join.apply(pick.stream().map(Translation::text).toList()), pick));
              }
              return wholes;
            });
  }

  private List<List<Translation>> picks(List<List<Translation>> parts, int nbest) {
    if (parts.size() == 1 && nbest == 1) {
      return parts;
    }
    return model.samples()
        ? IntStream.range(0, nbest)
            .mapToObj(k -> parts.stream().map(list -> list.get(k % list.size())).toList())
            .toList()
        : Combinations.best(parts, Translation::score, nbest);
  }

  /** Scores that are per token are averaged, and others added. */
  private static Translation combined(String text, List<Translation> parts) {
    Translation first = parts.getFirst();
    if (parts.size() == 1) {
      return first.withText(text);
    }
    double score = 0;
    double logProbability = 0;
    List<Symbol> template = new ArrayList<>();
    Map<String, List<Translation.Detail>> details = new LinkedHashMap<>();
    for (Translation part : parts) {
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
    return new Translation(
        text,
        perToken ? score / parts.size() : score,
        perToken ? logProbability : null,
        first.template() == null && template.isEmpty() ? null : new Template(template),
        details,
        Review.ofAll(parts.stream().map(Translation::review).toList()));
  }

  @Override
  public void close() {
    model.close();
  }
}
