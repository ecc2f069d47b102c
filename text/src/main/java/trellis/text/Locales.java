package trellis.text;

import com.ibm.icu.util.ULocale;

/** Compares the codes that files and models give their languages. */
public final class Locales {
  /** How well a file's code serves for a wanted one, the worst first. */
  public enum Fit {
    NONE,
    /** Such as {@code de-CH} for {@code de}. */
    SAME_LANGUAGE,
    /** The variant that a code usually means, such as {@code de-DE} for {@code deu_Latn}. */
    USUAL_VARIANT,
    SAME_CODE
  }

  private Locales() {}

  /** {@code de} and {@code deu} fit {@code de-AT}, but {@code de-CH} does not. */
  public static Fit fit(String wanted, String code) {
    if (hyphenated(wanted).equalsIgnoreCase(hyphenated(code))) {
      return Fit.SAME_CODE;
    }
    ULocale a = canonical(wanted);
    ULocale b = canonical(code);
    ULocale fullA = ULocale.addLikelySubtags(a);
    ULocale fullB = ULocale.addLikelySubtags(b);
    boolean otherRegion =
        !a.getCountry().isEmpty()
            && !b.getCountry().isEmpty()
            && !a.getCountry().equals(b.getCountry());
    boolean otherScript =
        impliesScript(a) && impliesScript(b) && !fullA.getScript().equals(fullB.getScript());
    if (a.getLanguage().isEmpty()
        || !a.getLanguage().equals(b.getLanguage())
        || otherRegion
        || otherScript) {
      return Fit.NONE;
    }
    return fullA.equals(fullB) ? Fit.USUAL_VARIANT : Fit.SAME_LANGUAGE;
  }

  private static boolean impliesScript(ULocale locale) {
    return !locale.getScript().isEmpty() || !locale.getCountry().isEmpty();
  }

  /** A code in its usual form: {@code deu} gives {@code de}. Norwegian is taken for Bokmål. */
  public static ULocale canonical(String code) {
    String tag = hyphenated(code).replaceFirst("(?i)^nor?\\b", "nb");
    return ULocale.createCanonical(ULocale.forLanguageTag(tag));
  }

  private static String hyphenated(String code) {
    return code.strip().replace('_', '-');
  }
}
