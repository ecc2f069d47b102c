package trellis.pipeline.realtext;

import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import trellis.pipeline.corpus.Languages;
import trellis.pipeline.memory.MatchCheck;
import trellis.pipeline.translate.LineTranslator;
import trellis.pipeline.translate.LinkedFuture;
import trellis.pipeline.translate.Match;
import trellis.pipeline.translate.Review;
import trellis.pipeline.translate.Sentence;
import trellis.pipeline.translate.Translation;

/**
 * Answers a whole line that a memory holds with its stored translation, and passes the others on.
 * No other line may come back as a stored translation without a mark.
 */
record ExactMatches(LineTranslator others, GuidedTranslator model, StoredTranslations stored)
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
  public CompletableFuture<List<Translation>> submit(Sentence request) {
    int copies = model.samples() ? model.nbest(request) : 1;
    return stored
        .find(request)
        .map(result -> LinkedFuture.completed(Collections.nCopies(copies, result)))
        .orElseGet(() -> others.submit(request).thenApply(found -> checked(request, found)));
  }

  /** {@link NearMatches} sees stand-ins, so putting the real text back can still give a match's. */
  private static List<Translation> checked(Sentence request, List<Translation> found) {
    String line = Invisible.strip(request.source());
    return found.stream().map(result -> checked(line, result)).toList();
  }

  private static Translation checked(String line, Translation result) {
    List<Match> matches = Match.allBehind(result);
    if (result.review().has(Review.Kind.MATCH_DIFFERENCE) || matches.size() != 1) {
      return result;
    }
    return new MatchCheck(line, matches.getFirst()).flag(result);
  }

  @Override
  public void close() {
    others.close();
  }
}
