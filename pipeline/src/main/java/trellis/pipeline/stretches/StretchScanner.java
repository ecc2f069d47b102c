package trellis.pipeline.stretches;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import trellis.pipeline.stretches.Stretch.Kind;
import trellis.text.Scripts;

/**
 * Finds placeholders, tags, addresses, codes, numbers and emoji. Sources and outputs are read by
 * the same rules. Every repetition is bounded or starts at a word's start, so time is linear.
 */
public final class StretchScanner {
  private static final String CONVERSION =
      "[-+#0']{0,5}(?:\\d{1,4}|\\*(?:\\d+\\$)?)?(?:\\.(?:\\d{1,4}|\\*(?:\\d+\\$)?))?"
          + "(?:hh|ll|[hlLjzt](?=[diouxXnfeEgGcs])|q[+#]{0,2}(?:ll?|w)?|w(?=[dux]))?[a-zA-Z@]";
  private static final String VARIABLE = "%[A-Z][A-Z_0-9]{2,60}+";
  private static final String BETWEEN_PERCENTS = "%[A-Za-z_]\\w{2,60}+%(?![\\w<>%(])";

  private static final String PLACEHOLDER =
      String.join(
          "|",
          "%%",
          BETWEEN_PERCENTS,
          VARIABLE,
          "%(?:\\d{1,3}\\$|\\([\\w.]{1,60}\\))?" + CONVERSION,
          "%\\d{1,2}(?!\\d)",
          // GCC's quotation marks, but not the start of a tag after a percentage.
          "%<(?!/\\w|\\w{1,20}\\s?/?>)|%>",
          "<%[^<>]{1,200}%>|\\{%[^{}]{1,200}%\\}",
          "\\{\\{\\{[^{}]{1,200}\\}\\}\\}|\\$?\\{\\{[^{}]{1,200}\\}\\}",
          "[$%#]\\{[^{}]{1,200}\\}",
          "\\{[\\p{L}\\w.$\\[\\]]{0,60}(?:[:!,][^{}]{1,40})?\\}",
          "\\$\\(\\w{1,60}\\)|\\$[A-Za-z_]\\w{0,60}+\\$?|\\$\\d(?![.,]?\\d)",
          "&(?:[A-Za-z][A-Za-z0-9]{1,30}|#\\d{1,7}|#[xX]\\p{XDigit}{1,6});");

  private static final String TAG =
      "<!--.{0,2000}?-->|<[?!][A-Za-z][^<>]{0,500}>"
          + "|</?(?<name>[A-Za-z0-9][\\w:.-]{0,60}+)"
          + "(?:\\s++[\\w:.@-]++(?:\\s*+=\\s*+(?:\"[^\"]{0,4000}+\"|'[^']{0,4000}+'|[^\\s<>]++))?)"
          + "{0,50}\\s*+/?>";

  /** A letter or digit of a script with spaces. The others may touch an address from outside. */
  private static final String SPACED = "[\\p{L}\\p{M}\\p{N}&&[^" + Scripts.UNSPACED + "]]";

  private static final String ADDRESS =
      "(?<![A-Za-z0-9])(?:[A-Za-z][A-Za-z0-9+]{1,15}://|www\\.|mailto:)"
          + "(?:[!#-&(-;=?-_a-~]|'(?=\\w)|"
          + SPACED
          + "|(?<=/)\\p{L}++)++(?<!%(?=[<>]))"
          + "|(?<![\\w.+-])[\\w.+-]{1,64}+@[\\w-]{1,63}+(?:\\.[\\w-]{1,63}+){1,8}";

  private static final String PATH_PART = "(?:[\\w.+~*-]|%\\w|" + SPACED + ")";
  private static final String WORD_START = "(?<![\\w.%/\\\\-])(?<!" + SPACED + ")";

  private static final String CODE =
      WORD_START
          + "(?:"
          + String.join(
              "|",
              "(?<![<)\\]}*])(?:~|\\.\\.?)?/(?=[\\w.])(?:" + PATH_PART + "|/)++",
              "(?:[A-Za-z]:|\\\\)\\\\(?:" + PATH_PART + "|\\\\)++",
              // A file or a host, and any folders before it: columns/rows has no such ending.
              "(?:[\\w-]{1,60}+[/\\\\.]){0,20}(?!\\d++\\.)[\\w-]{1,60}+\\.(?:[a-z][a-z0-9]{1,3}+|(?<=\\w{3}\\.)[cho])(?!"
                  + SPACED
                  + ")(?:/[\\w./~-]*+)?",
              "--[A-Za-z][\\w-]*+",
              "(?<![^\\s\\[(|,'\"„“‚‘»«])-[A-Za-z](?![\\w-]|" + SPACED + ")",
              "`[^`'\\n]{1,100}`|[@#][A-Za-z_]\\w++(?!" + SPACED + ")",
              "0[xX]\\p{XDigit}++",
              "#(?=\\d*+[a-fA-F])\\p{XDigit}{6,8}+(?!\\w)",
              "\\p{XDigit}{8}(?:-\\p{XDigit}{4}){3}-\\p{XDigit}{12}",
              "(?=\\w{0,60}?\\d{3})(?:[A-Za-z_]|\\d++[A-Za-z]++\\d)\\w*+")
          + ")";

