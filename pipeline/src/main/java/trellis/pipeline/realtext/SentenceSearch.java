package trellis.pipeline.realtext;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import trellis.pipeline.translate.LinkedFuture;
import trellis.pipeline.translate.Sentence;
import trellis.pipeline.translate.Translation;
import trellis.text.InputException;

/**
 * Gathers one sentence's outputs. It is first searched as freely as can be. While too few outputs
 * keep the guarantees, it is searched again in ever stricter ways, and at last they are repaired.
 */
final class SentenceSearch {
  private record Flawed(Presentation attempt, Translation result) {}

  private static final Comparator<Translation> BEST_FIRST =
      Comparator.comparingDouble(result -> -result.score());

  private final GuidedTranslator model;
  private final SourceSentence sentence;
  private final Sentence line;
  private final int wanted;
  private final List<Translation> good = new ArrayList<>();
  private final List<Flawed> flawed = new ArrayList<>();

  /** The translations that put markup back. Every attempt that carries any needs the same. */
  private List<String> phrases = List.of();

  SentenceSearch(GuidedTranslator model, SourceSentence sentence, Sentence line) {
    this.model = model;
    this.sentence = sentence;
    this.line = line;
    wanted = model.nbest(line);
  }

  /** At least one output, the best first. */
  CompletableFuture<List<Translation>> run() {
    Presentation first = sentence.first();
    return search(first)
        .thenCompose(
            found -> add(first, found) ? finished() : retry(sentence.retries(first).iterator()));
  }

  private CompletableFuture<List<Translation>> retry(Iterator<Presentation> attempts) {
    if (!attempts.hasNext()) {
      return finished();
    }
    Presentation next = attempts.next();
    try {
      return search(next).thenCompose(found -> add(next, found) ? finished() : retry(attempts));
    } catch (InputException tooLongInThisForm) {
      return retry(attempts);
    }
  }

  private CompletableFuture<List<Translation>> search(Presentation attempt) {
    Sentence request = attempt.asRequest(line, model.modelText());
    List<String> alone = phrases.isEmpty() ? attempt.sentence().phrases() : List.of();
    if (alone.isEmpty()) {
      return model.submit(request);
    }
    List<CompletableFuture<List<Translation>>> all = new ArrayList<>();
    all.add(model.submit(request));
    alone.forEach(phrase -> all.add(searchAlone(phrase)));
    return LinkedFuture.all(all)
        .thenApply(
            found -> {
              phrases = bestOfEach(found.subList(1, found.size()));
              return found.getFirst();
            });
  }

  private CompletableFuture<List<Translation>> searchAlone(String phrase) {
    return model.submit(
        Sentence.of(model.modelText().tagOf(line.source()) + phrase).withBatch(line.batch()));
  }

  private static List<String> bestOfEach(List<List<Translation>> found) {
    return found.stream().map(outputs -> outputs.getFirst().text()).toList();
  }

  /** Takes an attempt's results, and says whether another attempt is needless. */
  private boolean add(Presentation attempt, List<Translation> results) {
    List<Flawed> refused = new ArrayList<>();
    for (int i = 0; i < results.size() && good.size() < wanted; i++) {
      Translation accepted = attempt.sentence().accept(attempt, results.get(i), phrases);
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
  private void offer(Translation result) {
    if (model.samples()
        || good.isEmpty()
        || (result.score() <= good.getFirst().score()
            && good.stream().noneMatch(other -> other.text().equals(result.text())))) {
      good.add(result);
    }
  }

  /** Flawed outputs are repaired only to fill the list. */
  private CompletableFuture<List<Translation>> finished() {
    for (int i = 0; i < flawed.size() && good.size() < wanted; i++) {
      Presentation attempt = flawed.get(i).attempt();
      offer(attempt.sentence().repair(attempt, flawed.get(i).result(), phrases));
    }
    if (!model.samples()) {
      good.sort(BEST_FIRST);
    }
    if (model.samples() || !line.parts().isEmpty()) {
      return LinkedFuture.completed(good);
    }
    var omissions = new Omissions(sentence, good.getFirst());
    if (omissions.suspects().isEmpty()) {
      return LinkedFuture.completed(good);
    }
    return LinkedFuture.all(omissions.suspects().stream().map(this::searchAlone).toList())
        .thenApply(
            found -> good.stream().map(one -> omissions.flag(one, bestOfEach(found))).toList());
  }
}
