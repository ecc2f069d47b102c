package trellis.pipeline.stretches;

import static trellis.pipeline.stretches.CharSet.DIGITS;
import static trellis.pipeline.stretches.CharSet.WORD;

import java.util.ArrayDeque;
import java.util.BitSet;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import trellis.text.Lines;
import trellis.text.Scripts;

/** Markdown's marks, as they stand in a line that no filter has read. */
final class Markdown {
  private static final int LONGEST_TARGET = 4000;
  private static final CharSet INDENT = CharSet.of(" \t");

  private Markdown() {}

  /** What opens a heading, an item, a quotation, a fence, or one of Fluent's variants. */
  static boolean lineMark(Cursor c) {
    if (c.isAt("```") || c.isAt("~~~")) {
      c.eatWhile(CharSet.of("`~"), 100);
      c.eatWhile(WORD.plus("+#-"), 40);
      return c.at == c.limit || c.isAtOneOf("\r\n");
    }
    boolean marked =
        c.isAt(DIGITS)
            ? c.eatRun(DIGITS, 1, 2) && c.eatOneOf(".)")
            : c.optional(d -> d.eat('[') && d.eatOneOf(" xX") && d.eat(']'))
                || c.optional(Markdown::variant)
                || c.eatWhile(CharSet.of("#"), 6) > 0
                || c.eatWhile(CharSet.of(">"), 20) > 0
                || c.eatOneOf("-*+•");
    return marked && c.isAt(INDENT);
  }

  private static boolean variant(Cursor c) {
    return c.eat("*[")
        ? c.eatRun(WORD, 1, 40) && c.eat(']')
        : c.eat('[')
            && c.eatAny(List.of("zero", "one", "two", "few", "many", "0", "1"))
            && c.eat(']');
  }

  /** Four or more of one mark, which rule a line. */
  static boolean rule(Cursor c) {
    CharSet mark = CharSet.of(String.valueOf(c.peek()));
    return c.eatWhile(mark, Integer.MAX_VALUE) > 3;
  }

  /** What may open or close emphasis, or open a link. {@link #paired} decides. */
  static boolean delimiter(Cursor c) {
    if (c.isAtOneOf("![")) {
      return !WORD.has(c.previous()) && (c.eat('[') || c.eat("!["));
    }
    char mark = c.peek();
    int length = c.eatWhile(CharSet.of(String.valueOf(mark)), 3);
    return mark != '~' || length == 2;
  }

  /** What closes a link: {@code ](target "title")} or {@code ][label]}. */
  static boolean linkEnd(Cursor c) {
    if (c.eat("][")) {
      return (c.isAt(CharSet.SMALL) || c.isAt(DIGITS))
          && c.eatRun(WORD.plus("-"), 1, 100)
          && c.eat(']');
    }
    if (!c.eat("](")) {
      return false;
    }
    int end = Math.min(c.limit, c.at + LONGEST_TARGET);
    for (int depth = 1; c.at < end && depth < 8; c.at++) {
      if (c.peek() == ' ') {
        return c.eat(" \"") && c.eatThrough("\")", LONGEST_TARGET);
      }
      depth += c.peek() == '(' ? 1 : c.peek() == ')' ? -1 : 0;
      if (depth == 0) {
        return c.eat(')');
      }
    }
    return false;
  }

  /**
   * Gives each delimiter its partner, and drops those that have none, such as a star in a product.
   *
   * @param delimiters the places in {@code found} of all that might be one
   */
  static List<Stretch> paired(String text, List<Stretch> found, BitSet delimiters) {
    Map<String, Deque<Integer>> open = new HashMap<>();
    BitSet lone = (BitSet) delimiters.clone();
    var c = new Cursor(text);
    for (int i = delimiters.nextSetBit(0); i >= 0; i = delimiters.nextSetBit(i + 1)) {
      Stretch mark = found.get(i);
      boolean endsLink = mark.text().startsWith("]");
      boolean link = endsLink || mark.text().endsWith("[");
      Deque<Integer> ofKind =
          open.computeIfAbsent(link ? "[" : mark.text(), _ -> new ArrayDeque<>());
      char before = c.charAt(mark.start() - 1);
      char after = c.charAt(mark.end());
      if (!ofKind.isEmpty() && (link ? endsLink : closes(before, after))) {
        int opener = ofKind.pop();
        found.set(i, mark.pairedWith(found.get(opener).start()));
        found.set(opener, found.get(opener).pairedWith(mark.start()));
        lone.clear(i);
        lone.clear(opener);
      } else if (endsLink) {
        // Its link was opened on an earlier line.
        lone.set(i, mark.text().startsWith("]["));
      } else if (link || (closes(after, before) && ".,;:)".indexOf(after) < 0)) {
        ofKind.push(i);
      }
    }
    return IntStream.range(0, found.size()).filter(i -> !lone.get(i)).mapToObj(found::get).toList();
  }

  /** Whether a mark leans on what is inside, and stands apart from what is outside. */
  private static boolean closes(char inside, char outside) {
    return inside != Cursor.END
        && !Lines.isWhitespace(inside)
        && !Scripts.isSpacedWordPart(outside);
  }
}
