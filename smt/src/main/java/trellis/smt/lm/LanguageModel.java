package trellis.smt.lm;

import static trellis.smt.storage.LongTable.ABSENT;
import static trellis.smt.storage.LongTable.high;
import static trellis.smt.storage.LongTable.low;
import static trellis.smt.storage.LongTable.pair;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;
import java.util.regex.Pattern;
import trellis.smt.storage.LongTable;
import trellis.smt.storage.MappedInts;
import trellis.smt.storage.WordIds;
import trellis.text.InputException;

/**
 * A back-off n-gram model, as a memory-mapped automaton. A state is the longest listed suffix of
 * the words so far, so that one int stands for a whole context. Logs are natural. Threads may share
 * a model.
 */
public final class LanguageModel {
  /** The highest order accepted. */
  static final int MAX_ORDER = 16;

  /** The state with no context. */
  public static final int EMPTY = 1;

  /** The id of every word that the model has not seen. */
  public static final int UNKNOWN = 0;

  static final int BEGIN = 1;

  /** The id that ends a sentence. */
  public static final int END = 2;

  /** The spellings of the ids above, in ARPA files. */
  static final List<String> MARKERS = List.of("<unk>", "<s>", "</s>");

  /** ARPA's customary log10 probability of -99, for what cannot occur. */
  static final float NEVER = (float) (-99 * Math.log(10));

  // Each state's row: its back-off weight, its state without its first word, and its length.
  static final int ROW = 3;
  static final int BACKOFF = 0;
  static final int SUFFIX = 1;
  static final int DEPTH = 2;

  private static final Pattern LIKE_A_MARKER = Pattern.compile("\\\\*<(unk|/?s)>");

  final WordIds words;

  /** From (state, word) to (next state, log probability). */
  final LongTable arcs;

  /** Row 0 holds the order and the number of rows. */
  final MappedInts states;

  private final int order;

  LanguageModel(WordIds words, LongTable arcs, MappedInts states) {
    this.words = words;
    this.arcs = arcs;
    this.states = states;
    this.order = states.get(0);
  }

  /** Maps the files that {@link #save} wrote. */
  public static LanguageModel open(Function<String, Path> files) throws IOException {
    Path file = files.apply("states");
    MappedInts states = MappedInts.open(file);
    if (states.length() < ROW || states.get(0) < 1 || states.get(0) > MAX_ORDER) {
      throw MappedInts.damaged(file);
    }
    return new LanguageModel(
        WordIds.load(files.apply("words")), LongTable.open(files.apply("arcs")), states);
  }

  /** Writes the model's parts, each to the file that {@code files} gives for its name. */
  public void save(Function<String, Path> files) throws IOException {
    words.save(files.apply("words"));
    arcs.save(files.apply("arcs"));
    states.save(files.apply("states"), (long) ROW * stateCount());
  }

  /**
   * The word "&lt;s&gt;" in a text is an ordinary word, which a backslash tells from the marker.
   */
  static String spelling(String word) {
    return word.endsWith(">") && LIKE_A_MARKER.matcher(word).matches() ? "\\" + word : word;
  }

  public int order() {
    return order;
  }

  public int id(String word) {
    return Math.max(UNKNOWN, words.find(spelling(word)));
  }

  /** The state at the start of a sentence. */
  public int start() {
    return state(step(EMPTY, BEGIN));
  }

  /** Scores a word. {@link #state} and {@link #logProbability} unpack the result. */
  public long step(int state, int word) {
    float backoff = 0;
    long arc;
    for (int shortened = 1; (arc = arcs.get(pair(state, word))) == ABSENT; shortened++) {
      if (shortened > order) {
        throw new InputException("a language model is damaged: backing off never finds a word");
      }
      backoff += backoff(state);
      state = suffix(state);
    }
    return arc(high(arc), backoff + logProbability(arc));
  }

  public static int state(long step) {
    return high(step);
  }

  public static float logProbability(long step) {
    return Float.intBitsToFloat(low(step));
  }

  static long arc(int state, float logProbability) {
    return pair(state, Float.floatToRawIntBits(logProbability));
  }

  /** How many words of context the state holds. */
  public int depth(int state) {
    return states.get((long) ROW * state + DEPTH);
  }

  float backoff(int state) {
    return states.getFloat((long) ROW * state + BACKOFF);
  }

  int suffix(int state) {
    return states.get((long) ROW * state + SUFFIX);
  }

  int stateCount() {
    return states.get(1);
  }

  /** The log probability of a whole sentence, its end included. */
  public double score(List<String> sentence) {
    double total = 0;
    int state = start();
    for (String word : sentence) {
      long step = step(state, id(word));
      total += logProbability(step);
      state = state(step);
    }
    return total + logProbability(step(state, END));
  }
}
