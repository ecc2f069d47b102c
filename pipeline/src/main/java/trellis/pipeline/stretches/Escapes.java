package trellis.pipeline.stretches;

import static trellis.pipeline.stretches.CharSet.DIGITS;
import static trellis.pipeline.stretches.CharSet.HEX;
import static trellis.pipeline.stretches.CharSet.LETTERS;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import trellis.text.Lines;
import trellis.text.Scripts;

/** Characters that are written as entities, or after a backslash. */
public final class Escapes {
  private static final String NAMES =
      "quot\" apos' lsquo‘ rsquo’ sbquo‚ ldquo“ rdquo” bdquo„ laquo« raquo» ndash– mdash— hellip…"
          + " iexcl¡ iquest¿ szligß oslashø OslashØ aeligæ AEligÆ oeligœ OEligŒ";

  /** An accented letter's name is the letter and then the accent. */
  private static final Map<String, Character> ACCENTS =
      Map.of(
          "grave", '\u0300', "acute", '\u0301', "circ", '\u0302', "tilde", '\u0303', "uml",
          '\u0308', "ring", '\u030A', "caron", '\u030C', "cedil", '\u0327');

  private static final Map<String, String> NAMED = new HashMap<>();

  static {
    for (String entry : Lines.split(NAMES)) {
      NAMED.put(entry.substring(0, entry.length() - 1), entry.substring(entry.length() - 1));
    }
  }

  private Escapes() {}

  /** <code>&amp;name;</code>, <code>&amp;#39;</code> and <code>&amp;#x27;</code>. */
  static boolean entity(Cursor c) {
    c.at++;
    boolean named =
        c.eat('#')
            ? c.eatOneOf("xX") ? c.eatRun(HEX, 1, 6) : c.eatRun(DIGITS, 1, 7)
            : c.isAt(LETTERS) && c.eatRun(LETTERS.plus(DIGITS), 2, 31);
    return named && c.eat(';');
  }

  /** An escape that belongs to the sentence: one for a letter, or an entity for punctuation. */
  static boolean character(Cursor c) {
    int start = c.at;
    return (c.peek() == '&'
            ? entity(c)
            : c.eat("\\'") || c.eat("\\\"") || (c.eat("\\u") && c.eatWhile(HEX, 4) == 4))
        && decode(c.text.substring(start, c.at)) != null;
  }

  /** The letter or mark that an escape stands for; null if it stands for anything else. */
  public static @Nullable String decode(String escape) {
    if (escape.charAt(0) == '\\') {
      int c = escape.length() == 2 ? escape.charAt(1) : Integer.parseInt(escape.substring(2), 16);
      return Scripts.isWordPart(c) || c == '"' || c == '\'' || c == '’'
          ? Character.toString(c)
          : null;
    }
    String name = escape.substring(1, escape.length() - 1);
    if (name.charAt(0) == '#') {
      boolean hex = !DIGITS.has(name.charAt(1));
      int c = Integer.parseInt(name.substring(hex ? 2 : 1), hex ? 16 : 10);
      boolean text =
          Character.isLetter(c) || Scripts.isMark(c) || "\"'[]|‘’‚“”„«»–—…¡¿".indexOf(c) >= 0;
      return text ? Character.toString(c) : null;
    }
    Character accent = ACCENTS.get(name.substring(1));
    String letter = accent == null ? "" : Lines.normalize(name.substring(0, 1) + accent);
    return letter.length() == 1 ? letter : NAMED.get(name);
  }

  /** {@code \n}, {@code \r} or {@code \t}, as a resource file writes them. */
  static boolean lineBreak(Cursor c) {
    return c.eat('\\') && c.eatOneOf("nrt");
  }

  /** Any other character after a backslash, by itself or by its number. */
  static boolean symbol(Cursor c) {
    c.at++;
    if (c.optional(d -> d.eat("u{") && d.eatRun(HEX, 1, 6) && d.eat('}'))) {
      return true;
    }
    int digits = c.eat('u') ? 4 : c.eat('U') ? 8 : c.eat('x') ? 2 : 0;
    return digits > 0
        ? c.eatWhile(HEX, digits) == digits
        : c.eatWhile(DIGITS, 3) > 0 || c.eatOneOf("\\!#$&()*+,-./:;<=>?@[]^_`{|}~");
  }

  /** A command such as {@code \copy}. */
  static boolean command(Cursor c) {
    c.at++;
    return !c.isAtOneOf("nrt")
        && !c.optional(d -> d.eatOneOf("uUx") && d.eatWhile(HEX, 2) == 2)
        && c.eatWhile(LETTERS, 60) > 0;
  }

  /** A terminal's code for a colour, as it is or as it is written. */
  static boolean colour(Cursor c) {
    if (!c.eatAny(List.of("\033[", "\\033[", "\\e[", "\\x1b[", "\\u001b["))) {
      return false;
    }
    c.eatWhile(DIGITS.plus(";"), 40);
    return c.eat(LETTERS);
  }
}
