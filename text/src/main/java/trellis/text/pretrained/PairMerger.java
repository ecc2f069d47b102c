package trellis.text.pretrained;

import it.unimi.dsi.fastutil.ints.IntArrayList;
import it.unimi.dsi.fastutil.longs.LongHeapPriorityQueue;
import java.util.function.IntUnaryOperator;

/** BPE over the stretches of a text: the best pair of neighbours merges, the leftmost first. */
final class PairMerger {
  /** The rank of a pair that does not merge. */
  static final int NEVER = Integer.MAX_VALUE;

  /** Judges the neighbours that meet at {@code middle}. */
  interface Ranks {
    /** Lower is sooner. */
    int of(int start, int middle, int end);

    /** Is told of each merge. */
    default void merged(int start, int rank) {}
  }

  private static final int MERGED = -1;

  private final Ranks ranks;

  /** A pair's rank above its start, so that the least is the next to merge. */
  private final LongHeapPriorityQueue queue;

  // By the index at which a stretch starts: where it ends, where the one before it starts, and the
  // rank of its pair with the next.
  private final int[] end;
  private final int[] previous;
  private final int[] rank;

  private PairMerger(int length, Ranks ranks) {
    this.ranks = ranks;
    queue = new LongHeapPriorityQueue(length);
    end = new int[length];
    previous = new int[length + 1];
    rank = new int[length];
  }

  /**
   * Where each stretch ends, once no more can merge.
   *
   * @param firstEnd gives the end of the stretch that starts at an index, before any merge
   */
  static IntArrayList cuts(int length, IntUnaryOperator firstEnd, Ranks ranks) {
    var merger = new PairMerger(length, ranks);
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
    while (!queue.isEmpty()) {
      long pair = queue.dequeueLong();
      int start = (int) pair;
      boolean stands = end[start] != MERGED && end[start] < end.length && rank[start] == pair >> 32;
      if (stands) {
        int middle = end[start];
        ranks.merged(start, rank[start]);
        end[start] = end[middle];
        end[middle] = MERGED;
        previous[end[start]] = start;
        offer(start);
        offer(end[start]);
      }
    }
  }

  private void offer(int middle) {
    if (middle > 0 && middle < end.length) {
      int start = previous[middle];
      rank[start] = ranks.of(start, middle, end[middle]);
      if (rank[start] != NEVER) {
        queue.enqueue(((long) rank[start] << 32) | start);
      }
    }
  }
}
