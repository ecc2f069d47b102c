package trellis.pipeline.realtext;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import trellis.pipeline.stretches.Stretch;
import trellis.pipeline.stretches.Stretch.Kind;
import trellis.text.Scripts;

/** A sentence's emoji, unreadable words and line breaks, which go round the model. */
final class CarriedSymbols {
  private final List<Insertion> insertions = new ArrayList<>();
  private final Marked bare;

  /**
   * Sets aside each run of carried stretches.
   *
   * @param breaks whether line breaks and tabs are set aside too
   */
  CarriedSymbols(Marked sentence, Predicate<Stretch> carried, boolean breaks) {
    Predicate<@Nullable Stretch> goesRound = stretch -> stretch != null && carried.test(stretch);
    List<Marked> kept = new ArrayList<>();
    int copied = 0;
    for (int at = 0; at < sentence.length(); at++) {
      int end = at;
      while (goesRound.test(sentence.stretchAt(end == at ? at : sentence.skipSpaces(end, 1)))) {
        end = sentence.skipSpaces(end, 1) + 1;
      }
      if (breaks && isBreak(sentence, at)) {
        end = sentence.skipSpaces(end, 1);
        at = Math.max(copied, sentence.skipSpaces(at - 1, -1) + 1);
      }
      if (end > at) {
        insertions.add(new Insertion(sentence, at, end));
        boolean endsClause = ".,;:!?".indexOf(sentence.charAt(end)) >= 0;
        kept.add(
            sentence.slice(
                copied, Math.max(copied, endsClause ? sentence.skipSpaces(at - 1, -1) + 1 : at)));
        kept.add(Marked.plain(endsClause || Scripts.isUnspaced(sentence.charAt(end)) ? "" : " "));
        copied = end;
        at = end - 1;
      }
    }
    kept.add(sentence.slice(copied, sentence.length()));
    bare = Marked.join(kept);
  }

  private static boolean isBreak(Marked text, int at) {
    Stretch stretch = text.stretchAt(at);
    return stretch == null
        ? text.charAt(at) == '\n' || text.charAt(at) == '\t'
        : stretch.kind() == Kind.BREAK;
  }

  /** The sentence without them. */
  Marked bare() {
    return bare;
  }

  /** An output with them in it, in their order. */
  Marked into(Marked output) {
    Marked text = output;
    for (Insertion insertion : insertions) {
      text = insertion.into(text, afterLast(text), text.length(), /* apart= */ false);
    }
    return text;
  }

  /** The first place for the next one, which had words between it and the last. */
  private static int afterLast(Marked text) {
    for (int at = text.length() - 1; at >= 0; at--) {
      Stretch stretch = text.stretchAt(at);
      if (isBreak(text, at) || (stretch != null && stretch.isCarried())) {
        int next = text.skipSpaces(at + 1, 1);
        return next < text.bodyEnd() ? next + 1 : Math.max(at + 1, stretch == null ? next : 0);
      }
    }
    return 0;
  }
}
