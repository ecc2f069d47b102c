package trellis.text;

/**
 * A part of a {@link Segment}'s text that must come through unchanged.
 *
 * @param start its first character
 * @param end the place after its last
 */
public record Span(int start, int end, Role role) {
  /** What a span is to the sentence around it. */
  public enum Role {
    /** It reads as a word, which the model places: a variable, inline code, a protected name. */
    WORD,
    /** It starts markup that moves with its words, such as bold type or a link. */
    OPEN,
    /** It ends the latest {@link #OPEN} that has not been ended. */
    CLOSE,
    /** It is no word, and has no partner: a bookmark, an image, a forced line break. */
    MARK
  }

  public Span {
    if (start < 0 || end <= start) {
      throw new IllegalArgumentException("a span cannot run from " + start + " to " + end);
    }
  }
}
