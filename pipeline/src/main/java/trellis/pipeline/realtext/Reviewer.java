package trellis.pipeline.realtext;

import trellis.pipeline.stretches.Stretch;
import trellis.pipeline.translate.Review;
import trellis.pipeline.translate.Translation;

/** Finds the reasons to review an output that keeps its guarantees. */
record Reviewer(SourceSentence source, Guarantee guarantee) {
  Review of(Translation result, Marked output) {
    Review review = Review.NONE;
    for (Stretch stretch : guarantee.expected) {
      if (stretch.isNumeric() && guarantee.numbers.isInDoubt(stretch, output)) {
        review = review.with(Review.Kind.NUMBER_MISSING, stretch.text());
      }
    }
    return review;
  }
}
