package trellis.pipeline.stretches;

import static trellis.pipeline.stretches.CharSet.DIGITS;
import static trellis.pipeline.stretches.CharSet.HEX;
import static trellis.pipeline.stretches.CharSet.LETTERS;
import static trellis.pipeline.stretches.CharSet.NAME;
import static trellis.pipeline.stretches.CharSet.NAME_START;
import static trellis.pipeline.stretches.CharSet.SMALL;
import static trellis.pipeline.stretches.CharSet.WORD;

import trellis.text.Lines;
import trellis.text.Scripts;

/** Variables, options, identifiers and other names that programs read. */
final class Names {
  private static final int LONGEST = 255;
  private static final int LONGEST_CODE = 100_000;
  private static final CharSet OPTION = WORD.plus("-");
  private static final CharSet VALUE = WORD.plus("!#$%&()*+,-./:;=?@[]^{|}~");
  private static final CharSet ARGUMENTS = DIGITS.plus(",.% -");
  private static final CharSet BACKTICK = CharSet.of("`");

  private Names() {}

  /** {@code $name}, {@code $name$}, {@code $(name)} and {@code $1}. */
  static boolean dollarVariable(Cursor c) {
    c.at++;
    if (c.eat('(')) {
      return c.eatRun(NAME, 1, LONGEST) && c.eat(')');
    }
    if (c.eat(DIGITS)) {
      return !c.isAt(DIGITS) && !(c.isAtOneOf(".,") && DIGITS.has(c.peek(1)));
    }
    boolean named = c.isAt(NAME_START) && c.eatRun(NAME, 1, LONGEST);
    c.optional(d -> d.eat('$') && !d.isAt(NAME) && !d.isAtOneOf("({"));
    return named;
  }

  /** Laravel's {@code :name}, and an emoji's {@code :name:}. */
  static boolean colonName(Cursor c) {
    // After a word, a field or a closing mark, a colon is punctuation that lacks its space.
    char before = c.peek(-1);
    boolean opens =
        before == Cursor.END
            || Lines.isWhitespace(before)
            || Scripts.isWide(before)
            || "([\"'„“‚‘«»>#$/-*".indexOf(before) >= 0
            || (c.peek(-2) == '\\' && c.at == c.floor);
    c.at++;
    boolean named = opens && c.isAt(NAME_START) && c.eatRun(WORD, 1, LONGEST);
    c.optional(d -> d.eat(':') && !d.isAt(WORD));
    return named;
  }

  /** {@code @name}, {@code #tag} and {@code #ff00aa}. */
  static boolean handle(Cursor c) {
    if (WORD.has(c.previous())) {
      return false;
    }
    boolean hash = c.text.charAt(c.at++) == '#';
    return (hash && c.optional(d -> d.eatRun(HEX, 6, 8) && !d.isAt(WORD)))
        || (c.isAt(WORD) && !c.isAt(DIGITS) && c.eatRun(WORD, 2, LONGEST));
  }

  /** {@code --name}, {@code --name=value}, {@code -n} and {@code -fno-name}. */
  static boolean option(Cursor c) {
    int start = c.at;
    char before = c.previous();
    boolean isLong = c.eat("--");
    boolean apart =
        isLong
            ? !OPTION.has(before)
            : c.eat('-')
                && (before == Cursor.END
                    ? start == 0 || c.peek(-3) == '%' || c.peek(-3) == '\\'
                    : Lines.isWhitespace(before) || "[(|,'\"`„“‚‘»«".indexOf(before) >= 0);
    if (!apart || !c.isAt(LETTERS)) {
      return false;
    }
    int name = c.at;
    c.eatWhile(OPTION, LONGEST);
    // German drops the first half of a compound, as in "Eingabedatei und -ordner".
    boolean several = SMALL.has(c.charAt(name)) && c.text.indexOf('-', name, c.at) >= 0;
    boolean single = c.at == name + 1;
    boolean valued = c.optional(Names::value);
    c.backOverPunctuation(start);
    return isLong || single || several || valued;
  }

