package trellis.pipeline.realtext;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import trellis.pipeline.stretches.Stretch;
import trellis.pipeline.stretches.Stretch.Kind;
import trellis.pipeline.stretches.Tags;
import trellis.text.Scripts;

/**
 * Spaces an output's stretches as the source does. A stand-in is always a word between spaces, and
 * a statistical system never sees the source's spacing.
 */
record Spacing(Marked source, Marked output) {
  static Marked asIn(Marked source, Marked output) {
    return output.text().indexOf(Marked.MARK) < 0 ? output : new Spacing(source, output).respaced();
  }

  private Marked respaced() {
    Map<Integer, Integer> origins = new HashMap<>();
    for (int at = 0; at < source.length(); at++) {
      Stretch stretch = source.stretchAt(at);
      if (stretch != null) {
        origins.put(stretch.start(), at);
      }
    }
    List<Marked> parts = new ArrayList<>();
    int copied = 0;
    for (int at = 0; at < output.length(); at++) {
      Stretch stretch = output.stretchAt(at);
      Integer origin = stretch == null ? null : origins.get(stretch.start());
      if (stretch == null || origin == null) {
        continue;
      }
      for (int step : new int[] {-1, 1}) {
        int near = output.skipSpaces(at + step, step);
        int from = Math.min(at, near) + 1;
        int to = Math.max(at, near);
        boolean touching = from == to;
        if (from >= copied
            && near >= 0
            && near < output.length()
            && (touching
                ? mustPart(stretch, origin, near, step)
                : mustTouch(stretch, origin, near, step))) {
          parts.add(output.slice(copied, from));
          parts.add(Marked.plain(touching ? " " : ""));
          copied = to;
        }
      }
    }
    parts.add(output.slice(copied, output.length()));
    return Marked.join(parts);
  }

  private boolean mustPart(Stretch stretch, int origin, int near, int step) {
    char is = output.charAt(near);
    if (step > 0 && stretch.isOpenEnded() && "-/_.".indexOf(is) >= 0) {
      return Scripts.isWordPart(output.charAt(near + 1));
    }
    boolean takesEndings = stretch.isNumeric() || stretch.kind() == Kind.TERM;
    return source.isSpace(origin + step)
        && !takesEndings
        && Scripts.isSpacedWordPart(is)
        && Character.UnicodeScript.of(is) != Character.UnicodeScript.HANGUL;
  }

  private boolean mustTouch(Stretch stretch, int origin, int near, int step) {
    char was = source.charAt(origin + step);
    char is = output.charAt(near);
    if (Scripts.isWide(is) && !stretch.isOpenEnded()) {
      return Scripts.isWide(stretch.output().charAt(0));
    }
    if (source.isSpace(origin + step) || Scripts.isUnspaced(was)) {
      return false;
    }
    if (stretch.kind() == Kind.TAG
        && !stretch.text().endsWith("/>")
        && Tags.closes(stretch.text()) == (step < 0)) {
      return true;
    }
    if (stretch.kind() == Kind.TERM || stretch.isNumeric() || was != is) {
      return false;
    }
    Stretch neighbour = source.stretchAt(origin + step);
    Stretch found = output.stretchAt(near);
    if (neighbour != null) {
      return found != null && found.start() == neighbour.start();
    }
    // French puts a space before these, and an equal quotation mark may belong to another word.
    return Character.isLetter(was)
        ? source.charAt(origin + 2 * step) == output.charAt(near + step)
        : ":;!?\"'".indexOf(was) < 0;
  }
}
