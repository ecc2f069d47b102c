package trellis.text.pretrained;

import it.unimi.dsi.fastutil.ints.IntArrayList;
import java.util.PriorityQueue;
import java.util.function.IntUnaryOperator;

/** BPE over the stretches of a text: the best pair of neighbours merges, the leftmost first. */
final class PairMerger {
  /** Judges the neighbours that meet at {@code middle}: higher is sooner, and NaN is never. */
  interface Scores {
    float of(int start, int middle, int end);
  }

  private record Pair(float score, int start, int middle, int end) implements Comparable<Pair> {
    @Override
    public int compareTo(Pair other) {
      return score != other.score
          ? Float.compare(other.score, score)
          : Integer.compare(start, other.start);
    }
  }

  private static final int MERGED = -1;

  private final Scores scores;
  private final PriorityQueue<Pair> queue = new PriorityQueue<>();

  // By the index at which a stretch starts: where it ends, and where the one before it starts.
  private final int[] end;
  private final int[] previous;

  private PairMerger(int length, Scores scores) {
    this.scores = scores;
    end = new int[length];
    previous = new int[length + 1];
  }

  /**
   * Where each stretch ends, once no more can merge.
   *
   * @param firstEnd gives the end of the stretch that starts at an index, before any merge
   */
  static IntArrayList cuts(int length, IntUnaryOperator firstEnd, Scores scores) {
    var merger = new PairMerger(length, scores);
    merger.merge(firstEnd);
    var cuts = new IntArrayList();
    for (int at = 0; at < length; at = merger.end[at]) {
      cuts.add(merger.end[at]);
    }
    return cuts;
  }

  private void merge(IntUnaryOperator firstEnd) {
    for (int at = 0; at < end.length; at = end[at]) {
      end[at] = firstEnd.applyAsInt(at);
      previous[end[at]] = at;
      offer(at);
    }
    for (Pair pair = queue.poll(); pair != null; pair = queue.poll()) {
      if (end[pair.start] == pair.middle && end[pair.middle] == pair.end) {
        end[pair.start] = pair.end;
        end[pair.middle] = MERGED;
        previous[pair.end] = pair.start;
        offer(pair.start);
        offer(pair.end);
      }
    }
  }

  private void offer(int middle) {
    if (middle > 0 && middle < end.length) {
      float score = scores.of(previous[middle], middle, end[middle]);
      if (!Float.isNaN(score)) {
        queue.add(new Pair(score, previous[middle], middle, end[middle]));
      }
    }
  }
}
