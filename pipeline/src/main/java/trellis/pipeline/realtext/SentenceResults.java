package trellis.pipeline.realtext;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import trellis.pipeline.translate.Review;
import trellis.pipeline.translate.TranslationRequest;
import trellis.pipeline.translate.TranslationResult;

/** One sentence's outputs, gathered over its attempts. */
final class SentenceResults {
  private record Flawed(Attempt attempt, TranslationResult result) {}

  private static final Comparator<TranslationResult> BEST_FIRST =
      Comparator.comparingDouble(result -> -result.score());

  private final SourceSentence sentence;
  private final TranslationRequest request;
  private final int wanted;
  private final boolean samples;
  private final List<TranslationResult> good = new ArrayList<>();
  private final List<Flawed> flawed = new ArrayList<>();

  SentenceResults(
      SourceSentence sentence, TranslationRequest request, int wanted, boolean samples) {
    this.sentence = sentence;
    this.request = request;
    this.wanted = wanted;
    this.samples = samples;
  }

  TranslationRequest request() {
    return request;
  }

  /** Takes one round's attempts, each with its results. */
  void add(List<Attempt> attempts, List<List<TranslationResult>> results) {
    List<TranslationResult> accepted = new ArrayList<>();
    List<Flawed> refused = new ArrayList<>();
    for (int i = 0; i < attempts.size(); i++) {
      int before = accepted.size();
      for (TranslationResult result : results.get(i)) {
        if (accepted.size() - before == wanted) {
          break;
        }
        String text = sentence.accept(attempts.get(i), result.text());
        if (text == null) {
          refused.add(new Flawed(attempts.get(i), result));
        } else {
          accepted.add(result.withText(text));
        }
      }
    }
    if (!samples) {
      accepted.sort(BEST_FIRST);
    }
    accepted.forEach(this::offer);
    // What a search under rules gets wrong is the least to repair.
    flawed.addAll(0, refused);
  }

  /** The first stays first, so that asking for more outputs never changes the best. */
  private void offer(TranslationResult result) {
    if (good.size() < wanted
        && (samples
            || good.isEmpty()
            || (result.score() <= good.getFirst().score()
                && good.stream().noneMatch(other -> other.text().equals(result.text()))))) {
      good.add(result);
    }
  }

  /** No attempts if the first was enough. */
  List<Attempt> retries() {
    return good.size() < wanted && !flawed.isEmpty() ? sentence.retries() : List.of();
  }

  /** At least one output. Flawed ones are repaired only to fill the list. */
  List<TranslationResult> finish() {
    for (int i = 0; i < flawed.size() && good.size() < wanted; i++) {
      Flawed next = flawed.get(i);
      String repaired = sentence.repair(next.attempt(), next.result().text());
      offer(next.result().withText(repaired).flagged(Review.Kind.REPAIRED, ""));
    }
    if (!samples) {
      good.sort(BEST_FIRST);
    }
    return good;
  }
}
