package trellis.text;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Text to translate, with what its file's format knows about it.
 *
 * <p>A translation holds the text of each span once and unchanged, and each pair of spans inside
 * the same pairs as before. Spans with equal text may change places, so give a text of its own to
 * each that must be told apart. Fields that no span marks, such as {@code %s}, are still found.
 *
 * @param protectedSpans in order, and not overlapping
 * @param context what tells equal sources apart in a memory, such as PO's {@code msgctxt}
 * @param terms translations that hold for this text alone, and win over the glossary's
 */
public record Segment(
    String text, List<Span> protectedSpans, @Nullable String context, Map<String, String> terms) {
  public Segment {
    protectedSpans = List.copyOf(protectedSpans);
    terms = Map.copyOf(terms);
    int end = 0;
    for (Span span : protectedSpans) {
      if (span.start() < end || span.end() > text.length()) {
        throw new IllegalArgumentException(span + " overlaps another, or lies outside its text");
      }
      end = span.end();
    }
  }

  public Segment(String text, List<Span> protectedSpans, @Nullable String context) {
    this(text, protectedSpans, context, Map.of());
  }

  public static Segment of(String text) {
    return new Segment(text, List.of(), null);
  }

  /** Another text with the same context and terms. It has no spans, unless it is the same text. */
  public Segment withText(String other) {
    return other.equals(text) ? this : new Segment(other, List.of(), context, terms);
  }

  public Segment withContext(@Nullable String other) {
    return new Segment(text, protectedSpans, other, terms);
  }

  public Segment withTerms(Map<String, String> other) {
    return new Segment(text, protectedSpans, context, other);
  }
}
