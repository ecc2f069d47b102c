package trellis.pipeline.stretches;

import static trellis.pipeline.stretches.CharSet.CAPITALS;
import static trellis.pipeline.stretches.CharSet.SPACES;

import java.util.List;

/** Fields in braces: Python's, .NET's, Fluent's, ICU's, and those of template languages. */
final class BraceFields {
  private static final int LONGEST_NAME = 100;
  private static final int LONGEST_FIELD = 1000;
  private static final int LONGEST_MESSAGE = 100_000;
  private static final int DEEPEST = 20;
  private static final CharSet KEY = CharSet.WORD.plus(".$[]-@");
  private static final List<String> SELECTORS = List.of("plural", "selectordinal", "select");

  private BraceFields() {}

  /** <code>{0}</code>, <code>{user-name:>8}</code>, <code>{n, number}</code>, and the like. */
  static boolean field(Cursor c) {
    c.at++;
    int indent = c.eatWhile(SPACES, 8);
    boolean calls = c.isAt(CAPITALS);
    boolean quotes = c.eat('"') && c.eatThrough("\"", LONGEST_NAME);
    int name = c.at;
    while (c.at - name < LONGEST_NAME && (c.isAt(KEY) || Character.isLetter(c.peek()))) {
      c.at++;
    }
    if (indent > 0 && c.at == name && !quotes) {
      return false;
    }
    // Fluent passes arguments to functions, which are in capitals, and to terms.
    if ((calls || c.charAt(name) == '-') && c.eat('(') && !c.eatThrough(")", LONGEST_FIELD)) {
      return false;
    }
    c.eatWhile(SPACES, 8);
    return c.eat('}') || (c.eatOneOf(":!,|") && closeBraces(c, LONGEST_FIELD));
  }

  /** Code in braces: <code>{{ x }}</code>, <code>${x}</code>, <code>{% x %}</code>. */
  static boolean expression(Cursor c) {
    if (c.eat("{%")) {
      return c.eatThrough("%}", LONGEST_FIELD);
    }
    if (c.eat("<%")) {
      return !c.isAt(CharSet.LETTERS) && c.eatThrough("%>", LONGEST_FIELD);
    }
    return (c.eatOneOf("$%#") || c.isAt("{{")) && c.eat('{') && closeBraces(c, LONGEST_FIELD);
  }

  /** ICU's <code>{n, plural, one {…} other {…}}</code>, and its {@code select}. */
  static boolean choice(Cursor c) {
    c.at++;
    c.eatWhile(SPACES, LONGEST_NAME);
    return c.eatRun(CharSet.WORD, 1, LONGEST_NAME)
        && comma(c)
        && c.eatAny(SELECTORS)
        && comma(c)
        && closeBraces(c, LONGEST_MESSAGE);
  }

  private static boolean comma(Cursor c) {
    c.eatWhile(SPACES, LONGEST_NAME);
    boolean found = c.eat(',');
    c.eatWhile(SPACES, LONGEST_NAME);
    return found;
  }

  /** What opens Fluent's list of variants: <code>{ $count -></code>. */
  static boolean selector(Cursor c) {
    c.at++;
    c.eatWhile(SPACES, 8);
    if (!c.isAtOneOf("$-") && !c.isAt(CAPITALS)) {
      return false;
    }
    c.eatWhile(KEY.plus("()"), LONGEST_NAME);
    return c.eat(" ->");
  }

  /** A subtitle's <code>{\an8}</code>. */
  static boolean override(Cursor c) {
    return c.eat("{\\") && closeBraces(c, LONGEST_FIELD);
  }

  /** Reads past the brace that closes one already read. One in quotation marks does not count. */
  private static boolean closeBraces(Cursor c, int most) {
    int end = Math.min(c.limit, c.at + most);
    for (int depth = 1; c.at < end && depth < DEEPEST; ) {
      if (!c.eat("'{'") && !c.eat("'}'")) {
        depth += c.peek() == '{' ? 1 : c.peek() == '}' ? -1 : 0;
        c.at++;
      }
      if (depth == 0) {
        return true;
      }
    }
    return false;
  }
}
