package trellis.text;

import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import trellis.text.Heading.Role;
import trellis.text.Locales.Fit;
import trellis.text.TsvRows.Row;

/**
 * Which columns of a table hold what, counted from 0.
 *
 * @param context -1 if none does
 */
record TableHeader(int source, int target, int context, int columns) {
  static final TableHeader NONE = new TableHeader(0, 1, -1, 2);

  /**
   * Reads a first row. It is empty if the row is a pair like any other.
   *
   * @throws InputException if it is a header of other languages, or may be one in the other order
   */
  static Optional<TableHeader> of(Row row, LanguagePair languages, String file) {
    var reader = new Heading.Reader(languages);
    List<Heading> cells = row.cells().stream().map(reader::read).toList();
    List<String> named =
        cells.stream().map(Heading::language).filter(code -> !code.isEmpty()).toList();
    int source = column(cells, languages.source(), languages.target());
    int target = column(cells, languages.target(), languages.source());
    // A language's name outranks a role, since a table may be used in either direction.
    if (source < 0 && (target >= 0 || has(cells, Role.TARGET))) {
      source = unnamed(cells, Role.SOURCE, target >= 0);
    }
    if (target < 0 && source >= 0) {
      target = unnamed(cells, Role.TARGET, !cells.get(source).language().isEmpty());
    }
    if (source >= 0 && target >= 0 && source != target) {
      int context = only(cells, cell -> cell.role() == Role.CONTEXT);
      return Optional.of(new TableHeader(source, target, context, cells.size()));
    }
    List<String> filled = row.cells().stream().filter(cell -> !Lines.isBlank(cell)).toList();
    // "Deutsch" and "German" are a pair, since a translation names the same language.
    boolean isPair =
        named.size() == filled.size()
            && named.stream().allMatch(code -> Locales.fit(named.getFirst(), code) != Fit.NONE);
    long headings = cells.stream().filter(cell -> cell.pure() || cell.byName()).count();
    if (isPair || named.isEmpty() || filled.size() < 2) {
      return Optional.empty();
    }
    if (headings >= Math.min(filled.size(), 3) || contradicts(cells, languages)) {
      throw new InputException(
          file,
          row.line(),
          "the header names %s, not %s and %s; make the first row those two codes, in the columns' order"
              .formatted(String.join(", ", filled), languages.source(), languages.target()));
    }
    return Optional.empty();
  }

  /** Whether one of the first two cells is just the name of a language that it should not hold. */
  private static boolean contradicts(List<Heading> cells, LanguagePair languages) {
    List<String> expected = List.of(languages.source(), languages.target());
    return IntStream.range(0, 2)
        .anyMatch(
            i ->
                cells.get(i).pure()
                    && cells.get(i).byName()
                    && cells.get(i).fit(expected.get(i)) == Fit.NONE);
  }

  /** The one column that names a language best, or -1. */
  private static int column(List<Heading> cells, String wanted, String other) {
    Fit best =
        cells.stream()
            .map(cell -> cell.fit(wanted))
            .max(Comparator.naturalOrder())
            .orElse(Fit.NONE);
    Predicate<Heading> fits =
        cell ->
            best != Fit.NONE && cell.fit(wanted) == best && cell.fit(other).compareTo(best) <= 0;
    // "German" goes before "German notes".
    int pure = only(cells, fits.and(Heading::pure));
    return pure >= 0 ? pure : only(cells, fits);
  }

  /**
   * The column that has a role and no language. Beside one that names the other language, any
   * heading will do, as in "English" and "Translation".
   */
  private static int unnamed(List<Heading> cells, Role role, boolean besideName) {
    Predicate<Heading> free = cell -> cell.pure() && cell.language().isEmpty();
    int own = only(cells, free.and(cell -> cell.role() == role));
    return own >= 0 || !besideName
        ? own
        : only(cells, free.and(cell -> cell.role() != Role.CONTEXT));
  }

  private static boolean has(List<Heading> cells, Role role) {
    return cells.stream().anyMatch(cell -> cell.role() == role);
  }

  private static int only(List<Heading> cells, Predicate<Heading> test) {
    int[] found = IntStream.range(0, cells.size()).filter(i -> test.test(cells.get(i))).toArray();
    return found.length == 1 ? found[0] : -1;
  }
}
