package trellis.documents;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import trellis.text.Segment;
import trellis.text.Span;
import trellis.text.Span.Role;

/** Finds the spans of a document's segment, each of which looks like a tag, in its translation. */
public final class InlineTags {
  static final Pattern TAG = Pattern.compile("<[^<>\\n]*+>");

  /** The place of the segment's span with this index. */
  record Found(int span, int start, int end) {}

  private InlineTags() {}

  /**
   * The translation, if it has each span once and its pairs nest. Else its words, with the spans
   * around them in their first order: markup in the wrong place is better than a damaged file.
   */
  public static String mend(Segment source, String translation) {
    if (find(source, translation).isPresent()) {
      return translation;
    }
    List<String> tags = source.protectedSpans().stream().map(s -> text(source, s)).toList();
    var known = new HashSet<>(tags);
    var words = new StringBuilder();
    Matcher tag = TAG.matcher(translation);
    while (tag.find()) {
      tag.appendReplacement(words, known.contains(tag.group()) ? "" : "$0");
    }
    String mended = tag.appendTail(words) + String.join("", tags);
    // Taking a tag out of "<<b>b>" leaves another.
    return find(source, mended).isPresent() ? mended : source.text();
  }

  /** The spans in their new order, or nothing if one is lost, doubled or badly nested. */
  static Optional<List<Found>> find(Segment source, String translation) {
    List<Span> spans = source.protectedSpans();
    if (spans.isEmpty()) {
      return Optional.of(List.of());
    }
    Map<String, Deque<Integer>> waiting = new HashMap<>();
    Deque<Integer> marks = new ArrayDeque<>();
    Deque<Integer> open = new ArrayDeque<>();
    int[] closers = new int[spans.size()];
    for (int i = 0; i < spans.size(); i++) {
      waiting.computeIfAbsent(text(source, spans.get(i)), _ -> new ArrayDeque<>()).add(i);
      switch (spans.get(i).role()) {
        case OPEN -> open.push(i);
        case CLOSE -> closers[open.pop()] = i;
        case MARK -> marks.add(i);
        case WORD -> {}
      }
    }
    List<Found> found = new ArrayList<>();
    for (Matcher tag = TAG.matcher(translation); tag.find(); ) {
      Deque<Integer> candidates = waiting.get(tag.group());
      if (candidates == null) {
        continue;
      }
      if (candidates.isEmpty()) {
        return Optional.empty();
      }
      int span = candidates.remove();
      Role role = spans.get(span).role();
      if (role == Role.OPEN) {
        open.push(span);
      } else if (role == Role.MARK) {
        span = marks.remove(); // Marks keep their order: a bookmark must start before it ends.
      } else if (role == Role.CLOSE) {
        if (open.isEmpty()) {
          return Optional.empty();
        }
        span = closers[open.pop()];
        if (!text(source, spans.get(span)).equals(tag.group())) {
          return Optional.empty();
        }
      }
      found.add(new Found(span, tag.start(), tag.end()));
    }
    return found.size() == spans.size() ? Optional.of(found) : Optional.empty();
  }

  static String text(Segment segment, Span span) {
    return segment.text().substring(span.start(), span.end());
  }
}
