package trellis.documents;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import trellis.documents.Piece.Code;
import trellis.documents.Piece.Kind;
import trellis.text.InputException;

/**
 * A file's text, and the stretches of it that will be replaced once the translations are known.
 * Stretches may nest, as an image's description does in its paragraph.
 */
final class Rewrite {
  static final int MAX_SEGMENT_CHARACTERS = 1 << 20;

  private static final Comparator<Edit> OUTER_FIRST =
      Comparator.comparingInt(Edit::start)
          .thenComparing(edit -> edit.end() > edit.start())
          .thenComparingInt(edit -> -edit.end());

  /** A replacement of null leaves the stretch as it is, but for the edits inside it. */
  private record Edit(int start, int end, Supplier<? extends @Nullable String> replacement) {}

  final DocumentTexts job;
  final String text;

  /** The file's own line end, for the lines that are added. */
  final String newline;

  private final String name;
  private final List<Edit> edits = new ArrayList<>();

  Rewrite(DocumentTexts job, String name, String text) {
    this.job = job;
    this.name = name;
    this.text = text;
    int end = lineEnd(0);
    newline = end == text.length() ? "\n" : text.substring(end, nextLine(end));
  }

  /** A passage whose translation is wanted. It stands near {@code place}. */
  Passage passage(int place, List<Piece> pieces, @Nullable String context) {
    var passage = new Passage(pieces, context);
    if (passage.segment().text().length() > MAX_SEGMENT_CHARACTERS) {
      throw fault(place, "a paragraph is longer than the limit of 1,048,576 characters");
    }
    job.add(passage);
    return passage;
  }

  Passage passage(int place, String words, @Nullable String context) {
    return passage(place, List.of(new Piece.Text(words)), context);
  }

  /** Has a stretch replaced by a passage's translation, unless that equals its text. */
  void translate(int start, int end, Passage passage, UnaryOperator<String> escape) {
    replace(
        start, end, () -> passage.changed() ? Piece.write(passage.translation(), escape) : null);
  }

  void replace(int start, int end, Supplier<? extends @Nullable String> replacement) {
    edits.add(new Edit(start, end, replacement));
  }

  void insert(int place, Supplier<? extends @Nullable String> addition) {
    replace(place, place, addition);
  }

  /** A stretch of the file as markup. */
  Code code(Kind kind, String key, int start, int end) {
    return new Code(kind, key, () -> copy(start, end));
  }

  /** A stretch as it will be written. Only a replacement may call this. */
  String copy(int start, int end) {
    var out = new StringBuilder();
    write(start, end, out);
    return out.toString();
  }

  void writeTo(Appendable out) {
    edits.sort(OUTER_FIRST);
    write(0, text.length(), out);
  }

  private void write(int start, int end, Appendable out) {
    try {
      int done = start;
      for (int i = firstEditFrom(start); i < edits.size() && edits.get(i).start() <= end; i++) {
        Edit edit = edits.get(i);
        String replacement =
            edit.start() >= done && edit.end() <= end ? edit.replacement().get() : null;
        if (replacement != null) {
          out.append(text, done, edit.start()).append(replacement);
          done = edit.end();
        }
      }
      out.append(text, done, end);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private int firstEditFrom(int place) {
    int low = 0;
    for (int high = edits.size(); low < high; ) {
      int middle = (low + high) >>> 1;
      if (edits.get(middle).start() < place) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  /** Where the line that holds a place ends, before its LF, CRLF or CR. */
  int lineEnd(int place) {
    int at = place;
    while (at < text.length() && text.charAt(at) != '\n' && text.charAt(at) != '\r') {
      at++;
    }
    return at;
  }

  int nextLine(int place) {
    int end = lineEnd(place);
    return Math.min(text.length(), end + (text.startsWith("\r\n", end) ? 2 : 1));
  }

  /** The line end and indent before a place, for a sibling of what starts there. */
  String indentBefore(int place) {
    int at = place;
    while (at > 0 && (text.charAt(at - 1) == ' ' || text.charAt(at - 1) == '\t')) {
      at--;
    }
    return at > 0 && "\r\n".indexOf(text.charAt(at - 1)) >= 0
        ? newline + text.substring(at, place)
        : "";
  }

  InputException fault(int place, String problem) {
    int line = 1;
    for (int at = 0; lineEnd(at) < Math.min(place, text.length()); at = nextLine(at)) {
      line++;
    }
    return faultInLine(line, problem);
  }

  InputException faultInLine(int line, String problem) {
    return new InputException(name, Math.max(1, line), problem);
  }

  /** Refuses a file that says that it is for another language than the model's. */
  void requireLanguage(int place, String side, Language language, @Nullable String tag) {
    if (tag != null && language.contradicts(tag)) {
      throw fault(
          place,
          "the file's %s language is %s, but the model's is %s".formatted(side, tag, language));
    }
  }
}
