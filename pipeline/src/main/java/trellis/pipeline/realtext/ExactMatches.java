package trellis.pipeline.realtext;

import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.IntStream;
import trellis.pipeline.corpus.Languages;
import trellis.pipeline.realtext.Stretch.Kind;
import trellis.pipeline.translate.BatchTranslator;
import trellis.pipeline.translate.Match;
import trellis.pipeline.translate.TranslationRequest;
import trellis.pipeline.translate.TranslationResult;

/**
 * Answers a line that the memory holds with its stored translation, and passes the others on. A
 * user's memory is trusted in all but the glossary's terms. A corpus may be noisy, so its
 * translation must keep every guarantee. One that is refused still serves as the template.
 */
record ExactMatches(
    BatchTranslator others, GuidedTranslator model, StoredLines memory, Treatment treatment)
    implements BatchTranslator {
  @Override
  public Languages languages() {
    return others.languages();
  }

  @Override
  public int batchSize() {
    return others.batchSize();
  }

  @Override
  public Prepared prepare(List<TranslationRequest> requests) {
    List<Optional<TranslationResult>> stored = requests.stream().map(this::answer).toList();
    Prepared rest =
        others.prepare(
            IntStream.range(0, requests.size())
                .filter(i -> stored.get(i).isEmpty())
                .mapToObj(requests::get)
                .toList());
    int copies = model.samples() ? model.nbest() : 1;
    return () -> {
      var searched = rest.search();
      return () -> {
        Iterator<List<TranslationResult>> found = searched.get().iterator();
        return stored.stream()
            .map(line -> line.map(r -> Collections.nCopies(copies, r)).orElseGet(found::next))
            .toList();
      };
    };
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
