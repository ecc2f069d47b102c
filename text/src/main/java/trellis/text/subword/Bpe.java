package trellis.text.subword;

import static java.nio.charset.StandardCharsets.UTF_8;

import it.unimi.dsi.fastutil.longs.Long2IntOpenHashMap;
import it.unimi.dsi.fastutil.longs.LongHeapPriorityQueue;
import java.io.IOException;
import java.io.OutputStream;
import java.io.Writer;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import trellis.text.InputException;
import trellis.text.LineReader;
import trellis.text.Lines;
import trellis.text.WordCache;

/**
 * Byte-pair encoding (Sennrich, Haddow and Birch, 2016), with the codes files and the results of
 * subword-nmt. It also reads fastBPE's codes. Thread-safe.
 */
public final class Bpe {
  private static final String CONTINUES = "@@";
  private static final String SEPARATOR = CONTINUES + " ";
  private static final int NONE = -1;

  /** Joins two adjacent symbols. A symbol that ends a word is spelled with {@code </w>}. */
  public record Merge(String left, String right) {
    String result() {
      return left.concat(right);
    }

    /** The merge as a line of a codes file. */
    @Override
    public String toString() {
      return String.join(" ", left, right);
    }

    static Merge parse(String line, LineReader source) {
      String text = line.trim().length() == line.length() ? line : stripBlanks(line);
      int space = text.indexOf(' ');
      if (space <= 0 || space != text.lastIndexOf(' ')) {
        throw source.error("expected a merge: two symbols with one space between them");
      }
      return new Merge(text.substring(0, space), text.substring(space + 1));
    }

    /** Other control characters, which {@code trim} would take, can be symbols. */
    static String stripBlanks(String line) {
      return line.replaceAll("^[ \t]++|(?<![ \t])[ \t]++$", "");
    }
  }

  private final List<Merge> merges;

  /**
   * In version 0.1 the end of a word is a symbol of its own, and not part of the last character.
   */
  private final int separateEnd;

  private final Symbols symbols = new Symbols();
  private final Long2IntOpenHashMap ranks;
  private final int[] resultByRank;
  private final WordCache<char[]> cache = new WordCache<>(this::marked);

  Bpe(List<Merge> merges) {
    this(merges, /* endIsSeparate= */ false);
  }

  Bpe(List<Merge> merges, boolean endIsSeparate) {
    separateEnd = endIsSeparate ? symbols.number(Symbols.END_OF_WORD) : NONE;
    this.merges = List.copyOf(merges);
    ranks = new Long2IntOpenHashMap(merges.size(), 0.5f);
    ranks.defaultReturnValue(NONE);
    resultByRank = new int[merges.size()];
    for (int rank = 0; rank < merges.size(); rank++) {
      Merge merge = merges.get(rank);
      ranks.putIfAbsent(
          Symbols.pair(symbols.number(merge.left()), symbols.number(merge.right())), rank);
      resultByRank[rank] = symbols.number(merge.result());
    }
  }

  /**
   * Learns up to {@code merges} merges, stopping early when no pair occurs twice. Ties go to the
   * greatest pair by code point, so the order of the words does not matter.
   */
  public static Bpe learn(Map<String, ? extends Number> wordCounts, int merges) {
    if (merges < 0) {
      throw new InputException("the number of merges must be 0 or more, not " + merges);
    }
    return new Bpe(new BpeLearner(wordCounts, /* marksEnds= */ true).learn(merges));
  }

  /** Reads a codes file. */
  public static Bpe read(Path file) {
    try (LineReader reader = LineReader.open(file)) {
      return CodesFile.read(reader);
    }
  }

  /** Writes a codes file, and leaves the stream open. */
  public void write(OutputStream out) throws IOException {
    out.write(codes().getBytes(UTF_8));
  }

  /** The text of the codes file. */
  public String codes() {
    StringBuilder text =
        new StringBuilder(separateEnd == NONE ? CodesFile.HEADER : CodesFile.OLD_HEADER)
            .append('\n');
    for (Merge merge : merges) {
      text.append(merge).append('\n');
    }
    return text.toString();
  }

