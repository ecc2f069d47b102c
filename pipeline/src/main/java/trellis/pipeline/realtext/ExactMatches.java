package trellis.pipeline.realtext;

import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import trellis.pipeline.corpus.Languages;
import trellis.pipeline.stretches.Stretch;
import trellis.pipeline.stretches.Stretch.Kind;
import trellis.pipeline.translate.LineTranslator;
import trellis.pipeline.translate.LinkedFuture;
import trellis.pipeline.translate.Match;
import trellis.pipeline.translate.TranslationRequest;
import trellis.pipeline.translate.TranslationResult;

/**
 * Answers a line that the memory holds with its stored translation, and passes the others on. A
 * user's memory is trusted in all but the glossary's terms. A corpus may be noisy, so its
 * translation must keep every guarantee. One that is refused still serves as the template.
 */
record ExactMatches(
    LineTranslator others, GuidedTranslator model, StoredLines memory, Treatment treatment)
    implements LineTranslator {
  @Override
  public Languages languages() {
    return others.languages();
  }

  @Override
  public int batchSize() {
    return others.batchSize();
  }

  @Override
  public CompletableFuture<List<TranslationResult>> submit(TranslationRequest request) {
    int copies = model.samples() ? model.nbest(request) : 1;
    return answer(request)
        .map(stored -> LinkedFuture.completed(Collections.nCopies(copies, stored)))
        .orElseGet(() -> others.submit(request));
  }

  private Optional<TranslationResult> answer(TranslationRequest request) {
    if (!request.parts().isEmpty()) {
      return Optional.empty();
    }
    String line = request.source();
    return memory
        .exact(treatment.plain ? line : Invisible.strip(line))
        .or(() -> memory.exact(line))
        .filter(this::isFit)
        .map(match -> match.asResult().withText(spacedLike(line, match.target())));
  }

  private String spacedLike(String line, String text) {
    return treatment.plain
        ? text
        : line.substring(0, line.length() - line.stripLeading().length())
            + text
            + line.substring(line.stripTrailing().length());
  }

  private boolean isFit(Match match) {
    Marked source = treatment.readSource(match.source());
    List<Stretch> stretches = source.stretches();
    if (memory.trusted()) {
      String target = match.target().toLowerCase(Locale.ROOT);
      return stretches.stream()
          .filter(stretch -> stretch.kind() == Kind.TERM)
          .allMatch(term -> target.contains(term.output().toLowerCase(Locale.ROOT)));
    }
    var guarantee =
        new Guarantee(
            treatment, Guarantee.Context.of(match.source(), stretches), source, stretches);
    return guarantee.holds(guarantee.read(match.target()));
  }

  @Override
  public void close() {
    others.close();
  }
}
