package trellis.pipeline.stretches;

import static trellis.pipeline.stretches.CharSet.CAPITALS;
import static trellis.pipeline.stretches.CharSet.DIGITS;
import static trellis.pipeline.stretches.CharSet.LETTERS;
import static trellis.pipeline.stretches.CharSet.NAME;
import static trellis.pipeline.stretches.CharSet.NAME_START;

import java.util.List;

/** Fields that start with a percent sign. Each grammar starts at the sign. */
final class PrintfFields {
  private static final int LONGEST_NAME = 100;
  private static final CharSet FLAGS = CharSet.of("-+#0',(");
  private static final CharSet KEY = CharSet.WORD.plus(".-");
  private static final CharSet VARIABLE = CAPITALS.plus(DIGITS).plus("_");
  private static final List<String> LENGTHS =
      List.of("hh", "ll", "I64", "I32", "h", "l", "L", "j", "z", "t", "w", "I");
  private static final String AFTER_LENGTH = "diouxXnfeEgGcs";
  private static final String AFTER_JAVA_TIME = "HIklMSLNpzZsQBbhAaCYyjmdeRTrDFc";

  private PrintfFields() {}

  /**
   * A conversion as C, Java, Go, Python, Ruby, GCC and Apple write it.
   *
   * <pre>% [argument] flags [width] [. precision] [Go's index] type</pre>
   */
  static boolean conversion(Cursor c) {
    int start = ++c.at;
    c.optional(PrintfFields::argument);
    if (c.optional(PrintfFields::pluralKey)) {
      return true;
    }
    int flags = c.at;
    c.eatWhile(FLAGS, 7);
    boolean groups = !c.text.substring(flags, c.at).chars().allMatch(f -> "-+#0".indexOf(f) >= 0);
    boolean spaced = c.eat(' ');
    size(c);
    if (c.eat('.')) {
      int precision = c.at;
      size(c);
      // "5 %.Then" ends a sentence, but "%.f" is a field.
      if (c.at == precision && (!c.isAtOneOf("fs") || LETTERS.has(c.peek(1)))) {
        return false;
      }
    }
    c.optional(PrintfFields::index);
    if (spaced) {
      // The flag that is a space: not "5 % a year", "% der" or "% d'eau".
      boolean afterNumber = DIGITS.has(c.charAt(start - 2)) || DIGITS.has(c.charAt(start - 3));
      return !afterNumber && c.eatOneOf("df") && !c.isAt(CharSet.WORD) && !c.isAtOneOf("'’.");
    }
    // The flags that are also punctuation go with numbers alone: not "%'s" or "%,and".
    return type(c) && (!groups || "diufFeEgG".indexOf(c.peek(-1)) >= 0);
  }

  /** {@code 1$}, {@code (name)}, {@code <name>}, {@code [1]}, or Java's {@code <} for the last. */
  private static boolean argument(Cursor c) {
    if (c.eat('(')) {
      return c.eatRun(KEY, 1, LONGEST_NAME) && c.eat(')');
    }
    if (c.eat('<')) {
      return c.optional(d -> d.eatRun(NAME, 1, LONGEST_NAME) && d.eat('>')) || reusesLast(c);
    }
    return c.isAt(DIGITS) ? c.eatRun(DIGITS, 1, 3) && c.eat('$') : index(c);
  }

  /** GCC opens a quotation with the same two characters. */
  private static boolean reusesLast(Cursor c) {
    return c.find("%>", 1000) < 0 && !LETTERS.has(c.peek(c.isAtOneOf("tT") ? 2 : 1));
  }

  private static boolean index(Cursor c) {
    return c.eat('[') && c.eatRun(DIGITS, 1, 3) && c.eat(']');
  }

  /** Apple's {@code %#@name@}. */
  private static boolean pluralKey(Cursor c) {
    return c.eat("#@") && c.eatRun(NAME, 1, LONGEST_NAME) && c.eat('@');
  }

  /** A width or a precision: digits, or a star that takes it from an argument. */
  private static void size(Cursor c) {
    if (c.optional(d -> index(d) && d.eat('*')) || c.eat('*')) {
      c.optional(d -> d.eatRun(DIGITS, 1, 3) && d.eat('$'));
    } else {
      c.eatWhile(DIGITS, 4);
    }
  }

  private static boolean type(Cursor c) {
    return c.optional(d -> d.eatOneOf("tT") && d.eatOneOf(AFTER_JAVA_TIME))
        || c.optional(d -> d.eatAny(LENGTHS) && d.eatOneOf(AFTER_LENGTH))
        || c.optional(PrintfFields::quotedType)
        || c.eat(LETTERS)
        || c.eat('@');
  }

  /** GCC's {@code %qs} and {@code %q+#D}. */
  private static boolean quotedType(Cursor c) {
    if (!c.eat('q')) {
      return false;
    }
    c.eatWhile(FLAGS, 2);
    return c.optional(d -> d.eatAny(LENGTHS) && d.eatOneOf(AFTER_LENGTH)) || c.eat(LETTERS);
  }

  /** Qt's {@code %1} and {@code %L1}, Boost's {@code %1%} and Windows's {@code %1!d!}. */
  static boolean numbered(Cursor c) {
    c.at++;
    c.eat('L');
    if (!c.eatRun(DIGITS, 1, 2)) {
      return false;
    }
    if (!c.optional(d -> d.eat('!') && d.eatRun(NAME.plus(".*#-"), 1, 10) && d.eat('!'))) {
      c.optional(PrintfFields::closingPercent);
    }
    return true;
  }

  /** {@code %name%}, or {@code %NAME} as LibreOffice has it. */
  static boolean variable(Cursor c) {
    c.at++;
    return c.optional(
            d -> d.isAt(NAME_START) && d.eatRun(NAME, 3, LONGEST_NAME) && closingPercent(d))
        || (c.isAt(CAPITALS) && c.eatRun(VARIABLE, 3, LONGEST_NAME));
  }

  private static boolean closingPercent(Cursor c) {
    return c.eat('%') && !c.isAt(NAME) && !c.isAtOneOf("<>%(");
  }

  /** {@code %%}, and GCC's quotation marks. A tag after a percentage is neither. */
  static boolean sign(Cursor c) {
    c.at++;
    if (!c.eat('<')) {
      return c.eatOneOf("%>");
    }
    int end = c.at;
    c.eat('/');
    boolean tag = c.eatRun(NAME, 1, 20) && (c.eat('>') || c.eat("/>") || c.eat(" />"));
    c.at = end;
    return !tag;
  }

  /** Whether a text holds a conversion that takes the next argument, and so cannot be moved. */
  static boolean takesNextArgument(String text) {
    var c = new Cursor(text);
    for (int at = text.indexOf('%'); at >= 0; at = text.indexOf('%', Math.max(c.at, at + 1))) {
      c.at = at;
      if (!c.eat("%%")
          && !c.optional(PrintfFields::variable)
          && !c.optional(d -> d.eat("%L") && d.eat(DIGITS))
          && c.optional(PrintfFields::conversion)) {
        int end = c.at;
        c.at = at + 1;
        if (c.isAt("<") ? text.indexOf('>', at, end) < 0 : !argument(c)) {
          return true;
        }
        c.at = end;
      }
    }
    return false;
  }
}