  /** The merges, in the order in which they apply. */
  public List<Merge> merges() {
    return merges;
  }

  /** A line's words in pieces. Deleting each {@code "@@ "} gives the words back. */
  public String apply(String line) {
    StringBuilder out = new StringBuilder(2 * line.length());
    for (String word : Lines.words(line)) {
      if (!out.isEmpty()) {
        out.append(' ');
      }
      out.append(cache.get(word));
    }
    return out.toString();
  }

  /** Applies to every line that remains, and flushes whenever the input pauses or ends. */
  public void apply(LineReader in, Writer out) throws IOException {
    new BpeStream(this).copy(in, out);
  }

  Symbols symbols() {
    return symbols;
  }

  /**
   * The symbols of a word once every merge has applied. A heap of (rank, position) keeps the cost
   * at n log n, which matters for unsegmented text.
   */
  int[] segment(String word) {
    int[] symbol = new int[word.length() + 1];
    int length = Symbols.ofWord(word, symbol, 0);
    if (separateEnd != NONE) {
      symbol[length - 1] = Symbols.ofCharacter(word.codePointBefore(word.length()), false);
      symbol[length++] = separateEnd;
    }
    int[] previous = new int[length + 1];
    int[] next = new int[length];
    int[] changed = new int[length];
    // The rank of the pair that starts at each position. Heap entries that disagree are stale.
    int[] rankAt = new int[length];
    var heap = new LongHeapPriorityQueue(length);
    for (int at = 0; at < length; at++) {
      previous[at] = at - 1;
      next[at] = at + 1;
      if (at > 0) {
        offer(heap, rankAt, symbol, at - 1, at);
      }
    }
    while (!heap.isEmpty()) {
      // All occurrences of one merge go before any pair that they create, as in subword-nmt.
      int rank = (int) (heap.firstLong() >> 32);
      int count = 0;
      while (!heap.isEmpty() && (heap.firstLong() >> 32) == rank) {
        int at = (int) heap.dequeueLong();
        if (rankAt[at] == rank) {
          int right = next[at];
          symbol[at] = resultByRank[rank];
          rankAt[at] = NONE;
          rankAt[right] = NONE;
          next[at] = next[right];
          previous[next[at]] = at;
          changed[count++] = at;
        }
      }
      for (int i = 0; i < count; i++) {
        int at = changed[i];
        if (at > 0) {
          offer(heap, rankAt, symbol, previous[at], at);
        }
        if (next[at] < length) {
          offer(heap, rankAt, symbol, at, next[at]);
        }
      }
    }
    int count = 0;
    for (int at = 0; at < length; at = next[at]) {
      symbol[count++] = symbol[at];
    }
    return Arrays.copyOf(symbol, count > 1 && symbol[count - 1] == separateEnd ? count - 1 : count);
  }

  private void offer(LongHeapPriorityQueue heap, int[] rankAt, int[] symbol, int left, int right) {
    rankAt[left] = ranks.get(Symbols.pair(symbol[left], symbol[right]));
    if (rankAt[left] != NONE) {
      heap.enqueue(((long) rankAt[left] << 32) | left);
    }
  }

  /** A word with a mark and a space after each piece but the last. */
  char[] marked(String word) {
    int[] cuts = segment(word);
    int count = cuts.length - 1;
    int offset = 0;
    for (int i = 0; i < count; i++) {
      offset += symbols.length(cuts[i]);
      cuts[i] = offset;
    }
    // A last piece that ends in the mark would swallow the next word, so cut the mark in two.
    if (word.startsWith(CONTINUES, Math.max(offset, word.length() - CONTINUES.length()))) {
      cuts[count++] = word.length() - 1;
    }
    char[] marked = new char[word.length() + count * SEPARATOR.length()];
    int from = 0;
    for (int i = 0; i < count; i++) {
      word.getChars(from, cuts[i], marked, from + i * SEPARATOR.length());
      from = cuts[i];
      SEPARATOR.getChars(0, SEPARATOR.length(), marked, from + i * SEPARATOR.length());
    }
    word.getChars(from, word.length(), marked, from + count * SEPARATOR.length());
    return marked;
  }
}
