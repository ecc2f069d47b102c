package trellis.pipeline.stretches;

import trellis.text.Lines;

/** The parts of a number's stretch: {@code -$1,200.50} or {@code 25 kg}. */
public record Quantity(String before, String numeral, String after) {
  static final String FRACTIONS = "¼½¾⅓⅔⅛⅜⅝⅞";

  public static Quantity of(String stretch) {
    int start = 0;
    int end = stretch.length();
    while (start < end && !Character.isDigit(stretch.charAt(start))) {
      start++;
    }
    while (end > start
        && !Character.isDigit(stretch.charAt(end - 1))
        && FRACTIONS.indexOf(stretch.charAt(end - 1)) < 0) {
      end--;
    }
    return new Quantity(
        stretch.substring(0, start), stretch.substring(start, end), stretch.substring(end));
  }

  /** {@code -}, {@code +}, {@code ±} or nothing. */
  public String sign() {
    for (int at = 0; at < before.length(); at++) {
      if (NumberFields.SIGNS.indexOf(before.charAt(at)) >= 0) {
        return before.substring(at, at + 1).replace('−', '-');
      }
    }
    return "";
  }

  /** Its unit or its currency's sign, or nothing. */
  public String unit() {
    for (int at = 0; at < before.length(); at++) {
      if (Units.isCurrency(before.charAt(at))) {
        return before.substring(at, at + 1);
      }
    }
    return after.isEmpty() ? "" : Lines.split(after).getFirst();
  }

  /** The stretch with another numeral. */
  public String with(String other) {
    return before + other + after;
  }
}