  private static final String TIME_OR_DATE =
      "\\d\\d?:\\d\\d(?::\\d\\d)?(?!\\d)|\\d{4}(?<iso>[-/.])[01]?\\d\\k<iso>[0-3]?\\d(?![.,]?\\d)"
          + "|[0-3]?\\d(?<day>[-/.])[0-3]?\\d\\k<day>(?:\\d{4}|(?<!\\.)\\d\\d)(?![.,]?\\d)";

  private static final String NUMERAL =
      "\\p{Nd}{1,3}(?:[ \\u00A0\\u202F\\u2009]\\p{Nd}{3}(?!\\p{Nd})){1,8}(?:[.,]\\p{Nd}++)?"
          + "|\\p{Nd}++(?:[.,'’٫٬]\\p{Nd}++){0,20}";

  private static final String EMOJI =
      "(?=[\\p{IsExtended_Pictographic}&&[^\\x00-\\u22FF]]|\\p{IsEmoji_Presentation}"
          + "|\\p{IsEmoji}[\\uFE0F\\u20E3])\\X";

  private static final Pattern ANY =
      Pattern.compile(
          "(?:%s)|(?<emoji>%s)|(?<tag>%s)|(?<address>%s)|(?<field>%s)|(?<code>%s)|(?<number>%s)"
              .formatted(TIME_OR_DATE, EMOJI, TAG, ADDRESS, PLACEHOLDER, CODE, NUMERAL),
          Pattern.DOTALL);

  private static final Pattern FIELD =
      Pattern.compile("%%|" + BETWEEN_PERCENTS + "|" + VARIABLE + "|(%" + CONVERSION + ")");
  private static final Pattern OPEN_ENDED = Pattern.compile(VARIABLE + "|\\$\\w+|%\\d+");

  private StretchScanner() {}

  /**
   * The stretches of a text, in order.
   *
   * @param paired the names that have a closing tag in the line that the text belongs to
   */
  public static List<Stretch> scan(String text, Set<String> paired, Numbers numbers) {
    List<Stretch> found = new ArrayList<>();
    Matcher match = ANY.matcher(text).useTransparentBounds(true).useAnchoringBounds(false);
    for (int at = 0; find(match, text, at); ) {
      Kind kind = kindOf(match);
      String stretch = match.group();
      if (kind == Kind.TAG && !Tags.isTag(stretch, match.group("name"), paired)) {
        at = match.start() + 1;
        continue;
      }
      if (kind == Kind.ADDRESS || kind == Kind.CODE) {
        stretch = withoutPunctuation(stretch);
      } else if (kind == Kind.NUMBER) {
        stretch = numbers.firstNumeral(stretch);
      }
      if (kind != null && (kind != Kind.NUMBER || Numbers.isLong(stretch))) {
        found.add(new Stretch(kind, match.start(), stretch));
      }
      at = match.start() + stretch.length();
    }
    return found;
  }

  /** Finds the next match. Only a word with more in it than letters can hold the start of one. */
  private static boolean find(Matcher match, String text, int from) {
    int word = from;
    for (int at = from; at < text.length(); at++) {
      if (text.charAt(at) == ' ') {
        word = at + 1;
      } else if (!isProse(text, at)) {
        for (; word <= at; word++) {
          boolean midWord =
              word > 0 && isAsciiLetter(text.charAt(word - 1)) && isAsciiLetter(text.charAt(word));
          if (!midWord && match.region(word, text.length()).lookingAt()) {
            return true;
          }
        }
      }
    }
    return false;
  }

  private static boolean isAsciiLetter(char c) {
    return c < 0x80 && Character.isLetter(c);
  }

  private static boolean isProse(String text, int at) {
    char c = text.charAt(at);
    return switch (c) {
      case ',', '!', '?', '"', '\'', '(', ')', ';', ':' -> true;
      case '.' -> at + 1 == text.length() || text.charAt(at + 1) == ' ';
      case '-' -> at > 0 && Character.isLetter(text.charAt(at - 1));
      default -> Character.isLetter(c) && c != 'ℹ';
    };
  }

  /** Null for a time or a date. */
  private static @Nullable Kind kindOf(Matcher match) {
    if (match.start("field") >= 0) {
      return Kind.PLACEHOLDER;
    }
    for (Kind kind : List.of(Kind.NUMBER, Kind.TAG, Kind.CODE, Kind.ADDRESS, Kind.EMOJI)) {
      if (match.start(kind.name().toLowerCase(Locale.ROOT)) >= 0) {
        return kind;
      }
    }
    return null;
  }

  /** Gives the sentence back its punctuation, and the brackets that the stretch did not open. */
  private static String withoutPunctuation(String stretch) {
    long unopened = stretch.chars().map(c -> bracket(")]}", c) - bracket("([{", c)).sum();
    int end = stretch.length();
    for (; end > 2; end--) {
      char last = stretch.charAt(end - 1);
      if (bracket(")]}", last) > 0 ? unopened-- <= 0 : ".,;:!?-*".indexOf(last) < 0) {
        break;
      }
    }
    return stretch.substring(0, end);
  }

  private static int bracket(String brackets, int c) {
    return brackets.indexOf(c) >= 0 ? 1 : 0;
  }

  public static boolean hasUnnumberedField(String stretch) {
    return stretch.indexOf('%') >= 0
        && FIELD.matcher(stretch).results().anyMatch(field -> field.start(1) >= 0);
  }

  public static boolean isOpenEnded(String placeholder) {
    return OPEN_ENDED.matcher(placeholder).matches();
  }
}
