package trellis.text;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import trellis.text.PairFile.Pair;
import trellis.text.TsvRows.Row;

/** The pairs of a tab-separated table: two columns, or those that a header names. */
final class TsvPairs {
  /** So many rows with one cell may be a title above a header. */
  private static final int MAX_TITLE_ROWS = 10;

  private final LanguagePair languages;
  private final boolean glossary;
  private final Consumer<Pair> action;
  private String name = "";
  private @Nullable TableHeader header;
  private long count;

  /** A {@code glossary} may be as OmegaT writes it, with comments and a column of notes. */
  TsvPairs(LanguagePair languages, boolean glossary, Consumer<Pair> action) {
    this.languages = languages;
    this.glossary = glossary;
    this.action = action;
  }

  long read(Supplier<TextBytes> text) {
    boolean quoted;
    try (var lines = new LineReader(text.get())) {
      quoted = TsvRows.isQuoted(lines);
    }
    try (var lines = new LineReader(text.get())) {
      name = lines.name();
      var rows = new TsvRows(lines, quoted);
      List<Row> top = topRows(rows);
      header = top.isEmpty() ? null : TableHeader.of(top.getLast(), languages, name).orElse(null);
      if (header == null) {
        top.forEach(this::accept);
      }
      for (Row row = rows.next(); row != null; row = rows.next()) {
        accept(row);
      }
    }
    return count;
  }

  /** The rows up to the first that could be a header. */
  private List<Row> topRows(TsvRows rows) {
    List<Row> top = new ArrayList<>();
    for (Row row; top.size() <= MAX_TITLE_ROWS && (row = rows.next()) != null; ) {
      long filled = filled(row.cells());
      if (filled > 0 && !isComment(row.cells())) {
        top.add(row);
      }
      if (filled > 1) {
        break;
      }
    }
    return top;
  }

  private boolean isComment(List<String> cells) {
    return glossary && cells.getFirst().startsWith("#") && filled(cells) == 1;
  }

  private void accept(Row row) {
    List<String> cells = row.cells();
    if (cells.stream().allMatch(Lines::isBlank) || isComment(cells)) {
      return;
    }
    if (cells.size() == 1 && !(glossary && count > 0)) {
      throw new InputException(
          name, row.line(), "no tab; one file for both languages must be tab-separated, or TMX");
    }
    TableHeader columns = header == null ? TableHeader.NONE : header;
    // A number before two texts is the row's, and no term with a translation and a note.
    boolean hasNotes = glossary && (count > 0 || !cells.getFirst().strip().matches("\\d+"));
    if (!hasNotes
        && cells.size() > columns.columns()
        && filled(cells.subList(columns.columns(), cells.size())) > 0) {
      throw new InputException(
          name,
          row.line(),
          "%s columns, not %s; remove the extra tabs, or name every column in a first row, with %s and %s among them"
              .formatted(cells.size(), columns.columns(), languages.source(), languages.target()));
    }
    count++;
    var pair = new Pair(cell(cells, columns.source()), cell(cells, columns.target()), row.line());
    action.accept(columns.context() < 0 ? pair : pair.in(cell(cells, columns.context())));
  }

  private static String cell(List<String> cells, int column) {
    return column < cells.size() ? cells.get(column) : "";
  }

  private static long filled(List<String> cells) {
    return cells.stream().filter(cell -> !Lines.isBlank(cell)).count();
  }
}
