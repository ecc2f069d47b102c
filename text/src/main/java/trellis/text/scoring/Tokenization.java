package trellis.text.scoring;

import java.util.ArrayList;
import java.util.List;
import trellis.text.InputException;
import trellis.text.Lines;

/** How BLEU finds words. Each gives the words that sacreBLEU's tokeniser of that name gives. */
public enum Tokenization {
  /** WMT's mteval-v13a, the usual choice for detokenised text. */
  MTEVAL_13A("13a"),
  /** Each Chinese character is a word; the rest is split much as by 13a. */
  ZH("zh"),
  /** Each character is a word. */
  CHAR("char"),
  /** Whitespace alone, for text that is tokenised already. */
  NONE("none");

  private static final String ALWAYS_SPLIT = "!\"#$%&()*+/:;<=>?@[\\]^_`{|}~";

  /**
   * First and last characters of the ranges that count as Chinese. In sacreBLEU the range meant for
   * CJK Extension B covers U+2001 to U+2A6D instead, and published scores depend on that.
   */
  private static final char[] CHINESE = {
    0x2001, 0x2A6D, 0x2E80, 0x2FDF, 0x2FF0, 0x303F, 0x3100, 0x312F, 0x31A0, 0x31EF, 0x3200, 0x4DB5,
    0x4E00, 0x9FBB, 0xF900, 0xFA2D, 0xFA30, 0xFA6A, 0xFA70, 0xFAD9, 0xFE10, 0xFE1F, 0xFE30, 0xFE4F,
    0xFF00, 0xFFEF
  };

  private static final int SAMPLED_LINES = 200;

  /** Thai is the first script in Unicode that is written without spaces. */
  private static final int FIRST_UNSPACED = 0xE00;

  /** Amharic and its relatives are written with either this or spaces. */
  private static final int ETHIOPIC_WORD_SEPARATOR = 0x1361;

  /** sacreBLEU warns at so many lines that end in a split-off full stop. */
  private static final int TOKENIZED_LINES = 100;

  private final String label;

  Tokenization(String label) {
    this.label = label;
  }

  /** The tokenisation that sacreBLEU calls {@code name}. */
  public static Tokenization named(String name) {
    for (Tokenization tokenization : values()) {
      if (tokenization.label.equals(name)) {
        return tokenization;
      }
    }
    throw new InputException("unknown tokeniser '" + name + "'; choose 13a, zh, char or none");
  }

  /**
   * The tokenisation for a reference's script. 13a would take a whole clause for one word where no
   * spaces are written, so Chinese gets {@link #ZH}, and Japanese, Thai and the like {@link #CHAR}.
   */
  public static Tokenization suitedTo(List<String> reference) {
    long letters = 0;
    long han = 0;
    long otherUnspaced = 0;
    long words = 0;
    long ethiopicSeparators = 0;
    int stride = 1 + reference.size() / SAMPLED_LINES;
    for (int i = 0; i < reference.size(); i += stride) {
      words += Lines.split(reference.get(i)).size();
      for (int c : Chrf.characters(reference.get(i))) {
        letters += Character.isLetter(c) ? 1 : 0;
        ethiopicSeparators += c == ETHIOPIC_WORD_SEPARATOR ? 1 : 0;
        if (c >= FIRST_UNSPACED) {
          switch (Character.UnicodeScript.of(c)) {
            case HAN -> han++;
            case HIRAGANA,
                KATAKANA,
                THAI,
                LAO,
                KHMER,
                MYANMAR,
                TIBETAN,
                JAVANESE,
                BALINESE,
                BATAK,
                BUGINESE,
                TAI_LE,
                NEW_TAI_LUE,
                TAI_THAM,
                TAI_VIET,
                YI,
                BOPOMOFO ->
                otherUnspaced++;
            default -> {}
          }
        }
      }
    }
    if (ethiopicSeparators > words) {
      return CHAR;
    }
    if (3 * (han + otherUnspaced) <= letters) {
      return MTEVAL_13A;
    }
    return 10 * otherUnspaced < han ? ZH : CHAR;
  }

  /** Whether an output looks tokenised, which lowers its BLEU against a raw reference. */
  public static boolean looksTokenized(List<String> output) {
    return output.stream().filter(line -> line.stripTrailing().endsWith(" .")).count()
        >= TOKENIZED_LINES;
  }

  /** The words of a line. */
  public List<String> words(String line) {
    return switch (this) {
      case MTEVAL_13A -> splitPunctuation(unescape(line), false);
      case ZH -> splitPunctuation(line, true);
      case CHAR -> characters(line);
      case NONE -> Lines.split(line);
    };
  }

  /** The name that sacreBLEU uses. */
  @Override
  public String toString() {
    return label;
  }

  private static String unescape(String line) {
    String text = line.replace("<skipped>", "");
    return text.indexOf('&') < 0
        ? text
        : text.replace("&quot;", "\"")
            .replace("&amp;", "&")
            .replace("&lt;", "<")
            .replace("&gt;", ">");
  }

  private static List<String> characters(String line) {
    List<String> words = new ArrayList<>();
    for (int c : Chrf.characters(line)) {
      words.add(Character.toString(c));
    }
    return words;
  }

  /**
   * Does in one pass what mteval does in four substitutions. Symbols always stand alone, a hyphen
   * does after a digit, and a stop (a dot or comma) does unless it lies between digits.
   */
  private static List<String> splitPunctuation(String line, boolean chinese) {
    String text = chinese ? strip(line) : line;
    List<String> words = new ArrayList<>();
    int start = 0;
    boolean stopMatched = false;
    for (int at = 0; at < text.length(); at++) {
      char c = text.charAt(at);
      boolean alone;
      if (c == '.' || c == ',') {
        // 13a pads the line with spaces and zh does not, so for zh an edge acts as a digit.
        boolean afterDigit = at == 0 ? chinese : isDigit(text.charAt(at - 1));
        boolean beforeDigit = at + 1 == text.length() ? chinese : isDigit(text.charAt(at + 1));
        // A substitution's matches cannot overlap, so it sees only every other stop of a run.
        stopMatched = !afterDigit && !stopMatched;
        alone = stopMatched || !beforeDigit;
      } else {
        stopMatched = false;
        alone =
            c == '-'
                ? at > 0 && isDigit(text.charAt(at - 1))
                : c < 0x80 ? isSymbol(c) : chinese && isChinese(c);
      }
      boolean space = Lines.isWhitespace(c);
      if (alone || space) {
        if (at > start) {
          words.add(text.substring(start, at));
        }
        if (!space) {
          words.add(String.valueOf(c));
        }
        start = at + 1;
      }
    }
    if (start < text.length()) {
      words.add(text.substring(start));
    }
    return words;
  }

  private static String strip(String line) {
    return String.join(" ", Lines.split(line));
  }

  private static boolean isDigit(char c) {
    return c >= '0' && c <= '9';
  }

  private static boolean isSymbol(char c) {
    return (c < 'a' || c > 'z') && ALWAYS_SPLIT.indexOf(c) >= 0;
  }

  private static boolean isChinese(char c) {
    for (int i = 0; i < CHINESE.length && c >= CHINESE[i]; i += 2) {
      if (c <= CHINESE[i + 1]) {
        return true;
      }
    }
    return false;
  }
}
