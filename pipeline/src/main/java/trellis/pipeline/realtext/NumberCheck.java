package trellis.pipeline.realtext;

import java.math.BigDecimal;
import java.text.Normalizer;
import java.time.Month;
import java.time.format.TextStyle;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import trellis.pipeline.stretches.Numbers;
import trellis.pipeline.stretches.Quantity;
import trellis.pipeline.stretches.Stretch;
import trellis.pipeline.stretches.Stretch.Kind;
import trellis.pipeline.stretches.Units;

/**
 * Judges what an output makes of a sentence's numbers. Each must keep its value, its sign and its
 * unit, in figures or in words.
 *
 * @param formatted whether a percent sign would be read as a field
 */
record NumberCheck(Treatment treatment, Marked source, boolean formatted) {
  private static final Pattern DIGITS = Pattern.compile("\\p{Nd}+");

  /** How far from its number a unit or the word for minus may stand. */
  private static final int REACH = 24;

  /** What follows the number of a month in Chinese, Japanese and Korean. */
  private static final String MONTH_SIGNS = "月월";

  /** How the model is to see a number: without a sign or a unit that it cannot read. */
  static String shown(String number, Unseen unseen) {
    Quantity quantity = Quantity.of(number);
    return unseen.knowsAll(quantity.with("")) ? number : quantity.numeral();
  }

  /** The source's number as the output is to spell it; null if the one found there is not it. */
  @Nullable Stretch match(Stretch own, Stretch found, String output) {
    if (found.text().equals(own.output())) {
      return own;
    }
    if (own.kind() == Kind.TIME) {
      return runs(own.text()).equals(runs(found.text())) ? own.becoming(found.text()) : null;
    }
    Quantity wanted = Quantity.of(own.output());
    Quantity given = Quantity.of(found.text());
    String numeral = isAsGood(given.numeral(), own) ? given.numeral() : wanted.numeral();
    if (given.with("").isEmpty() && !shown(own.text(), treatment.unseen()).equals(own.text())) {
      return own.becoming(wanted.with(numeral));
    }
    boolean unitFits =
        wanted.unit().isEmpty()
            ? !(formatted && given.unit().equals("%"))
            : given.unit().isEmpty()
                ? hasUnit(wanted, output, found.start(), found.end())
                : Units.areSame(wanted.unit(), given.unit());
    boolean signFits =
        given.sign().isEmpty()
            ? hasSign(wanted, output, found.start())
            : given.sign().equals(wanted.sign())
                || (wanted.sign().isEmpty()
                    && treatment.source.numberWords().saysMinus(source.text()));
    return unitFits && signFits ? own.becoming(given.with(numeral)) : null;
  }

  /**
   * The model's own separators stay if they give the same value. ASCII digits are read anywhere.
   */
  private boolean isAsGood(String numeral, Stretch own) {
    BigDecimal value = treatment.target.numbers().value(numeral);
    BigDecimal wanted = value(own);
    return own.kind() == Kind.NUMBER
        && value != null
        && wanted != null
        && numeral.charAt(0) < 0x80
        && value.compareTo(wanted) == 0;
  }

  private @Nullable BigDecimal value(Stretch own) {
    return treatment.source.numbers().value(Quantity.of(own.text()).numeral());
  }

  private boolean hasUnit(Quantity wanted, String text, int start, int end) {
    return wanted.unit().isEmpty()
        || treatment.targetUnits.isNamedIn(
            text.substring(Math.max(0, start - REACH / 2), Math.min(text.length(), end + REACH)),
            wanted.unit());
  }

  private boolean hasSign(Quantity wanted, String text, int start) {
    return wanted.sign().isEmpty()
        || (wanted.sign().equals("-")
            && treatment
                .target
                .numberWords()
                .saysMinus(text.substring(Math.max(0, start - REACH), start)));
  }

  /** Whether a number of the output that matches none of the source's has no business there. */
  boolean isGain(Stretch found, boolean repeated, String output) {
    List<Stretch> numbers = source.stretches().stream().filter(Stretch::isNumeric).toList();
    // Times, scales, months and words are said with other figures.
    if (numbers.isEmpty()
        || numbers.stream().anyMatch(own -> own.kind() == Kind.TIME || scale(own) != null)
        || isMonth(output, found.end())) {
      return false;
    }
    String digits = Numbers.digits(found.text());
    boolean inAnother =
        source.stretches().stream()
                .anyMatch(
                    s ->
                        !(s.isNumeric() && Numbers.digits(s.text()).equals(digits))
                            && runs(s.text()).contains(digits))
            || Normalizer.normalize(source.output(), Normalizer.Form.NFKC).length()
                != source.output().length();
    return !inAnother
        && (repeated || treatment.target.numbers().scaleAt(output, found.end()) == null)
        && inWords(treatment.source, source.text(), digits).isEmpty();
  }

  private static boolean isMonth(String text, int end) {
    int at = text.startsWith(" ", end) ? end + 1 : end;
    return at < text.length() && MONTH_SIGNS.indexOf(text.charAt(at)) >= 0;
  }

