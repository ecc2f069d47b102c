package trellis.text;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;
import trellis.text.PairFile.Pair;
import trellis.text.TsvRows.Row;

/** The pairs of a tab-separated table: two columns, or those that a header names. */
final class TsvPairs {
  /** So many rows with one cell may be a title above a header. */
  private static final int MAX_TITLE_ROWS = 10;

  private final LanguagePair languages;
  private final Consumer<Pair> action;
  private String name = "";
  private int sourceColumn = 0;
  private int targetColumn = 1;
  private int columns = 2;
  private long count;

  TsvPairs(LanguagePair languages, Consumer<Pair> action) {
    this.languages = languages;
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
      if (top.isEmpty() || !takeHeader(top.getLast())) {
        top.forEach(this::accept);
      }
      for (Row row = rows.next(); row != null; row = rows.next()) {
        accept(row);
      }
    }
    return count;
  }

  /** The rows up to the first that could be a header. */
  private static List<Row> topRows(TsvRows rows) {
    List<Row> top = new ArrayList<>();
    for (Row row; top.size() <= MAX_TITLE_ROWS && (row = rows.next()) != null; ) {
      int filled = filled(row.cells()).size();
      if (filled > 0) {
        top.add(row);
      }
      if (filled > 1) {
        break;
      }
    }
    return top;
  }

  private boolean takeHeader(Row row) {
    int source = languages.sourceColumn(row.cells());
    int target = languages.targetColumn(row.cells());
    if (source >= 0 && target >= 0 && source != target) {
      sourceColumn = source;
      targetColumn = target;
      columns = row.cells().size();
      return true;
    }
    List<String> cells = filled(row.cells());
    if (cells.size() > 1 && languages.areLanguages(cells)) {
      throw new InputException(
          name,
          row.line(),
          "the header names %s, not %s and %s"
              .formatted(String.join(", ", cells), languages.source(), languages.target()));
    }
    return false;
  }

  private void accept(Row row) {
    List<String> cells = row.cells();
    if (cells.stream().allMatch(Lines::isBlank)) {
      return;
    }
    if (cells.size() == 1) {
      throw new InputException(
          name, row.line(), "no tab; one file for both languages must be tab-separated, or TMX");
    }
    if (cells.size() > columns && !filled(cells.subList(columns, cells.size())).isEmpty()) {
      throw new InputException(
          name,
          row.line(),
          "%s columns, not %s; remove the extra tabs, or name every column in a first row, with %s and %s among them"
              .formatted(cells.size(), columns, languages.source(), languages.target()));
    }
    count++;
    action.accept(new Pair(cell(cells, sourceColumn), cell(cells, targetColumn), row.line()));
  }

  private static String cell(List<String> cells, int column) {
    return column < cells.size() ? cells.get(column) : "";
  }

  private static List<String> filled(List<String> cells) {
    return cells.stream().filter(cell -> !Lines.isBlank(cell)).toList();
  }
}
