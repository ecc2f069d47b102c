package trellis.pipeline.realtext;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import trellis.text.Segment;
import trellis.text.Span;

/** Makes a segment from parts of another, whose spans move with their text. */
final class SegmentBuilder {
  private final Segment from;
  private final StringBuilder text = new StringBuilder();
  private final List<Span> spans = new ArrayList<>();

  SegmentBuilder(Segment from) {
    this.from = from;
  }

  /** Copies a part of the other's text, with the spans that lie wholly in it. */
  void copy(int start, int end) {
    List<Span> all = from.protectedSpans();
    var probe = new Span(start, start + 1, Span.Role.WORD);
    int found = Collections.binarySearch(all, probe, Comparator.comparingInt(Span::start));
    int shift = text.length() - start;
    for (int i = found < 0 ? -found - 1 : found; i < all.size() && all.get(i).end() <= end; i++) {
      Span span = all.get(i);
      spans.add(new Span(span.start() + shift, span.end() + shift, span.role()));
    }
    text.append(from.text(), start, end);
  }

  void append(String words) {
    text.append(words);
  }

  /** Adds a word that must come through unchanged. */
  void protect(String word) {
    spans.add(new Span(text.length(), text.length() + word.length(), Span.Role.WORD));
    text.append(word);
  }

  Segment build() {
    return new Segment(text.toString(), spans, from.context(), from.terms());
  }

  /** A segment without some of its characters. */
  static Segment without(Segment segment, int start, int end) {
    var rest = new SegmentBuilder(segment);
    rest.copy(0, start);
    rest.copy(end, segment.text().length());
    return rest.build();
  }
}
