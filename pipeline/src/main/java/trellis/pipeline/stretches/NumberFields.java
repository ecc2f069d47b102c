package trellis.pipeline.stretches;

import static trellis.pipeline.stretches.CharSet.DIGITS;
import static trellis.pipeline.stretches.CharSet.LETTERS;

import java.util.List;
import trellis.text.Lines;
import trellis.text.Scripts;

/** Numbers with their signs and units, times and dates, as one language writes them. */
record NumberFields(Numbers language) {
  static final String SIGNS = "-−+±";
  static final String SPACES = " \u00A0\u202F\u2009";
  private static final List<String> CLOCK_WORDS =
      List.of("am", "pm", "AM", "PM", "a.m.", "p.m.", "Uhr", "uhr", "o'clock");

  /** {@code [sign] [currency] [sign] numeral [unit]}. */
  boolean quantity(Cursor c) {
    // The hyphen of "50-80" or "x-1" is no sign.
    char before = c.peek(-1);
    boolean apart =
        before == Cursor.END
            || Lines.isWhitespace(before)
            || Scripts.isWide(before)
            || "([=:>\"„“".indexOf(before) >= 0;
    boolean signed = apart && c.eatOneOf(SIGNS);
    boolean priced = Units.isCurrency(c.peek());
    if (priced) {
      c.at++;
      if (!signed) {
        c.eatOneOf(SIGNS);
      }
    }
    if (!numeral(c)) {
      return false;
    }
    if (!priced) {
      c.optional(NumberFields::unit);
    }
    return true;
  }

  private boolean numeral(Cursor c) {
    int start = c.at;
    if (digits(c) == 0) {
      return false;
    }
    if (c.at - start <= 3) {
      int end = c.at;
      for (int groups = 0; groups < 8 && c.optional(d -> d.eatOneOf(SPACES) && digits(d) == 3); ) {
        groups++;
      }
      c.at = c.at == end || language.groupsBySpaces(c.text.substring(start, c.at)) ? c.at : end;
    }
    for (int parts = 0; parts < 20 && c.optional(d -> d.eatOneOf(".,'’٫٬") && digits(d) > 0); ) {
      parts++;
    }
    c.eatOneOf(Quantity.FRACTIONS);
    return true;
  }

  private static int digits(Cursor c) {
    int start = c.at;
    while (Character.isDigit(c.peek())) {
      c.at++;
    }
    return c.at - start;
  }

  private static boolean unit(Cursor c) {
    boolean spaced = c.eatOneOf(SPACES);
    if (c.peek() == '%') {
      return percent(c, spaced);
    }
    if (Units.isCurrency(c.peek())) {
      c.at++;
      return !c.isAt(CharSet.NAME) && !c.isAtOneOf("({");
    }
    int start = c.at;
    c.eatOneOf("°µ℃℉");
    c.eatWhile(LETTERS, 4);
    c.eat("/h");
    // "5m" is as likely five million.
    return Units.isUnit(c.text.substring(start, c.at))
        && (spaced || c.at > start + 1 || !LETTERS.has(c.peek(-1)))
        && !c.isAt(CharSet.WORD)
        && !c.isAtOneOf("²³'’");
  }

  /** A percent sign, unless a field starts there. German's "50%ige" has none. */
  private static boolean percent(Cursor c, boolean spaced) {
    int sign = c.at;
    boolean field =
        c.optional(PrintfFields::sign)
            || c.optional(PrintfFields::variable)
            || c.optional(BraceFields::expression)
            || (c.optional(PrintfFields::conversion)
                ? !(spaced ? c.text.startsWith("%ig", sign) : isWord(c, sign))
                : c.optional(PrintfFields::numbered));
    c.at = sign + 1;
    return !field;
  }

  /** Whether what was read as a conversion is only the start of a word. */
  private static boolean isWord(Cursor c, int sign) {
    return Character.isLetter(c.peek()) && c.at - sign <= (c.charAt(sign + 1) == '-' ? 3 : 2);
  }

  /** {@code 10:30}, {@code 10:30:59}, and the 8 of {@code 8 pm}. */
  static boolean time(Cursor c) {
    if (!c.eatRun(DIGITS, 1, 2)) {
      return false;
    }
    if (c.optional(NumberFields::minutes)) {
      c.optional(NumberFields::minutes);
      return true;
    }
    return isClockWord(c.text, c.at);
  }

  private static boolean minutes(Cursor c) {
    return c.eat(':') && c.eatRun(DIGITS, 2, 2);
  }

  /** Whether a word such as "pm" follows a place. */
  static boolean isClockWord(String text, int at) {
    var c = new Cursor(text);
    c.at = at;
    c.eatOneOf(SPACES);
    return c.eatAny(CLOCK_WORDS) && !c.isAt(CharSet.WORD);
  }

  /** {@code 2024-03-12}, {@code 12.03.2024} and {@code 3/12/24}. {@code 2.10.20} is a version. */
  static boolean date(Cursor c) {
    int first = c.eatWhile(DIGITS, 4);
    char mark = c.peek();
    if (first == 3 || !c.eatOneOf("-/.") || !c.eatRun(DIGITS, 1, 2) || !c.eat(mark)) {
      return false;
    }
    int last = c.eatWhile(DIGITS, 5);
    return (first == 4 ? last == 1 || last == 2 : last == 4 || (last == 2 && mark != '.'))
        && !(c.isAtOneOf(".,") && DIGITS.has(c.peek(1)));
  }
}
