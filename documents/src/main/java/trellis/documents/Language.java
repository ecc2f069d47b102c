package trellis.documents;

import com.ibm.icu.util.ULocale;
import java.util.Set;

/** A model's language, and how files name it. */
final class Language {
  private static final Set<String> ISO_CODES = Set.of(ULocale.getISOLanguages());

  private final String name;
  private final ULocale locale;

  /** Takes any usual spelling, such as {@code de}, {@code pt_BR} or {@code deu_Latn}. */
  Language(String name) {
    this.name = name;
    locale = parse(name);
  }

  private static ULocale parse(String tag) {
    // gettext's "sr_RS.UTF-8@latin" has more than a tag can.
    return ULocale.createCanonical(
        ULocale.forLanguageTag(tag.strip().replaceFirst("(?s)[.@].*", "").replace('_', '-')));
  }

  /** False for a name such as {@code src}, which a corpus may have had. */
  boolean isKnown() {
    return ISO_CODES.contains(locale.getLanguage()) && !name.matches("src|tgt|trg");
  }

  /** Whether a file's tag names this language, in whatever region. */
  boolean is(String tag) {
    return isKnown() && family(parse(tag)).equals(family(locale));
  }

  /** Whether a file's tag surely names another language. */
  boolean contradicts(String tag) {
    return isKnown() && ISO_CODES.contains(parse(tag).getLanguage()) && !is(tag);
  }

  private static String family(ULocale locale) {
    return locale.getLanguage().equals("nb") ? "no" : locale.getLanguage();
  }

  ULocale locale() {
    return locale;
  }

  /** As BCP 47 writes it, without a script that goes without saying. */
  String tag() {
    if (!isKnown()) {
      return name;
    }
    var usual = ULocale.addLikelySubtags(new ULocale(locale.getLanguage(), locale.getCountry()));
    String script = locale.getScript().equals(usual.getScript()) ? "" : locale.getScript();
    return new ULocale.Builder().setLocale(locale).setScript(script).build().toLanguageTag();
  }

  /** With its likeliest region, as in {@code de-DE}. */
  String regionalTag() {
    return locale.getLanguage() + "-" + ULocale.addLikelySubtags(locale).getCountry();
  }

  @Override
  public String toString() {
    return name;
  }
}
