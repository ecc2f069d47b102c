package trellis.pipeline.realtext;

import java.util.ArrayList;
import java.util.List;
import trellis.pipeline.stretches.Numbers;
import trellis.pipeline.stretches.Stretch;
import trellis.text.Scripts;

/** The last resort for an output that breaks a guarantee: editing it, without the model's help. */
record Repair(Guarantee guarantee) {
  /**
   * Takes out what is gained or out of order, and puts what is then missing where it stood in the
   * source. Tags and unnumbered fields all get the source's order.
   */
  Marked of(Marked output) {
    Marked text = withoutGains(withRightNumbers(inOrder(output)));
    for (Stretch stretch : guarantee.missing(text)) {
      text = insert(text, stretch);
    }
    return text;
  }

  /** A wrong number shows where the right one belongs. */
  private Marked withRightNumbers(Marked output) {
    Marked text = output;
    for (Stretch own : guarantee.missing(output)) {
      int place = -1;
      for (int at = 0; own.isNumeric() && at < text.length(); at++) {
        Stretch wrong = text.stretchAt(at);
        if (wrong != null
            && Guarantee.isGained(wrong)
            && wrong.isNumeric()
            && (place < 0 || Numbers.digits(wrong.text()).equals(Numbers.digits(own.text())))) {
          place = at;
        }
      }
      text = place < 0 ? text : text.replace(place, place + 1, Marked.of(own));
    }
    return text;
  }

  private Marked withoutGains(Marked output) {
    Marked text = output;
    for (int at = 0; at < text.length(); at++) {
      Stretch stretch = text.stretchAt(at);
      char c = text.charAt(at);
      boolean gained = Guarantee.isGained(stretch);
      if (stretch != null
          && gained
          && stretch.text().matches("%[A-Za-z]")
          && Character.isLetter(text.charAt(at + 1))) {
        // The sign has only run into a word.
        text = text.replace(at, at + 1, Marked.plain(stretch.text().substring(1)));
      } else if (gained || (Guarantee.SYNTAX.indexOf(c) >= 0 && guarantee.hasStray(text, c))) {
        boolean spaceGoesToo = at > 0 && text.isSpace(at - 1) && text.isSpace(at + 1);
        int from = spaceGoesToo ? at - 1 : at;
        boolean partsWords =
            Scripts.isSpacedWordPart(text.charAt(at - 1))
                && Scripts.isSpacedWordPart(text.charAt(at + 1));
        text = text.replace(from, at + 1, Marked.plain(partsWords ? " " : ""));
        at = from - 1;
      }
    }
    return text;
  }

  /** Keeps as many tags and fields as have the source's order, and marks the others as gained. */
  private Marked inOrder(Marked output) {
    List<Stretch> want = guarantee.expected.stream().filter(Guarantee::isChained).toList();
    List<Stretch> have = output.stretches().stream().filter(Guarantee::isChained).toList();
    int[][] common = new int[have.size() + 1][want.size() + 1];
    for (int h = have.size() - 1; h >= 0; h--) {
      for (int w = want.size() - 1; w >= 0; w--) {
        common[h][w] =
            have.get(h).text().equals(want.get(w).text())
                ? common[h + 1][w + 1] + 1
                : Math.max(common[h + 1][w], common[h][w + 1]);
      }
    }
    List<Marked> parts = new ArrayList<>();
    for (int at = 0, h = 0, w = 0; at < output.length(); at++) {
      Stretch stretch = output.stretchAt(at);
      if (stretch == null || !Guarantee.isChained(stretch)) {
        parts.add(output.slice(at, at + 1));
        continue;
      }
      while (w < want.size()
          && !stretch.text().equals(want.get(w).text())
          && common[h][w + 1] > common[h + 1][w]) {
        w++;
      }
      boolean kept = w < want.size() && stretch.text().equals(want.get(w).text());
      parts.add(Marked.of(kept ? want.get(w++) : Guarantee.gained(stretch)));
      h++;
    }
    return Marked.join(parts);
  }

  private Marked insert(Marked text, Stretch stretch) {
    int least = 0;
    int most = text.length();
    for (int at = 0; Guarantee.isChained(stretch) && at < most; at++) {
      Stretch other = text.stretchAt(at);
      if (other != null && Guarantee.isChained(other)) {
        least = other.start() < stretch.start() ? at + 1 : least;
        most = other.start() > stretch.start() ? at : most;
      }
    }
    int place = guarantee.source.placeOf(stretch);
    return new Insertion(guarantee.source, place, place + 1)
        .into(text, least, most, /* apart= */ true);
  }
}
