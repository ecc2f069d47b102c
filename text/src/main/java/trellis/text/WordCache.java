package trellis.text;

import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Remembers a function of words in fixed memory. A word has one slot, and evicts its occupant.
 * Entries are immutable, so threads share them without locks: a race only repeats some work.
 */
public final class WordCache<T> {
  private static final int SLOTS = 1 << 18;

  /** Longer words seldom recur, and would void the bound on memory. */
  private static final int LONGEST_WORD = 48;

  private static final class Entry<T> {
    final String word;
    final T value;

    Entry(String word, T value) {
      this.word = word;
      this.value = value;
    }
  }

  @SuppressWarnings("unchecked") // Java cannot create a generic array.
  private final @Nullable Entry<T>[] entries = (Entry<T>[]) new Entry<?>[SLOTS];

  private final Function<String, T> function;

  public WordCache(Function<String, T> function) {
    this.function = function;
  }

  /** The function's value, which callers must not change. */
  public T get(String word) {
    if (word.length() > LONGEST_WORD) {
      return function.apply(word);
    }
    int slot = (word.hashCode() * 0x9E3779B9) >>> Integer.numberOfLeadingZeros(SLOTS - 1);
    Entry<T> entry = entries[slot];
    if (entry == null || !entry.word.equals(word)) {
      entry = new Entry<>(word, function.apply(word));
      entries[slot] = entry;
    }
    return entry.value;
  }
}
