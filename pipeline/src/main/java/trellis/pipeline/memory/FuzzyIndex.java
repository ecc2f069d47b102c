package trellis.pipeline.memory;

import it.unimi.dsi.fastutil.ints.IntArrays;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Finds the sentence of word ids that is most like another: one minus their edit distance over the
 * greater length. Thread-safe.
 *
 * <p>A query reads the lists of the sentences that hold each of its words, the rarest word first.
 * Each entry carries its sentence's length and a 128-bit signature of its words, which bound the
 * similarity, so nearly all are refused without a look at the sentence. The search is exact unless
 * it uses up a fixed amount of work, as a query of frequent words with no close match may.
 */
final class FuzzyIndex {
  /** A longer sentence is neither found nor looked for. */
  static final int LONGEST = 1024;

  /** In list entries read. */
  private static final int WORK = 60_000;

  /** Comparing with a sentence costs this much for the cache miss, and then some for each word. */
  private static final int MISS_COST = 30;

  private static final int WORD_COST = 2;

  /** A sentence, by its place in the list that was indexed. */
  record Hit(int sentence, double similarity) {}

  private final int[] text;
  private final int[] textStarts;

  /** Word w's entries lie from {@code listStarts[w]}, the shortest sentence first. */
  private final int[] listStarts;

  private final int[] sentences;
  private final short[] lengths;
  private final long[] lowBits;
  private final long[] highBits;

  /** Every id must be below {@code words}. */
  FuzzyIndex(List<int[]> all, int words) {
    textStarts = new int[all.size() + 1];
    for (int s = 0; s < all.size(); s++) {
      textStarts[s + 1] = Math.addExact(textStarts[s], all.get(s).length);
    }
    text = new int[textStarts[all.size()]];
    int[] order =
        IntStream.range(0, all.size()).filter(s -> all.get(s).length <= LONGEST).toArray();
    // Lists are read downwards first, so of equal sentences the newest is met first, and kept.
    IntArrays.stableSort(order, (a, b) -> length(a) - length(b));
    listStarts = new int[words + 1];
    int[] lastHolder = new int[words];
    Arrays.fill(lastHolder, -1);
    for (int s = 0; s < all.size(); s++) {
      System.arraycopy(all.get(s), 0, text, textStarts[s], length(s));
      for (int word : all.get(s)) {
        listStarts[word + 1] += length(s) <= LONGEST && lastHolder[word] != s ? 1 : 0;
        lastHolder[word] = s;
      }
    }
    Arrays.parallelPrefix(listStarts, Integer::sum);
    sentences = new int[listStarts[words]];
    lengths = new short[sentences.length];
    lowBits = new long[sentences.length];
    highBits = new long[sentences.length];
    int[] next = listStarts.clone();
    for (int s : order) {
      var signature = new Signature();
      IntStream.of(all.get(s)).forEach(signature::add);
      for (int word : all.get(s)) {
        if (next[word] == listStarts[word] || sentences[next[word] - 1] != s) {
          int entry = next[word]++;
          sentences[entry] = s;
          lengths[entry] = (short) length(s);
          lowBits[entry] = signature.low;
          highBits[entry] = signature.high;
        }
      }
    }
  }

  private int length(int sentence) {
    return textStarts[sentence + 1] - textStarts[sentence];
  }

  /** A bit for each word, and a second set of the bits that several words have. */
  private static final class Signature {
    long low;
    long high;
    long lowAgain;
    long highAgain;

    /** The words that neither set counts. */
    int uncounted;

    void add(int word) {
      int bit = (word * 0x9E3779B9) >>> 25;
      long lowBit = bit < Long.SIZE ? 1L << bit : 0;
      long highBit = bit < Long.SIZE ? 0 : 1L << (bit - Long.SIZE);
      uncounted += ((lowAgain & lowBit) | (highAgain & highBit)) == 0 ? 0 : 1;
      lowAgain |= low & lowBit;
      highAgain |= high & highBit;
      low |= lowBit;
      high |= highBit;
    }

    /** No fewer than the words that it shares with the sentence of these bits. */
    int sharedAtMost(long otherLow, long otherHigh) {
      return Long.bitCount(low & otherLow)
          + Long.bitCount(high & otherHigh)
          + Long.bitCount(lowAgain & otherLow)
          + Long.bitCount(highAgain & otherHigh)
          + uncounted;
    }
  }

  /**
   * The best sentence of at least some similarity, which must be above 0.
   *
   * @param query with a negative id for each word that no sentence has
   */
  @Nullable Hit nearest(int[] query, double least, IntPredicate allowed) {
    return query.length > LONGEST ? null : new Search(query, least, allowed).run();
  }

  private final class Search {
    private final int[] query;
    private final IntPredicate allowed;
    private final EditDistance distance;
    private double best;
    private int found = -1;
    private long work = WORK;

    Search(int[] query, double least, IntPredicate allowed) {
      this.query = query;
      this.allowed = allowed;
      distance = new EditDistance(query);
      best = least - 1e-9;
    }

    @Nullable Hit run() {
      int[] words = IntStream.of(query).filter(word -> word >= 0).sorted().toArray();
      IntArrays.stableSort(words, (a, b) -> holders(a) - holders(b));
      for (int i = 0; i < words.length && work > 0; i++) {
        // A sentence that has not been met yet shares only the words from here on.
        int left = words.length - i;
        if ((double) left / query.length <= best) {
          break;
        }
        if (i == 0 || words[i] != words[i - 1]) {
          var rest = new Signature();
          for (int j = i; j < words.length; j++) {
            rest.add(words[j]);
          }
          read(words[i], rest, left);
        }
      }
      return found < 0 ? null : new Hit(found, best);
    }

    private int holders(int word) {
      return listStarts[word + 1] - listStarts[word];
    }

    /** From the query's own length downwards, and then upwards. */
    private void read(int word, Signature rest, int left) {
      int middle = firstLongerThan(word, query.length);
      int needed = neededOf(query.length);
      for (int entry = middle - 1; entry >= listStarts[word] && work-- > 0; entry--) {
        if (Math.min(left, lengths[entry]) < needed) {
          break;
        }
        if (rest.sharedAtMost(lowBits[entry], highBits[entry]) >= needed) {
          compare(sentences[entry]);
          needed = neededOf(query.length);
        }
      }
      for (int entry = middle, length = 0; entry < listStarts[word + 1] && work-- > 0; entry++) {
        if (lengths[entry] != length) {
          length = lengths[entry];
          needed = neededOf(length);
        }
        if (left < needed) {
          break;
        }
        if (rest.sharedAtMost(lowBits[entry], highBits[entry]) >= needed) {
          compare(sentences[entry]);
          needed = neededOf(length);
        }
      }
    }

    /** How many words two sentences must share to beat the best, given the greater length. */
    private int neededOf(int length) {
      return (int) (best * length + 1e-10) + 1;
    }

    private int firstLongerThan(int word, int length) {
      int low = listStarts[word];
      for (int high = listStarts[word + 1]; low < high; ) {
        int middle = (low + high) >>> 1;
        if (lengths[middle] > length) {
          high = middle;
        } else {
          low = middle + 1;
        }
      }
      return low;
    }

    private void compare(int sentence) {
      work -= MISS_COST + (long) WORD_COST * distance.stepsPerWord() * length(sentence);
      int longer = Math.max(query.length, length(sentence));
      int edits = distance.to(text, textStarts[sentence], textStarts[sentence + 1]);
      double similarity = (double) (longer - edits) / longer;
      if (similarity > best && allowed.test(sentence)) {
        best = similarity;
        found = sentence;
      }
    }
  }
}
