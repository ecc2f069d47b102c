package trellis.pipeline.memory;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.SequencedMap;
import trellis.pipeline.corpus.Languages;
import trellis.text.PairFile.Pair;

/**
 * A memory that grows while it is in use. A correction replaces any earlier one of the same source
 * and context. Thread-safe.
 */
public final class Corrections {
  /** An index cannot grow, so so many of the latest have a small one that is built again. */
  private static final int MOST_RECENT = 256;

  private record Key(String source, List<String> contexts) {}

  private final Languages languages;
  private final SequencedMap<Key, Pair> all = new LinkedHashMap<>();
  private final List<Pair> recent = new ArrayList<>();
  private volatile List<TranslationMemory> parts;

  /** Starts with earlier corrections, the oldest first. */
  public Corrections(Languages languages, List<Pair> earlier) {
    this.languages = languages;
    earlier.forEach(pair -> all.putLast(key(pair), pair));
    parts = List.of(TranslationMemory.of(languages, all.values()::forEach));
  }

  private static Key key(Pair pair) {
    return new Key(TranslationMemory.key(pair.source()), pair.contexts());
  }

  /** Every look-up that starts after this returns finds the pair. */
  public synchronized void add(Pair pair) {
    boolean replaces = all.putLast(key(pair), pair) != null;
    recent.add(pair);
    if (replaces || recent.size() > MOST_RECENT) {
      recent.clear();
      parts = List.of(TranslationMemory.of(languages, all.values()::forEach));
    } else {
      parts = List.of(TranslationMemory.of(languages, recent::forEach), parts.getLast());
    }
  }

  /** The newer first. */
  List<TranslationMemory> parts() {
    return parts;
  }
}