  private static boolean value(Cursor c) {
    if (!c.eat('=') && !c.eat("[=")) {
      return false;
    }
    if (c.optional(Names::quoted)
        || c.optional(d -> d.eat('<') && d.eatRun(OPTION, 1, LONGEST) && d.eat('>'))) {
      return true;
    }
    int start = c.at;
    while (c.at - start < LONGEST && c.isAt(VALUE) && !c.isAt("%>") && !c.isAt("%<")) {
      c.at++;
    }
    return true;
  }

  private static boolean quoted(Cursor c) {
    return c.eatOneOf("\"'") && c.eatThrough(String.valueOf(c.peek(-1)), 4 * LONGEST);
  }

  /** {@code name="value"}. */
  static boolean attribute(Cursor c) {
    return c.eatRun(OPTION, 1, 60) && c.eat('=') && c.isAt("\"") && quoted(c);
  }

  /**
   * A name with an underscore or a digit after a letter, such as {@code max_size}, {@code A320},
   * {@code V2.02}, {@code 0x8007} or {@code 1920x1080}. One letter with one digit is a word: {@code
   * Q1} is {@code T1} in French.
   */
  static boolean identifier(Cursor c) {
    int start = c.at;
    if (WORD.has(c.previous()) || c.optional(d -> d.eat("0x") && d.eatRun(HEX, 1, LONGEST))) {
      return c.at > start;
    }
    int underscores = c.eatWhile(CharSet.of("_"), 3);
    int body = c.at;
    boolean joined = false;
    for (; c.at - start < LONGEST && c.isAt(WORD); c.at++) {
      char next = c.peek(1);
      joined |=
          c.peek() == '_'
              ? WORD.has(next) && next != '_'
              : LETTERS.has(c.peek()) && DIGITS.has(next);
    }
    int end = c.at;
    while (underscores == 0 && c.peek(-1) == '_') {
      c.at--;
    }
    while (c.at - start < LONGEST
        && DIGITS.has(c.peek(-1))
        && c.peek() == '.'
        && DIGITS.has(c.peek(1))) {
      c.at++;
      c.eatWhile(NAME, LONGEST);
    }
    return c.charAt(body) != '_'
        && c.at - start > 2
        && (joined || (underscores == 2 && SMALL.has(c.charAt(body)) && !opensBold(c, end)));
  }

  /** Whether two underscores further on close those before a word, as Markdown has it. */
  private static boolean opensBold(Cursor c, int wordEnd) {
    int closer = c.find("__", 4 * LONGEST);
    return c.charAt(wordEnd - 1) != '_' && closer >= 0 && !WORD.has(c.charAt(closer + 2));
  }

  /** {@code main()} and {@code rgb(255, 128, 100)}, but not {@code file(s)}. */
  static boolean call(Cursor c) {
    if (WORD.has(c.previous()) || !c.isAt(NAME_START) || !c.eatRun(NAME, 1, 60) || !c.eat('(')) {
      return false;
    }
    c.eatWhile(ARGUMENTS, 60);
    return c.eat(')');
  }

  static boolean uuid(Cursor c) {
    boolean found = !WORD.has(c.previous()) && c.eatRun(HEX, 8, 8);
    for (int length : new int[] {4, 4, 4, 12}) {
      found = found && c.eat('-') && c.eatRun(HEX, length, length);
    }
    return found;
  }

  /** Code between backticks. GNU's {@code `word'} is a quotation. */
  static boolean backticks(Cursor c) {
    if (WORD.has(c.previous()) || c.previous() == '`') {
      return false;
    }
    int start = c.at;
    int length = c.eatWhile(BACKTICK, 8);
    int body = c.at;
    if (!c.eatThrough("`".repeat(length), LONGEST_CODE)) {
      return false;
    }
    boolean opensAnother =
        !WORD.has(c.peek(-2))
            && c.peek(-2) != '\''
            && c.peek() > ' '
            && ".,;:!?)]*".indexOf(c.peek()) < 0
            && !Scripts.isWide(c.peek());
    return length > 1
        || (c.at > start + 2 && !(opensAnother && c.text.indexOf('\'', body, c.at) >= 0));
  }
}
