package trellis.pipeline.realtext;

import static java.util.stream.Collectors.joining;

import java.util.List;
import trellis.pipeline.stretches.Stretch;
import trellis.pipeline.translate.Review;
import trellis.pipeline.translate.Translation;

/** Finds the reasons to review an output that keeps its guarantees. */
record Reviewer(SourceSentence source, Guarantee guarantee) {
  /** The {@link #surprise} at which doubt is one half, and confidence counts as low. */
  private static final double LOW_CONFIDENCE = 0.1;

  /** Above 1, since one wrong word spoils more of a short text than of a long one. */
  private static final double LENGTH_POWER = 1.25;

  /** A name or a label may rightly stay as it is, but seldom so many words in small letters. */
  private static final int MOST_COPIED = 3;

  Review of(Translation result, Marked output) {
    Review review = Review.NONE;
    for (Stretch stretch : guarantee.expected) {
      if (stretch.isNumeric() && guarantee.numbers.isInDoubt(stretch, output)) {
        review = review.with(Review.Kind.NUMBER_MISSING, stretch.text());
      }
    }
    return result.isStored() || source.treatment().plain
        ? review
        : review.and(ofWords(output)).and(ofConfidence(result));
  }

  /** Marks what came through as it was, because the model had no translation. */
  private Review ofWords(Marked output) {
    ModelText model = source.treatment().model;
    List<String> words = Capitals.words(guarantee.source.text());
    if (words.stream().filter(word -> Character.isLowerCase(word.codePointAt(0))).count()
            > MOST_COPIED
        && words.equals(Capitals.words(output.text()))) {
      return Review.NONE.with(Review.Kind.WORD_UNTRANSLATED, Review.WHOLE_SENTENCE);
    }
    String unknown =
        words.stream()
            .distinct()
            .filter(word -> !model.knows(word))
            .filter(word -> Capitals.words(output.text()).contains(word))
            .collect(joining(", "));
    return unknown.isEmpty()
        ? Review.NONE
        : Review.NONE.with(Review.Kind.WORD_UNTRANSLATED, unknown);
  }

  private static Review ofConfidence(Translation result) {
    double surprise = surprise(result);
    var review = new Review(List.of(), surprise / (surprise + LOW_CONFIDENCE));
    return surprise > LOW_CONFIDENCE ? review.with(Review.Kind.LOW_CONFIDENCE, "") : review;
  }

  /** Nats for the length in letters, which unlike pieces are the same for every vocabulary. */
  private static double surprise(Translation result) {
    Double logProbability = result.logProbability();
    return logProbability == null
        ? 0
        : Math.max(0, -logProbability)
            / Math.pow(1 + Omissions.letters(result.text()), LENGTH_POWER);
  }
}
