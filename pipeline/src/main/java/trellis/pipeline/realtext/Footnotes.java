package trellis.pipeline.realtext;

import java.util.BitSet;
import trellis.pipeline.stretches.Stretch;

/**
 * Finds marks such as {@code <sup>1</sup>} right after a full stop, which are no part of any
 * sentence.
 */
final class Footnotes {
  private static final int LONGEST = 16;

  private Footnotes() {}

  /** The places that they fill. */
  static BitSet in(Marked line) {
    var notes = new BitSet();
    for (int at = 1; at < line.length(); at++) {
      Stretch opening = line.stretchAt(at);
      if (opening != null
          && opening.isMarkup()
          && (notes.get(at - 1) || ".!?。！？".indexOf(line.charAt(at - 1)) >= 0)) {
        Marked rest = line.slice(at, Math.min(line.length(), at + LONGEST));
        for (int end = 1; end < rest.length() && !Character.isLetter(rest.charAt(end)); end++) {
          Stretch closing = rest.stretchAt(end);
          if (closing != null && closing.isMarkup() && opening.partner() == closing.start()) {
            notes.set(at, at + end + 1);
          }
        }
      }
    }
    return notes;
  }
}
