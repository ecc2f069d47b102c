package trellis.pipeline.stretches;

import java.math.BigDecimal;
import java.text.DecimalFormatSymbols;
import java.text.NumberFormat;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import trellis.text.Lazy;
import trellis.text.Scripts;

/** How one language writes numbers, by the JDK's CLDR data, which is loaded when first needed. */
public final class Numbers {
  /** A numeral whose digits are ASCII, with g for a group separator and d for the decimal one. */
  private static final Pattern WELL_FORMED =
      Pattern.compile("(?:\\d+|[1-9]\\d{0,2}(?:g\\d{3})+|[1-9]\\d?(?:g\\d\\d)+g\\d{3})(?:d\\d+)?");

  private static final Pattern NUMERAL = Pattern.compile("\\p{Nd}++(?:[.,]\\p{Nd}++){0,5}");
  private static final String SPACES = NumberFields.SPACES;

  private final Locale locale;
  private final Lazy<DecimalFormatSymbols> symbols;
  private final Lazy<Map<String, BigDecimal>> scales = new Lazy<>(this::scaleWords);

  public Numbers(Locale locale) {
    this.locale = locale;
    symbols = new Lazy<>(() -> DecimalFormatSymbols.getInstance(locale));
  }

  /** Its digits alone, in ASCII. */
  public static String digits(String numeral) {
    var digits = new StringBuilder();
    for (int at = 0; at < numeral.length(); at++) {
      if (Character.isDigit(numeral.charAt(at))) {
        digits.append(digit(numeral.charAt(at)));
      }
    }
    return digits.toString();
  }

  private static int digit(int c) {
    return Character.digit(c, 10);
  }

  /** {@code 1 250} is one number in French, and two in English; {@code 10 000} is one anywhere. */
  boolean groupsBySpaces(String numerals) {
    return numerals.indexOf(' ') < 0
        || numerals.contains(" 000")
        || SPACES.indexOf(symbols.get().getGroupingSeparator()) >= 0;
  }

  /** Null if this language does not write numbers so. */
  private @Nullable String shape(String numeral) {
    var shape = new StringBuilder();
    for (int c : numeral.codePoints().toArray()) {
      if (Character.isDigit(c)) {
        shape.append(digit(c));
      } else if (c == symbols.get().getDecimalSeparator() || c == '٫') {
        shape.append('d');
      } else if (c == symbols.get().getGroupingSeparator() || (SPACES + "'’٬").indexOf(c) >= 0) {
        shape.append('g');
      } else {
        return null;
      }
    }
    return shape.length() < 100 && WELL_FORMED.matcher(shape).matches() ? shape.toString() : null;
  }

  public @Nullable BigDecimal value(String numeral) {
    String shape = shape(numeral);
    return shape == null ? null : new BigDecimal(shape.replace("g", "").replace('d', '.'));
  }

  /** A numeral in another language's digits and separators; unchanged if it is no number here. */
  public String respell(String numeral, Numbers target) {
    String shape = shape(numeral);
    if (shape == null) {
      return numeral;
    }
    DecimalFormatSymbols theirs = target.symbols.get();
    var spelled = new StringBuilder();
    for (int at = 0; at < shape.length(); at++) {
      char c = shape.charAt(at);
      spelled.append(
          switch (c) {
            case 'g' -> theirs.getGroupingSeparator();
            case 'd' -> theirs.getDecimalSeparator();
            default -> (char) (theirs.getZeroDigit() + c - '0');
          });
    }
    return spelled.toString();
  }

  public boolean putsPercentFirst() {
    return NumberFormat.getPercentInstance(locale).format(1).startsWith("%");
  }

  /** What the word at a place multiplies a number by, or null if it is no word like "million". */
  public @Nullable BigDecimal scaleAt(String text, int at) {
    int start = at < text.length() && SPACES.indexOf(text.charAt(at)) >= 0 ? at + 1 : at;
    if (start == text.length() || !Character.isLetter(text.charAt(start))) {
      return null;
    }
    BigDecimal scale = null;
    for (int end = start + 1; end <= Math.min(text.length(), start + 16); end++) {
      if (end == text.length() || !Scripts.isSpacedWordPart(text.charAt(end))) {
        scale = scales.get().getOrDefault(text.substring(start, end).toLowerCase(locale), scale);
      }
    }
    return scale;
  }

  /** Whether the language has a word for a scale. English has none for 万, ten thousand. */
  public boolean hasScale(BigDecimal scale) {
    return scales.get().containsValue(scale);
  }

  /** Whether a text gives a value, maybe with a scale word, as 820万 does 8,200,000. */
  public boolean hasValue(String text, BigDecimal wanted) {
    for (Matcher match = NUMERAL.matcher(text); match.find(); ) {
      BigDecimal value = value(match.group());
      BigDecimal scale = Objects.requireNonNullElse(scaleAt(text, match.end()), BigDecimal.ONE);
      if (value != null && value.multiply(scale).compareTo(wanted) == 0) {
        return true;
      }
    }
    return false;
  }

  private Map<String, BigDecimal> scaleWords() {
    Map<String, BigDecimal> words = new HashMap<>();
    for (NumberFormat.Style style : NumberFormat.Style.values()) {
      NumberFormat format = NumberFormat.getCompactNumberInstance(locale, style);
      for (long power = 1000; power <= 1_000_000_000_000L; power *= 10) {
        for (long count : new long[] {1, 2, 5}) {
          String written = format.format(count * power).toLowerCase(locale);
          String word = written.replaceAll("[^\\p{L}\\p{M}]", "");
          // One Latin letter is as likely a unit, as in 100 m.
          boolean unit = word.length() == 1 && !Scripts.isUnspaced(word.charAt(0));
          if (!word.isEmpty() && !unit && digits(written).length() == 1) {
            words.putIfAbsent(word, BigDecimal.valueOf(power));
          }
        }
      }
    }
    return words;
  }
}
