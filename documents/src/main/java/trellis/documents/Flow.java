package trellis.documents;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import trellis.documents.Piece.Code;
import trellis.documents.Piece.Kind;
import trellis.documents.Piece.Text;

/**
 * A paragraph of running text, cut into passages where no sentence can go on. Markup around a whole
 * passage stays outside it, so the model and the memory see {@code Home} for a link to it.
 */
final class Flow {
  /** Pieces, and those before and after them that are no part of a sentence. */
  record Trimmed(List<Piece> lead, List<Piece> core, List<Piece> trail) {}

  private final List<Supplier<List<Piece>>> parts = new ArrayList<>();
  private final List<Passage> passages = new ArrayList<>();

  private Flow() {}

  /** Has a stretch of a file replaced by its translation, unless that equals its text. */
  static void translate(
      Rewrite file, int start, int end, List<Piece> pieces, Function<List<Piece>, String> write) {
    if (pieces.stream().noneMatch(piece -> DocumentTexts.hasLetters(Passage.words(piece)))) {
      return;
    }
    var flow = new Flow();
    List<Piece> settled = settleBreaks(pieces);
    int[] partners = Piece.partners(settled);
    int from = 0;
    for (int i = 0; i <= settled.size(); i++) {
      if (i == settled.size() || endsPassage(settled.get(i), partners[i])) {
        Trimmed trimmed = trim(settled.subList(from, i));
        Passage passage = file.passage(start, trimmed.core(), null);
        flow.keep(trimmed.lead());
        flow.passages.add(passage);
        flow.parts.add(passage::translation);
        flow.keep(trimmed.trail());
        flow.keep(settled.subList(i, Math.min(i + 1, settled.size())));
        from = i + 1;
      }
    }
    file.replace(start, end, () -> flow.write(write));
  }

  private static boolean endsPassage(Piece piece, int partner) {
    return piece.is(Kind.BOUNDARY)
        || (partner < 0 && (piece.is(Kind.OPEN) || piece.is(Kind.CLOSE)));
  }

  private void keep(List<Piece> pieces) {
    if (!pieces.isEmpty()) {
      List<Piece> copy = List.copyOf(pieces);
      parts.add(() -> copy);
    }
  }

  private @Nullable String write(Function<List<Piece>, String> write) {
    return passages.stream().anyMatch(Passage::changed)
        ? write.apply(parts.stream().flatMap(part -> part.get().stream()).toList())
        : null;
  }

  /**
   * A forced break ends a passage, unless a word or a comma is before it and a small letter after.
   */
  private static List<Piece> settleBreaks(List<Piece> pieces) {
    List<Piece> settled = new ArrayList<>();
    char last = '.';
    for (int i = 0; i < pieces.size(); i++) {
      if (pieces.get(i) instanceof Code code && code.kind() == Kind.BREAK) {
        boolean goesOn = (Character.isLetterOrDigit(last) || last == ',') && startsSmall(pieces, i);
        if (goesOn && !Passage.words(settled.getLast()).endsWith(" ")) {
          settled.add(new Text(" "));
        }
        settled.add(new Code(goesOn ? Kind.MARK : Kind.BOUNDARY, code.key(), code.raw()));
        last = '.';
      } else {
        settled.add(pieces.get(i));
        String words = Passage.words(pieces.get(i)).strip();
        last = words.isEmpty() ? last : words.charAt(words.length() - 1);
      }
    }
    return settled;
  }

  private static boolean startsSmall(List<Piece> pieces, int after) {
    for (int i = after + 1; i < pieces.size() && !pieces.get(i).is(Kind.BREAK); i++) {
      String words = Passage.words(pieces.get(i)).strip();
      if (!words.isEmpty()) {
        return Character.isLowerCase(words.codePointAt(0));
      }
    }
    return false;
  }

  static Trimmed trim(List<Piece> pieces) {
    int[] partners = Piece.partners(pieces);
    int from = 0;
    int to = pieces.size();
    while (from < to) {
      if (standsOutside(pieces.get(from), partners[from])) {
        from++;
      } else if (standsOutside(pieces.get(to - 1), partners[to - 1])) {
        to--;
      } else if (partners[from] == to - 1) {
        from++;
        to--;
      } else {
        break;
      }
    }
    List<Piece> lead = new ArrayList<>(pieces.subList(0, from));
    List<Piece> core = new ArrayList<>(pieces.subList(from, to));
    List<Piece> trail = new ArrayList<>(pieces.subList(to, pieces.size()));
    if (from < to
        && core.getFirst() instanceof Text(String text)
        && !text.equals(text.stripLeading())) {
      core.set(0, new Text(text.stripLeading()));
      lead.add(new Text(text.substring(0, text.length() - text.stripLeading().length())));
    }
    if (from < to
        && core.getLast() instanceof Text(String text)
        && !text.equals(text.stripTrailing())) {
      core.set(core.size() - 1, new Text(text.stripTrailing()));
      trail.addFirst(new Text(text.substring(text.stripTrailing().length())));
    }
    return new Trimmed(lead, core, trail);
  }

  private static boolean standsOutside(Piece piece, int partner) {
    return piece instanceof Text(String text)
        ? text.isBlank()
        : partner < 0 && !piece.is(Kind.WORD);
  }
}
