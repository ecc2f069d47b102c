package trellis.pipeline.stretches;

import com.ibm.icu.text.MeasureFormat;
import com.ibm.icu.util.Currency;
import com.ibm.icu.util.Measure;
import com.ibm.icu.util.MeasureUnit;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import trellis.text.Lines;
import trellis.text.Scripts;

/** The units that a number must keep, and what one language calls them, by ICU's CLDR data. */
public final class Units {
  /** Each symbol, and its unit's name in CLDR. */
  private static final Map<String, String> MEASURES =
      table(
          "%=percent kg=kilogram g=gram mg=milligram µg=microgram lb=pound lbs=pound oz=ounce"
              + " km=kilometer m=meter cm=centimeter mm=millimeter ft=foot mi=mile"
              + " mph=mile-per-hour km/h=kilometer-per-hour l=liter ml=milliliter mL=milliliter"
              + " °C=celsius ℃=celsius °F=fahrenheit ℉=fahrenheit kB=kilobyte KB=kilobyte"
              + " MB=megabyte GB=gigabyte TB=terabyte kW=kilowatt kWh=kilowatt-hour Hz=hertz"
              + " kHz=kilohertz MHz=megahertz GHz=gigahertz ms=millisecond px=pixel");

  private static final Map<String, String> CURRENCIES =
      table("$=USD €=EUR £=GBP ¥=JPY ₹=INR ₽=RUB ₩=KRW ₺=TRY ₪=ILS ₴=UAH");

  /** Names are compared by so many letters, since they inflect. */
  private static final int STEM = 6;

  private final Locale language;
  private final Map<String, Set<String>> names = new ConcurrentHashMap<>();

  public Units(Locale language) {
    this.language = language;
  }

  private static Map<String, String> table(String entries) {
    Map<String, String> table = new HashMap<>();
    for (String entry : Lines.split(entries)) {
      int sign = entry.indexOf('=');
      table.put(entry.substring(0, sign), entry.substring(sign + 1));
    }
    return table;
  }

  static boolean isUnit(String symbol) {
    return MEASURES.containsKey(symbol);
  }

  static boolean isCurrency(char c) {
    return Character.getType(c) == Character.CURRENCY_SYMBOL;
  }

  /** Whether two symbols are of one unit. */
  public static boolean areSame(String one, String other) {
    return MEASURES.getOrDefault(one, one).equals(MEASURES.getOrDefault(other, other));
  }

  /** Whether a text has a unit's symbol, or one of its names in this language. */
  public boolean isNamedIn(String text, String symbol) {
    String lower = text.toLowerCase(language);
    return has(lower, symbol.toLowerCase(language))
        || names.computeIfAbsent(symbol, this::namesOf).stream().anyMatch(name -> has(lower, name));
  }

  private static boolean has(String text, String name) {
    String stem = name.substring(0, Math.min(STEM, name.length()));
    boolean isWord = Scripts.isSpacedWordPart(stem.charAt(0));
    for (int at = text.indexOf(stem); at >= 0; at = text.indexOf(stem, at + 1)) {
      int end = at + stem.length();
      if (!isWord
          || ((at == 0 || !Character.isLetter(text.charAt(at - 1)))
              && (stem.length() > 3
                  || end == text.length()
                  || !Character.isLetter(text.charAt(end))))) {
        return true;
      }
    }
    return false;
  }

  private Set<String> namesOf(String symbol) {
    String code = CURRENCIES.get(symbol);
    String measure = MEASURES.get(symbol);
    if (code == null && measure == null) {
      return Set.of();
    }
    MeasureUnit unit =
        code != null ? Currency.getInstance(code) : MeasureUnit.forIdentifier(measure);
    Set<String> found =
        new HashSet<>(code != null ? Set.of(code.toLowerCase(Locale.ROOT)) : Set.of());
    for (var width : List.of(MeasureFormat.FormatWidth.WIDE, MeasureFormat.FormatWidth.SHORT)) {
      MeasureFormat format = MeasureFormat.getInstance(language, width);
      for (int count : new int[] {1, 2, 5}) {
        String name =
            format
                .format(new Measure(count, unit))
                .replaceAll("[\\p{Nd}.,٫\\p{Z}\\p{Cf}]+", " ")
                .strip()
                .toLowerCase(language);
        // Of "US dollars" or "degrees Celsius", people say one word.
        List<String> words = Lines.split(name.replace('-', ' '));
        words.stream().filter(word -> words.size() == 1 || word.length() > 3).forEach(found::add);
      }
    }
    return found;
  }
}
