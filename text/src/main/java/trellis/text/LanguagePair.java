package trellis.text;

import java.util.List;
import java.util.Locale;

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

  static boolean isLanguageCode(String cell) {
    String tag = canonical(cell);
    return tag.matches("[a-z]{2}(-[a-z]{2})?")
        && List.of(Locale.getISOLanguages()).contains(tag.substring(0, 2));
  }

  /** A language's code or name outranks a role, since a table may be used in either direction. */
  private int column(List<String> header, String language, List<String> roles) {
    List<String> cells = header.stream().map(LanguagePair::canonical).toList();
    Locale locale = Locale.forLanguageTag(canonical(language));
    List<String> names =
        List.of(Locale.ENGLISH, Locale.forLanguageTag(source), Locale.forLanguageTag(target))
            .stream()
            .map(reader -> canonical(locale.getDisplayLanguage(reader)))
            .toList();
    int best = cells.indexOf(canonical(language));
    for (int i = 0; best < 0 && i < cells.size(); i++) {
      String cell = cells.get(i);
      boolean isTag = cell.matches("[a-z]{2,3}(-[a-z0-9]{2,4})*") && fit(language, cell) > NO_MATCH;
      best = isTag || (!cell.isEmpty() && names.contains(cell)) ? i : -1;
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
