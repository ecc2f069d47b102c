package trellis.pipeline.translate;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import trellis.parsing.Template;

/**
 * One output for a request.
 *
 * @param score what outputs are ranked by
 * @param logProbability natural, given the source and the template; null if the system has none
 * @param template what guided it, or null if nothing did
 * @param details how it came about, in named lists, if that was asked for
 * @param review why a person should check it
 */
public record Translation(
    String text,
    double score,
    @Nullable Double logProbability,
    @Nullable Template template,
    Map<String, List<Detail>> details,
    Review review) {
  /** One step on the way to an output, such as a rule of a derivation. */
  public interface Detail {
    /** For a reader; empty to be left out of text output. */
    String line();

    /** For a program: strings and numbers, in order. */
    Map<String, Object> fields();
  }

  /** An output that nothing has reviewed yet. */
  public Translation(
      String text,
      double score,
      @Nullable Double logProbability,
      @Nullable Template template,
      Map<String, List<Detail>> details) {
    this(text, score, logProbability, template, details, Review.NONE);
  }

  /** Whether a memory gave it, and no model had a part. */
  public boolean isStored() {
    Match match = Match.behind(this);
    return match != null && match.similarity() == 1 && score == 0;
  }

  public Translation withText(String other) {
    return new Translation(other, score, logProbability, template, details, review);
  }

  public Translation withDetails(Map<String, List<Detail>> others) {
    return new Translation(text, score, logProbability, template, others, review);
  }

  public Translation withReview(Review other) {
    return new Translation(text, score, logProbability, template, details, other);
  }

  /** This output, with one more reason to review it. */
  public Translation flagged(Review.Kind kind, String detail) {
    return withReview(review.with(kind, detail));
  }
}
