package trellis.text;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Cuts tab-separated lines into cells. A spreadsheet puts quotes around a cell and doubles those
 * within it, whereas a corpus writes its sentences as they are, quotation marks and all. A file is
 * a spreadsheet's if every one of its quotes can be read that way, and none would join lines that
 * are whole rows without it.
 */
final class TsvRows {
  /** A row's cells, and the line on which it starts. */
  record Row(List<String> cells, long line) {}

  private final LineReader lines;
  private final boolean quoted;
  private boolean strayQuote;

  TsvRows(LineReader lines, boolean quoted) {
    this.lines = lines;
    this.quoted = quoted;
  }

  /** Whether a file has a spreadsheet's quoting. It reads up to the first quote that has not. */
  static boolean isQuoted(LineReader lines) {
    var rows = new TsvRows(lines, /* quoted= */ true);
    while (rows.next() != null && !rows.strayQuote) {}
    return !rows.strayQuote;
  }

  /** The next row, or null after the last. */
  @Nullable Row next() {
    String line = lines.next();
    if (line == null) {
      return null;
    }
    long start = lines.lineNumber();
    return new Row(
        quoted && line.indexOf('"') >= 0 ? unquote(line) : List.of(line.split("\t", -1)), start);
  }

  private List<String> unquote(String first) {
    List<String> cells = new ArrayList<>();
    var cell = new StringBuilder();
    boolean open = false;
    boolean closed = false;
    boolean eachLineIsARow = true;
    for (String line = first; line != null && !strayQuote; line = open ? lines.next() : null) {
      eachLineIsARow &= line.isEmpty() || line.indexOf('\t') > 0;
      for (int at = 0; at < line.length(); at++) {
        char c = line.charAt(at);
        if (c == '"' && open) {
          closed = !line.startsWith("\"", at + 1);
          open = !closed;
          if (open) {
            cell.append(line.charAt(++at));
          }
        } else if (c == '"') {
          strayQuote |= closed || !cell.isEmpty();
          open = true;
        } else if (c == '\t' && !open) {
          cells.add(cell.toString());
          cell.setLength(0);
          closed = false;
        } else {
          strayQuote |= closed && c != ' ';
          cell.append(c);
        }
      }
      strayQuote |= cell.append(open ? "\n" : "").length() > LineReader.MAX_LINE_BYTES;
    }
    strayQuote |= open;
    cells.add(cell.toString());
    strayQuote |=
        eachLineIsARow && cells.stream().anyMatch(c -> c.contains("\n") && c.contains("\t"));
    return cells;
  }
}