  /**
   * Whether an output says a number in some other way than the scanner reads.
   *
   * @param rest the output without the stretches that it was found to have
   * @param earlier how many equal numbers have been looked for there already
   */
  boolean isSaid(Stretch own, String rest, int earlier) {
    if (own.kind() == Kind.TIME) {
      return saysTime(runs(own.text()), own.text(), rest);
    }
    Quantity wanted = Quantity.of(own.output());
    List<int[]> places = new ArrayList<>(inFigures(rest, wanted.numeral()));
    BigDecimal value = value(own);
    if (places.size() <= earlier
        && own.kind() == Kind.NUMBER
        && value != null
        && value.scale() == 0) {
      places.addAll(inWords(treatment.target, rest, value.toPlainString()));
    }
    places.removeIf(at -> !hasSign(wanted, rest, at[0]) || !hasUnit(wanted, rest, at[0], at[1]));
    return places.size() > earlier
        || saysValue(own, rest)
        || saysMonth(own, rest)
        || saysFraction(wanted, rest);
  }

  private static List<int[]> inFigures(String text, String numeral) {
    Pattern alone = Pattern.compile("(?<!\\d[.,]?)" + Pattern.quote(numeral) + "(?![.,]?\\d)");
    return alone.matcher(text).results().map(at -> new int[] {at.start(), at.end()}).toList();
  }

  private static List<int[]> inWords(Treatment.Language language, String text, String digits) {
    return digits.length() > 12 || (digits.length() > 1 && digits.charAt(0) == '0')
        ? List.of()
        : language.numberWords().find(text, Long.parseLong(digits));
  }

  /** As 820万 says 8,200,000, and as 8.2 million says 820万. */
  private boolean saysValue(Stretch own, String text) {
    BigDecimal value = value(own);
    BigDecimal scale = scale(own);
    Quantity quantity = Quantity.of(own.text());
    return value != null
        && (scale != null || value.precision() > 3)
        && hasUnit(quantity, text, 0, text.length())
        && (quantity.sign().isEmpty() || text.contains(quantity.sign()))
        && treatment.target.numbers().hasValue(text, scale == null ? value : value.multiply(scale));
  }

  private boolean saysMonth(Stretch own, String text) {
    String digits = Numbers.digits(own.text());
    int month =
        digits.length() <= 2 && isMonth(source.text(), source.placeOf(own) + 1)
            ? Integer.parseInt(digits)
            : 0;
    if (month < 1 || month > 12) {
      return false;
    }
    Locale language = treatment.target.locale();
    String name = Month.of(month).getDisplayName(TextStyle.FULL, language).toLowerCase(language);
    return text.toLowerCase(language).contains(name.substring(0, Math.min(3, name.length())));
  }

  /** As 1 1/2 says 1½. */
  private static boolean saysFraction(Quantity wanted, String text) {
    String slashed = Normalizer.normalize(wanted.numeral(), Normalizer.Form.NFKC).replace('⁄', '/');
    return slashed.contains("/")
        && text.contains(
            slashed.substring(0, slashed.length() - 3)
                + " "
                + slashed.substring(slashed.length() - 3));
  }

  /** A date's month may become its name, and an hour may change clocks. */
  private boolean saysTime(List<String> parts, String time, String text) {
    List<Integer> given =
        runs(text).stream().filter(run -> run.length() < 9).map(Integer::valueOf).toList();
    List<Integer> wanted = parts.stream().map(Integer::valueOf).toList();
    if (wanted.size() == 3 && !time.contains(":")) {
      List<Integer> absent =
          wanted.stream()
              .filter(part -> !given.contains(part) && !given.contains(2000 + part))
              .toList();
      return absent.size() <= 1 && absent.stream().allMatch(part -> part <= 12);
    }
    int hour = wanted.getFirst();
    boolean sharp = wanted.stream().skip(1).allMatch(part -> part == 0);
    if (given.stream().anyMatch(part -> part <= 24 && part % 12 == hour % 12)) {
      return wanted.stream().skip(1).allMatch(part -> part == 0 || given.contains(part));
    }
    // "Half past ten" is "halb elf".
    return IntStream.of(hour, (hour + 11) % 12 + 1, sharp ? hour : hour % 12 + 1)
        .anyMatch(spoken -> !treatment.target.numberWords().find(text, spoken).isEmpty());
  }

  private static List<String> runs(String text) {
    return DIGITS.matcher(text).results().map(run -> Numbers.digits(run.group())).toList();
  }

  /** What the word after a number multiplies it by; null if it is no word like "million". */
  private @Nullable BigDecimal scale(Stretch own) {
    return own.kind() == Kind.NUMBER
        ? treatment.source.numbers().scaleAt(source.text(), source.placeOf(own) + 1)
        : null;
  }

  /** Whether its figures would be wrong in the target, which has no word for its scale. */
  boolean needsOtherFigures(Stretch own) {
    BigDecimal scale = scale(own);
    return scale != null && !treatment.target.numbers().hasScale(scale);
  }

  /** Whether an accepted output may still have lost a number's scale, or a time's minutes. */
  boolean isInDoubt(Stretch own, Marked output) {
    boolean kept = output.placeOf(own) >= 0;
    if (own.kind() == Kind.TIME) {
      return !kept
          && own.text().contains(":")
          && !own.text().endsWith(":00")
          && runs(output.text()).isEmpty();
    }
    return scale(own) != null
        && (kept || needsOtherFigures(own))
        && !saysValue(own, output.output());
  }
}
