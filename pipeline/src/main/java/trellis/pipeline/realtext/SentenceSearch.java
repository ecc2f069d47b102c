package trellis.pipeline.realtext;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import trellis.pipeline.translate.LinkedFuture;
import trellis.pipeline.translate.TranslationRequest;
import trellis.pipeline.translate.TranslationResult;
import trellis.text.InputException;

/**
 * Gathers one sentence's outputs. It is first searched as freely as can be. While too few outputs
 * keep the guarantees, it is searched again in ever stricter ways, and at last they are repaired.
 */
final class SentenceSearch {
  private record Flawed(Attempt attempt, TranslationResult result) {}

  private static final Comparator<TranslationResult> BEST_FIRST =
      Comparator.comparingDouble(result -> -result.score());

  private final GuidedTranslator model;
  private final SourceSentence sentence;
  private final TranslationRequest line;
  private final int wanted;
  private final List<TranslationResult> good = new ArrayList<>();
  private final List<Flawed> flawed = new ArrayList<>();

  /** The translations that put markup back. Every attempt that carries any needs the same. */
  private List<String> phrases = List.of();

  SentenceSearch(GuidedTranslator model, SourceSentence sentence, TranslationRequest line) {
    this.model = model;
    this.sentence = sentence;
    this.line = line;
    wanted = model.nbest(line);
  }

  /** At least one output, the best first. */
  CompletableFuture<List<TranslationResult>> run() {
    Attempt first = sentence.first();
    return search(first)
        .thenCompose(
            found -> add(first, found) ? finished() : retry(sentence.retries(first).iterator()));
  }

  private CompletableFuture<List<TranslationResult>> retry(Iterator<Attempt> attempts) {
    if (!attempts.hasNext()) {
      return finished();
    }
    Attempt next = attempts.next();
    try {
      return search(next).thenCompose(found -> add(next, found) ? finished() : retry(attempts));
    } catch (InputException tooLongInThisForm) {
      return retry(attempts);
    }
  }

  private CompletableFuture<List<TranslationResult>> search(Attempt attempt) {
    TranslationRequest request = attempt.asRequest(line, model.modelText());
    List<String> alone = phrases.isEmpty() ? attempt.sentence().phrases() : List.of();
    if (alone.isEmpty()) {
      return model.submit(request);
    }
    List<CompletableFuture<List<TranslationResult>>> all = new ArrayList<>();
    all.add(model.submit(request));
    String tag = model.modelText().tagOf(line.source());
    alone.forEach(
        phrase ->
            all.add(model.submit(TranslationRequest.of(tag + phrase).withBatch(line.batch()))));
    return LinkedFuture.all(all)
        .thenApply(
            found -> {
              phrases = found.stream().skip(1).map(best -> best.getFirst().text()).toList();
              return found.getFirst();
            });
  }

  /** Takes an attempt's results, and says whether another attempt is needless. */
  private boolean add(Attempt attempt, List<TranslationResult> results) {
    List<Flawed> refused = new ArrayList<>();
    for (int i = 0; i < results.size() && good.size() < wanted; i++) {
      TranslationResult accepted = attempt.sentence().accept(attempt, results.get(i), phrases);
      if (accepted == null) {
        refused.add(new Flawed(attempt, results.get(i)));
      } else {
        offer(accepted);
      }
    }
    // What the first search under rules gets wrong is the least to repair.
    flawed.addAll(
        flawed.isEmpty() || flawed.getFirst().attempt().isRetry() ? flawed.size() : 0, refused);
    return good.size() == wanted || flawed.isEmpty();
  }

  /** The first stays first, so that asking for more outputs never changes the best. */
  private void offer(TranslationResult result) {
    if (model.samples()
        || good.isEmpty()
        || (result.score() <= good.getFirst().score()
            && good.stream().noneMatch(other -> other.text().equals(result.text())))) {
      good.add(result);
    }
  }

  /** Flawed outputs are repaired only to fill the list. */
  private CompletableFuture<List<TranslationResult>> finished() {
    for (int i = 0; i < flawed.size() && good.size() < wanted; i++) {
      Attempt attempt = flawed.get(i).attempt();
      offer(attempt.sentence().repair(attempt, flawed.get(i).result(), phrases));
    }
    if (!model.samples()) {
      good.sort(BEST_FIRST);
    }
    return LinkedFuture.completed(good);
  }
}
