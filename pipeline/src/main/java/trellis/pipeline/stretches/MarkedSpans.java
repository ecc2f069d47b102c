package trellis.pipeline.stretches;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import trellis.pipeline.stretches.Stretch.Kind;
import trellis.text.Lines;
import trellis.text.Segment;
import trellis.text.Span;

/** Turns what a filter or a user marked into stretches. */
public final class MarkedSpans {
  private MarkedSpans() {}

  /** One for each span, with the partners that their roles give them. */
  public static List<Stretch> stretches(String text, List<Span> spans) {
    List<Stretch> all = new ArrayList<>();
    Deque<Integer> open = new ArrayDeque<>();
    for (Span span : spans) {
      String marked = text.substring(span.start(), span.end());
      var c = new Cursor(marked);
      boolean tag = c.peek() == '<' && Tags.tag(c) && c.at == marked.length();
      Kind kind = span.role() == Span.Role.WORD ? Kind.LITERAL : tag ? Kind.TAG : Kind.MARKUP;
      var stretch = new Stretch(kind, span.start(), marked);
      if (span.role() == Span.Role.OPEN) {
        open.push(all.size());
      } else if (span.role() == Span.Role.CLOSE && !open.isEmpty()) {
        int opener = open.pop();
        all.set(opener, all.get(opener).pairedWith(span.start()));
        stretch = stretch.pairedWith(all.get(opener).start());
      }
      all.add(stretch);
    }
    return all;
  }

  /**
   * A segment's spans, and the matches of some patterns between them. Of two that overlap, the one
   * that starts first wins, or else the longer.
   */
  public static List<Span> withMatches(Segment segment, List<Pattern> patterns) {
    if (patterns.isEmpty()) {
      return segment.protectedSpans();
    }
    BitSet taken = new BitSet();
    List<Span> all = new ArrayList<>(segment.protectedSpans());
    all.forEach(span -> taken.set(span.start(), span.end()));
    patterns.stream()
        .flatMap(pattern -> pattern.matcher(segment.text()).results())
        .filter(match -> !Lines.isBlank(match.group()))
        .sorted(
            Comparator.<MatchResult>comparingInt(MatchResult::start)
                .thenComparingInt(match -> -match.end()))
        .forEachOrdered(
            match -> {
              if (taken.get(match.start(), match.end()).isEmpty()) {
                taken.set(match.start(), match.end());
                all.add(new Span(match.start(), match.end(), Span.Role.WORD));
              }
            });
    all.sort(Comparator.comparingInt(Span::start));
    return all;
  }
}
