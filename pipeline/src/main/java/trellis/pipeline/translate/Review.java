package trellis.pipeline.translate;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/**
 * Why, and how urgently, a person should check a translation.
 *
 * @param reasons none if nothing was noticed
 * @param doubt the system's own, from 0 to 1, which also ranks outputs that have no reason
 */
public record Review(List<Reason> reasons, double doubt) {
  public static final Review NONE = new Review(List.of(), 0);

  /** The detail of a reason that is about all of a sentence. */
  public static final String WHOLE_SENTENCE = "the whole sentence";

  /** The kinds of reason. */
  public enum Kind {
    REPAIRED("repaired", "repaired", 0.5),
    NUMBER_MISSING("number_missing", "a number is missing", 0.5),
    TERM_MISSING("term_missing", "a term is missing", 0.5),
    MATCH_DIFFERENCE("match_difference", "a match's difference is not translated", 0.6),
    RIVAL_MATCHES("rival_matches", "the memory has rival translations", 0.3),
    WORD_UNTRANSLATED("word_untranslated", "a source word is not translated", 0.3),
    LOW_CONFIDENCE("low_confidence", "low confidence", 0);

    private final String key;
    private final String description;
    private final double weight;

    Kind(String key, String description, double weight) {
      this.key = key;
      this.description = description;
      this.weight = weight;
    }

    /** Its name for programs. */
    public String key() {
      return key;
    }

    /** Its name for people. */
    public String description() {
      return description;
    }
  }

  /**
   * One thing that was noticed.
   *
   * @param detail the number, term or words that it is about; may be empty
   */
  public record Reason(Kind kind, String detail) {
    /** For a translator's comment. It holds the user's text, so escape it as the format needs. */
    public String message() {
      return detail.isEmpty() ? kind.description() : kind.description() + ": " + detail;
    }
  }

  public Review {
    reasons = List.copyOf(reasons);
  }

  public boolean has(Kind kind) {
    return reasons.stream().anyMatch(reason -> reason.kind() == kind);
  }

  public Review with(Kind kind, String detail) {
    return and(new Review(List.of(new Reason(kind, detail)), 0));
  }

  /** The review of a text that has both parts: all their reasons, and the greater doubt. */
  public Review and(Review other) {
    return ofAll(List.of(this, other));
  }

  /** The same, for any number of parts. */
  public static Review ofAll(List<Review> parts) {
    Set<Reason> reasons = new LinkedHashSet<>();
    double doubt = 0;
    for (Review part : parts) {
      reasons.addAll(part.reasons);
      doubt = Math.max(doubt, part.doubt);
    }
    return new Review(List.copyOf(reasons), doubt);
  }

  /** From 0 to 1. Review the outputs with the highest first. */
  public double priority() {
    double sound = 1 - doubt;
    for (Kind kind : Kind.values()) {
      sound *= has(kind) ? 1 - kind.weight : 1;
    }
    return 1 - sound;
  }
}
