package trellis.text;

import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.MissingResourceException;
import java.util.Optional;
import java.util.stream.Stream;

/** The two languages that are wanted of a file, and how files name them. */
record LanguagePair(String source, String target) {
  static final int NO_MATCH = 0;
  private static final int SAME_LANGUAGE = 1;
  private static final int SAME_TAG = 2;

  /** How well a tag fits: {@code de} fits {@code de-AT}, but {@code de-CH} does not. */
  static int fit(String wanted, String tag) {
    String a = canonical(wanted);
    String b = canonical(tag);
    if (a.equals(b)) {
      return SAME_TAG;
    }
    return a.startsWith(b + "-") || b.startsWith(a + "-") ? SAME_LANGUAGE : NO_MATCH;
  }

  /** The column that a header gives the source, or -1. */
  int sourceColumn(List<String> header) {
    return column(header, source, List.of("source", "src", "term"));
  }

  /** The column that a header gives the target, or -1. */
  int targetColumn(List<String> header) {
    return column(header, target, List.of("target", "tgt", "trg", "translation"));
  }

  /** Whether each cell is the code or the name of another language, as in a header. */
  boolean areLanguages(List<String> cells) {
    return cells.stream().map(this::languageIn).flatMap(Optional::stream).distinct().count()
        == cells.size();
  }

  private Optional<String> languageIn(String cell) {
    String label = label(cell);
    List<String> all = List.of(Locale.getISOLanguages());
    return label.matches("[a-z]{2}(-[a-z]{2})?") && all.contains(label.substring(0, 2))
        ? Optional.of(label)
        : all.stream().filter(code -> namesOf(code).contains(label)).findFirst();
  }

  /** What a language is called in English, and in the two languages. */
  private List<String> namesOf(String language) {
    Locale locale = Locale.forLanguageTag(canonical(language));
    return Stream.of("en", source, target)
        .map(
            reader ->
                canonical(locale.getDisplayLanguage(Locale.forLanguageTag(canonical(reader)))))
        .filter(name -> !name.isEmpty())
        .toList();
  }

  /** Such as {@code deu}, or the language's own code if it has no other. */
  private static String threeLetters(String language) {
    try {
      String code = Locale.forLanguageTag(canonical(language)).getISO3Language();
      return code.isEmpty() ? language : code;
    } catch (MissingResourceException unknown) {
      return language;
    }
  }

  /** A header's cell, without a remark such as that of {@code English (US)}. */
  private static String label(String cell) {
    String text = canonical(cell);
    int remark = text.indexOf('(');
    return remark > 0 && text.endsWith(")") ? text.substring(0, remark).strip() : text;
  }

  /** A language's code or name outranks a role, since a table may be used in either direction. */
  private int column(List<String> header, String language, List<String> roles) {
    List<String> labels = header.stream().map(LanguagePair::label).toList();
    // Where only their remarks tell two columns apart, neither is taken for the language.
    List<String> cells =
        header.stream()
            .map(
                cell ->
                    Collections.frequency(labels, label(cell)) == 1 ? label(cell) : canonical(cell))
            .toList();
    List<String> names = namesOf(language);
    int best = cells.indexOf(canonical(language));
    for (int i = 0; best < 0 && i < cells.size(); i++) {
      String cell = cells.get(i);
      boolean isTag =
          cell.matches("[a-z]{2,3}(-[a-z0-9]{2,4})*")
              && (fit(language, cell) > NO_MATCH || fit(threeLetters(language), cell) > NO_MATCH);
      best = isTag || names.contains(cell) ? i : -1;
    }
    for (int i = 0; best < 0 && i < cells.size(); i++) {
      best = roles.contains(cells.get(i)) ? i : -1;
    }
    return best;
  }

  private static String canonical(String tag) {
    return Lines.normalize(tag).strip().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
