package trellis.pipeline.realtext;

import java.util.List;
import org.jspecify.annotations.Nullable;
import trellis.pipeline.stretches.Stretch;
import trellis.pipeline.stretches.Stretch.Kind;
import trellis.text.Scripts;

/**
 * A part of a source that is put into its translation without the model's help. It goes beside a
 * neighbour that came through unchanged, or else as far along as it stood.
 */
record Insertion(Marked source, int start, int end) {
  /**
   * The translation with this part in it, between two places.
   *
   * @param apart whether to space it from what is around it, however it stood in the source
   */
  Marked into(Marked text, int least, int most, boolean apart) {
    int at = place(text, least, most);
    Marked part = source.slice(start, end);
    if (part.stretches().stream().allMatch(stretch -> stretch.kind() == Kind.BREAK)) {
      // A line break takes the place of a space. One that only wrapped the text may be needless.
      int next = text.skipSpaces(at, 1);
      boolean needless = (at == 0 || next == text.length()) && part.stretches().isEmpty();
      return needless ? text : text.replace(at, next, part);
    }
    if (at > least
        && ",;:".indexOf(source.charAt(end)) >= 0
        && text.charAt(at - 1) == source.charAt(end)) {
      at--;
    }
    int next = text.skipSpaces(at, 1);
    if (!apart && next > at && joinsWords()) {
      // It joins the same two words again, and stands apart from any others.
      boolean same = beside(text, -1) == at && beside(text, 1) == at;
      return text.replace(at, next, Marked.join(List.of(space(!same), part, space(!same))));
    }
    boolean before =
        !text.isSpace(at - 1)
            && (needsSpace(text.stretchAt(at - 1))
                || (!Scripts.isWide(text.charAt(at - 1)) && (apart || !touches(start - 1))));
    boolean wordFollows =
        next < text.length()
            && (next > at
                || text.charAt(next) == Marked.MARK
                || Scripts.isSpacedWordPart(text.charAt(next)));
    boolean after = wordFollows && (apart || !leansRight());
    return text.replace(at, next, Marked.join(List.of(space(before), part, space(after))));
  }

  /** Whether it stands inside a word, as the stroke of km/h does. */
  private boolean joinsWords() {
    return Scripts.isSpacedWordPart(source.charAt(start - 1))
        && Scripts.isSpacedWordPart(source.charAt(end));
  }

  /** Whether it opens what follows it, as a bracket or a currency's sign does. */
  private boolean leansRight() {
    char next = source.charAt(end);
    return !touches(start - 1) && (next == Marked.MARK || Scripts.isSpacedWordPart(next));
  }

  private static Marked space(boolean wanted) {
    return Marked.plain(wanted ? " " : "");
  }

  private static boolean needsSpace(@Nullable Stretch before) {
    return before != null && before.isOpenEnded();
  }

  /** Whether the source has no space at a place beside this part, in a script that has spaces. */
  private boolean touches(int at) {
    return !source.isSpace(at) && !Scripts.isUnspaced(source.charAt(at));
  }

  private int place(Marked text, int least, int most) {
    if (source.skipSpaces(start - 1, -1) < 0) {
      return least;
    }
    if (source.skipSpaces(end, 1) >= source.bodyEnd()) {
      return Math.clamp(text.bodyEnd(), least, most);
    }
    for (int step : leansRight() ? new int[] {1, -1} : new int[] {-1, 1}) {
      int at = beside(text, step);
      if (at >= least && at <= most) {
        return at;
      }
    }
    double share = (double) start / Math.max(1, source.length() - (end - start));
    return text.gapNear(share, least, most);
  }

  /** The place beside the neighbour on one side, if the translation has that just once; or -1. */
  private int beside(Marked text, int step) {
    int near = source.skipSpaces(step < 0 ? start - 1 : end, step);
    Stretch neighbour = source.stretchAt(near);
    int from = -1;
    int length = 1;
    if (neighbour != null) {
      from = text.placeOf(neighbour);
    } else {
      int far = near;
      while (Scripts.isSpacedWordPart(source.charAt(far))) {
        far += step;
      }
      String word = source.text().substring(step < 0 ? far + 1 : near, step < 0 ? near + 1 : far);
      length = word.length();
      from = text.text().indexOf(word);
      if (word.isEmpty()
          || from != text.text().lastIndexOf(word)
          || Scripts.isSpacedWordPart(text.charAt(from - 1))
          || Scripts.isSpacedWordPart(text.charAt(from + length))) {
        return -1;
      }
    }
    return from < 0 ? -1 : step < 0 ? from + length : text.skipSpaces(from - 1, -1) + 1;
  }
}
