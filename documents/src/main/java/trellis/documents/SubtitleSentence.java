package trellis.documents;

import com.ibm.icu.text.BreakIterator;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import trellis.documents.Piece.Text;
import trellis.text.Scripts;

/** Lines of subtitles that are translated as one. Each gets as large a share as it had. */
final class SubtitleSentence {
  /** What part of a line's length a cut may move by, to fall after a comma. */
  private static final double PAUSE_BONUS = 0.4;

  private final Rewrite file;
  private final List<SubtitleLine> lines;
  private final UnaryOperator<String> escape;

  SubtitleSentence(Rewrite file, List<SubtitleLine> lines, UnaryOperator<String> escape) {
    this.file = file;
    this.lines = lines;
    this.escape = escape;
  }

  void translate() {
    List<Piece> pieces = new ArrayList<>();
    String last = "";
    for (SubtitleLine line : lines) {
      if (!last.isEmpty() && !Scripts.isUnspaced(last.codePointBefore(last.length()))) {
        pieces.add(new Text(" "));
      }
      pieces.addAll(line.pieces().core());
      last = line.words();
    }
    Passage passage = file.passage(lines.getFirst().start(), pieces, null);
    file.replace(lines.getFirst().start(), lines.getLast().end(), () -> write(passage));
  }

  private @Nullable String write(Passage passage) {
    if (!passage.changed() || passage.answer().text().isBlank()) {
      return null;
    }
    List<Piece> pieces = passage.translation();
    String text = pieces.stream().map(Passage::words).collect(Collectors.joining());
    List<List<Piece>> shares = cut(pieces, cuts(text));
    var out = new StringBuilder();
    List<Piece> share = List.of();
    for (int i = 0; i < lines.size(); i++) {
      SubtitleLine line = lines.get(i);
      boolean startsCue = i == 0 || !line.cue().equals(lines.get(i - 1).cue());
      // With too few words to go round, a cue repeats the last, since an empty one would be lost.
      share = i < shares.size() ? shares.get(i) : share;
      if (i > 0 && (startsCue || i < shares.size())) {
        out.append(file.text, lines.get(i - 1).end(), line.start());
      }
      out.append(Piece.write(line.pieces().lead(), escape))
          .append(startsCue || i < shares.size() ? Piece.write(share, escape).strip() : "")
          .append(Piece.write(line.pieces().trail(), escape));
    }
    return out.toString();
  }

  /** Where each line's share ends. There are fewer than lines if there are fewer words. */
  private List<Integer> cuts(String text) {
    List<Integer> places = lines.size() == 1 ? List.of() : breaks(text);
    double total = lines.stream().mapToInt(line -> line.words().length()).sum();
    List<Integer> cuts = new ArrayList<>();
    double done = 0;
    int next = 0;
    for (int i = 0; i < lines.size() - 1 && next < places.size(); i++) {
      done += lines.get(i).words().length();
      double ideal = text.length() * done / total;
      int best = next;
      // Each later line is left a word.
      for (int k = next; k <= places.size() - (lines.size() - 1 - i); k++) {
        best = cost(text, places.get(k), ideal) < cost(text, places.get(best), ideal) ? k : best;
      }
      cuts.add(places.get(best));
      next = best + 1;
    }
    return cuts;
  }

  private double cost(String text, int place, double ideal) {
    boolean pause = text.substring(Math.max(0, place - 2), place).matches("(?s).*[,;:.!?，、。]\\s?");
    return Math.abs(place - ideal) - (pause ? PAUSE_BONUS * text.length() / lines.size() : 0);
  }

  /** After spaces, and between the words of scripts that have none. */
  private List<Integer> breaks(String text) {
    BreakIterator breaks = BreakIterator.getWordInstance(file.job.target.locale());
    breaks.setText(text);
    List<Integer> places = new ArrayList<>();
    int first = text.length() - text.stripLeading().length();
    int last = text.stripTrailing().length();
    for (int at = breaks.next(); at != BreakIterator.DONE && at < last; at = breaks.next()) {
      int before = text.codePointBefore(at);
      if (at > first
          && !Character.isWhitespace(text.charAt(at))
          && (before == ' '
              || (Scripts.isUnspaced(text.codePointAt(at))
                  && Character.isLetter(text.codePointAt(at))
                  && "「『（“".indexOf(before) < 0))) {
        places.add(at);
      }
    }
    return places;
  }

  /** Markup that is open at a cut is closed before it, and opened again after it. */
  private static List<List<Piece>> cut(List<Piece> pieces, List<Integer> cuts) {
    int[] partners = Piece.partners(pieces);
    Deque<Integer> open = new ArrayDeque<>();
    List<List<Piece>> shares = new ArrayList<>(List.of(new ArrayList<>()));
    int place = 0;
    for (int i = 0; i < pieces.size(); i++) {
      String words = Passage.words(pieces.get(i));
      boolean opens = partners[i] > i;
      while (shares.size() <= cuts.size()
          && cuts.get(shares.size() - 1) < place + words.length() + (opens ? 1 : 0)) {
        int length = cuts.get(shares.size() - 1) - place;
        shares.getLast().add(new Text(words.substring(0, length).stripTrailing()));
        open.forEach(opener -> shares.getLast().add(pieces.get(partners[opener])));
        shares.add(new ArrayList<>(open.reversed().stream().map(pieces::get).toList()));
        words = words.substring(length);
        place += length;
      }
      shares.getLast().add(pieces.get(i) instanceof Text ? new Text(words) : pieces.get(i));
      place += words.length();
      if (opens) {
        open.push(i);
      } else if (partners[i] >= 0) {
        open.pop();
      }
    }
    return shares;
  }
}
