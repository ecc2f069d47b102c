package trellis.text.subword;

import static java.nio.charset.StandardCharsets.UTF_8;

import it.unimi.dsi.fastutil.longs.Long2ObjectOpenHashMap;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import org.jspecify.annotations.Nullable;

/**
 * Learns merges incrementally. The distinct words lie end to end as linked lists of symbols, and
 * each pair knows where it occurs, so a merge costs its occurrences, however long the words are.
 */
final class BpeLearner {
  private static final int NONE = -1;
  private static final int MIN_COUNT = 2;

  /** Two adjacent symbols. Some of the positions may be out of date; the count is exact. */
  private static final class Pair {
    final int left;
    final int right;
    long count;
    int[] positions = new int[2];
    int size;
    boolean grown;

    Pair(int left, int right) {
      this.left = left;
      this.right = right;
    }
  }

  /** A pair as queued. Its count may have fallen since, which is noticed when it comes first. */
  private static final class Candidate implements Comparable<Candidate> {
    final Pair pair;
    final byte[] left;
    final byte[] right;
    long count;

    Candidate(Pair pair, byte[] left, byte[] right) {
      this.pair = pair;
      this.left = left;
      this.right = right;
      this.count = pair.count;
    }

    /** The most frequent first, then the greatest. UTF-8 sorts as code points do. */
    @Override
    public int compareTo(Candidate other) {
      if (count != other.count) {
        return Long.compare(other.count, count);
      }
      return pair.left != other.pair.left
          ? Arrays.compareUnsigned(other.left, left)
          : Arrays.compareUnsigned(other.right, right);
    }
  }

  private final boolean marksEnds;
  private final Symbols symbols = new Symbols();
  private final Long2ObjectOpenHashMap<byte[]> spellings = new Long2ObjectOpenHashMap<>();
  private final Long2ObjectOpenHashMap<Pair> pairs = new Long2ObjectOpenHashMap<>();
  private final PriorityQueue<Candidate> queue = new PriorityQueue<>();
  private final List<Pair> grown = new ArrayList<>();

  // By position: the symbol that starts there, its neighbours in the word, and the word's count.
  private final int[] symbol;
  private final int[] previous;
  private final int[] next;
  private final long[] weight;

  /** Unless it {@code marksEnds}, a symbol is the same at a word's end as inside one. */
  BpeLearner(Map<String, ? extends Number> wordCounts, boolean marksEnds) {
    this.marksEnds = marksEnds;
    int capacity = 0;
    for (String word : wordCounts.keySet()) {
      capacity = Math.addExact(capacity, word.length());
    }
    symbol = new int[capacity];
    previous = new int[capacity];
    next = new int[capacity];
    weight = new long[capacity];
    int end = 0;
    for (var entry : wordCounts.entrySet()) {
      end = addWord(entry.getKey(), entry.getValue().longValue(), end);
    }
  }

  List<Bpe.Merge> learn(int limit) {
    List<Bpe.Merge> merges = new ArrayList<>();
    while (merges.size() < limit) {
      Pair best = best();
      if (best == null) {
        break;
      }
      var merge = new Bpe.Merge(symbols.spelling(best.left), symbols.spelling(best.right));
      // Text that spells the end-of-word mark inside a word must not come to mean it.
      if (Symbols.endsWord(merge.result()) == Symbols.endsWord(merge.right())) {
        merges.add(merge);
        mergeEverywhere(best, symbols.number(merge.result()));
      }
    }
    return merges;
  }

  private int addWord(String word, long count, int start) {
    int end = Symbols.ofWord(word, symbol, start);
    if (!marksEnds) {
      symbol[end - 1] = Symbols.ofCharacter(word.codePointBefore(word.length()), false);
    }
    for (int at = start; at < end; at++) {
      weight[at] = count;
      previous[at] = at == start ? NONE : at - 1;
      next[at] = at + 1 == end ? NONE : at + 1;
      if (next[at] != NONE) {
        count(at);
      }
    }
    return end;
  }

  private @Nullable Pair best() {
    for (Pair pair : grown) {
      pair.grown = false;
      if (pair.count >= MIN_COUNT) {
        queue.add(new Candidate(pair, utf8(pair.left), utf8(pair.right)));
      }
    }
    grown.clear();
    for (Candidate top = queue.poll(); top != null; top = queue.poll()) {
      if (top.count == top.pair.count) {
        return top.pair;
      }
      top.count = top.pair.count;
      if (top.count >= MIN_COUNT) {
        queue.add(top);
      }
    }
    return null;
  }

  private void mergeEverywhere(Pair pair, int merged) {
    if (pair.left == pair.right) {
      // Occurrences can overlap, as in "aaa", and the leftmost wins.
      Arrays.sort(pair.positions, 0, pair.size);
    }
    for (int i = 0; i < pair.size; i++) {
      int at = pair.positions[i];
      if (symbol[at] == pair.left && next[at] != NONE && symbol[next[at]] == pair.right) {
        mergeAt(at, merged);
      }
    }
    pair.count = 0;
    pairs.remove(Symbols.pair(pair.left, pair.right));
  }

  private void mergeAt(int at, int merged) {
    int before = previous[at];
    int absorbed = next[at];
    int after = next[absorbed];
    if (before != NONE) {
      discount(before);
    }
    if (after != NONE) {
      discount(absorbed);
    }
    symbol[at] = merged;
    symbol[absorbed] = NONE;
    next[at] = after;
    if (before != NONE) {
      count(before);
    }
    if (after != NONE) {
      previous[after] = at;
      count(at);
    }
  }

  /** Records the pair that starts at a position. */
  private void count(int at) {
    long key = Symbols.pair(symbol[at], symbol[next[at]]);
    Pair pair = pairs.get(key);
    if (pair == null) {
      pair = new Pair(symbol[at], symbol[next[at]]);
      pairs.put(key, pair);
    }
    pair.count += weight[at];
    if (pair.size == pair.positions.length) {
      pair.positions = Arrays.copyOf(pair.positions, 2 * pair.size);
    }
    pair.positions[pair.size++] = at;
    if (!pair.grown) {
      pair.grown = true;
      grown.add(pair);
    }
  }

  private void discount(int at) {
    pairs.get(Symbols.pair(symbol[at], symbol[next[at]])).count -= weight[at];
  }

  private byte[] utf8(int number) {
    byte[] spelling = spellings.get(number);
    if (spelling == null) {
      spelling = symbols.spelling(number).getBytes(UTF_8);
      spellings.put(number, spelling);
    }
    return spelling;
  }
}
