package trellis.nmt.prompt;

import com.ibm.icu.util.ULocale;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import trellis.text.InputException;
import trellis.text.Locales;

/** What prompts call a language, from its code. */
public final class LanguageNames {
  private LanguageNames() {}

  /** In English, with the variety if the code names one: "Brazilian Portuguese" for pt-BR. */
  static String withVariety(String code) {
    ULocale locale = known(code);
    return locale.getCountry().isEmpty() || isChinese(code)
        ? plain(code)
        : new ULocale(locale.getLanguage(), locale.getCountry())
            .getDisplayNameWithDialect(ULocale.ENGLISH);
  }

  /** In English, as the translators' lists of their languages have it. */
  static String plain(String code) {
    return isTraditionalChinese(code)
        ? "Traditional Chinese"
        : new ULocale(language(code).replaceFirst("^nb$", "no"))
            .getDisplayLanguage(ULocale.ENGLISH);
  }

  static String inChinese(String code) {
    return isTraditionalChinese(code) ? "繁体中文" : known(code).getDisplayLanguage(ULocale.CHINESE);
  }

  /** The shortest code of the language alone: {@code de} for {@code deu_Latn}. */
  static String language(String code) {
    return known(code).getLanguage();
  }

  /** The code as BCP 47 writes it, without a script that goes without saying. */
  static String tag(String code) {
    ULocale locale = known(code);
    String usual = ULocale.addLikelySubtags(new ULocale(locale.getLanguage())).getScript();
    return locale.getScript().equals(usual) && !isChinese(code)
        ? new ULocale(locale.getLanguage(), locale.getCountry()).toLanguageTag()
        : locale.toLanguageTag();
  }

  static boolean isChinese(String code) {
    return Locales.canonical(code).getLanguage().equals("zh");
  }

  static boolean isTraditionalChinese(String code) {
    return isChinese(code) && ULocale.addLikelySubtags(known(code)).getScript().equals("Hant");
  }

  /** The same few words in any language, by which to compare how many tokens languages take. */
  public static String sample(String code) {
    ULocale locale = Locales.canonical(code);
    return Stream.of("US", "GB", "ZA", "AE", "NZ", "SA", "CF", "DO", "KR", "CH")
        .map(country -> new ULocale("", country).getDisplayCountry(locale))
        .collect(Collectors.joining(" "));
  }

  private static ULocale known(String code) {
    ULocale locale = Locales.canonical(code);
    if (locale.getDisplayLanguage(ULocale.ENGLISH).equals(locale.getLanguage())) {
      throw new InputException(
          "'" + code + "' is not the code of a language, as de, pt-BR and zh-Hant are");
    }
    return locale;
  }
}
