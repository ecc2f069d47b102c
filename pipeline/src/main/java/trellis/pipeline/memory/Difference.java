package trellis.pipeline.memory;

import java.util.BitSet;
import java.util.List;
import trellis.pipeline.translate.Match;

/**
 * Where a match is of no use for a sentence.
 *
 * @param outdated the tokens of the match's translation that stand for words the sentence lacks
 * @param added the tokens of the sentence that the match's source lacks
 */
public record Difference(BitSet outdated, BitSet added) {
  /** How much of a link's strength is lost between opposite ends of a pair. */
  private static final double DISTANCE_PENALTY = 0.5;

  public static Difference between(String sentence, Match match, Words words, LinkTable links) {
    List<String> now = words.of(sentence);
    List<String> before = words.of(match.source());
    var added = new BitSet();
    var removed = new BitSet();
    for (Edit edit : Edit.between(before, now)) {
      removed.set(edit.from(), edit.end());
      added.set(edit.newFrom(), edit.newEnd());
    }
    return new Difference(outdated(before, removed, words.of(match.target()), links), added);
  }

  private static BitSet outdated(
      List<String> source, BitSet removed, List<String> target, LinkTable links) {
    var outdated = new BitSet();
    var unlinked = new BitSet();
    var unexplained = (BitSet) removed.clone();
    for (int t = 0; t < target.size() && !removed.isEmpty(); t++) {
      int origin = origin(source, target, t, links);
      if (origin < 0) {
        unlinked.set(t);
      } else {
        outdated.set(t, removed.get(origin));
        unexplained.clear(origin);
      }
    }
    // A removed word that training never saw was translated by some word that has no link either.
    if (!unexplained.isEmpty()) {
      outdated.or(unlinked);
    }
    return outdated;
  }

  /** The source word that a target word translates, or -1. */
  private static int origin(List<String> source, List<String> target, int t, LinkTable links) {
    int origin = -1;
    double best = 0;
    for (int s = 0; s < source.size(); s++) {
      double apart = Math.abs((s + 0.5) / source.size() - (t + 0.5) / target.size());
      double score = links.strength(source.get(s), target.get(t)) * (1 - DISTANCE_PENALTY * apart);
      if (score > best) {
        best = score;
        origin = s;
      }
    }
    return origin;
  }
}
