package trellis.pipeline.stretches;

import java.util.List;
import java.util.Locale;
import java.util.Set;
import trellis.pipeline.stretches.Stretch.Kind;
import trellis.text.Lines;
import trellis.text.Scripts;

/**
 * Decides which of a source's numbers get the target's separators. {@code 1,200.50} is a quantity,
 * but {@code section 4.12} and {@code (100,200)} only look like one.
 */
public record Respelling(Numbers source, Numbers target) {
  private static final Set<String> NAMING_WORDS =
      Set.copyOf(
          Lines.split(
              "version release section subsection chapter figure fig. table step rule clause"
                  + " article paragraph item exercise equation no. v. § abschnitt kapitel abbildung"
                  + " tabelle nr. chapitre versión sección capítulo versione sezione versie"));

  /**
   * The number with its output. One that is surely a name becomes a {@link Kind#LABEL}. One that
   * could be either keeps its spelling, unless the model itself gives the same value in the
   * target's.
   */
  public Stretch of(Stretch number, String line) {
    Quantity quantity = Quantity.of(number.text());
    String numeral = quantity.numeral();
    Stretch respelled = number.becoming(quantity.with(source.respell(numeral, target)));
    if (numeral.chars().allMatch(Character::isDigit)) {
      return respelled;
    }
    Stretch label = new Stretch(Kind.LABEL, number.start(), number.text());
    long marks = numeral.chars().filter(c -> !Character.isDigit(c)).distinct().count();
    if (source.value(numeral) == null) {
      return label;
    }
    if (!quantity.unit().isEmpty() || marks > 1) {
      return respelled;
    }
    var c = new Cursor(line);
    c.at = number.end();
    boolean counts = c.eatOneOf(NumberFields.SPACES) && Character.isLetter(c.peek());
    if (isName(c, number, numeral) || (!counts && isColour(numeral))) {
      return label;
    }
    boolean likeVersion =
        numeral.matches("[1-9]\\d*\\.(\\d\\d?|\\d{4,})") && quantity.sign().isEmpty();
    return likeVersion && source.scaleAt(line, number.end()) == null ? number : respelled;
  }

  private boolean isName(Cursor c, Stretch number, String numeral) {
    char before = c.charAt(number.start() - 1);
    if (("([{".indexOf(before) >= 0 && ")]}".indexOf(c.charAt(number.end())) >= 0)
        || Scripts.isSpacedWordPart(before)
        || before == '§'
        || ("-_=".indexOf(before) >= 0 && Character.isLetter(c.charAt(number.start() - 2)))
        || (numeral.matches("\\d\\d?\\.\\d\\d")
            && NumberFields.isClockWord(c.text, number.end()))) {
      return true;
    }
    List<String> words =
        Lines.split(c.text.substring(Math.max(0, number.start() - 30), number.start()));
    if (words.isEmpty() || !numeral.contains(".")) {
      return false;
    }
    // A product's name, as in "Python 3.12".
    String word = words.getLast();
    return NAMING_WORDS.contains(word.toLowerCase(Locale.ROOT))
        || (numeral.matches("[1-9]\\d*\\.\\d\\d?") && word.matches("\\p{Lu}[\\p{L}+#]*"));
  }

  /** Three or more numbers up to 255, as in {@code 255,128,100}. */
  private static boolean isColour(String numeral) {
    return numeral.matches("(1?\\d?\\d|2[0-4]\\d|25[0-5])([.,](1\\d\\d|2[0-4]\\d|25[0-5])){2,}");
  }
}
