package trellis.pipeline.realtext;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import trellis.pipeline.corpus.Languages;
import trellis.pipeline.memory.MatchCheck;
import trellis.pipeline.translate.LinkedFuture;
import trellis.pipeline.translate.Match;
import trellis.pipeline.translate.Sentence;
import trellis.pipeline.translate.Translation;
import trellis.text.Lines;

/**
 * A model with a memory. A sentence that the memory holds needs no search. Any other goes to the
 * model with its nearest match, and again without it if the model only repeats the match.
 */
record NearMatches(GuidedTranslator model, StoredTranslations stored) implements GuidedTranslator {
  @Override
  public CompletableFuture<List<Translation>> submit(Sentence request) {
    if (Lines.isBlank(request.source())) {
      return model.submit(request);
    }
    // A retry means that the stored translation has been refused.
    Optional<Translation> exact =
        request.guidance().isRetry() ? Optional.empty() : stored.find(request);
    if (exact.isPresent()) {
      return LinkedFuture.completed(List.of(exact.get()));
    }
    Match match =
        stored.memories().nearest(request.source(), request.segment().context()).orElse(null);
    if (match == null) {
      return model.submit(request);
    }
    var check = new MatchCheck(request.source(), match);
    boolean isFree = request.parts().isEmpty() && !model.samples();
    return model
        .submit(request.withGuidance(request.guidance().withMatch(match)))
        .thenCompose(
            found ->
                isFree && check.repeatsTheMatch(found.getFirst().text())
                    ? model.submit(request)
                    : LinkedFuture.completed(found))
        .thenApply(found -> found.stream().map(one -> check.flag(showing(match, one))).toList());
  }

  private static Translation showing(Match match, Translation result) {
    var details = new LinkedHashMap<>(result.details());
    details.putFirst(Match.DETAILS, List.of(match));
    return result.withDetails(details);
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
  public ModelText modelText() {
    return model.modelText();
  }

  @Override
  public int nbest() {
    return model.nbest();
  }

  @Override
  public boolean samples() {
    return model.samples();
  }

  @Override
  public void close() {
    model.close();
  }
}
