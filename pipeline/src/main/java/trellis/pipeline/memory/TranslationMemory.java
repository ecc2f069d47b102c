package trellis.pipeline.memory;

import it.unimi.dsi.fastutil.objects.Object2IntMap;
import it.unimi.dsi.fastutil.objects.Object2IntOpenHashMap;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Predicate;
import trellis.pipeline.corpus.Languages;
import trellis.pipeline.translate.Match;
import trellis.text.InputException;
import trellis.text.Lines;
import trellis.text.PairFile;
import trellis.text.ParallelCorpus;

/** Stored translations, to be found by a source that is equal or similar. Thread-safe. */
public final class TranslationMemory {
  /** A worse match shares little but punctuation and articles. */
  public static final double LEAST_SIMILARITY = 0.3;

  private static final int CHUNK = 8192;

  private final Words words;
  private final SequencedMap<String, String> targets = new LinkedHashMap<>();
  private final List<Map.Entry<String, String>> pairs;
  private final Object2IntMap<String> ids = new Object2IntOpenHashMap<>();
  private final FuzzyIndex index;

  /**
   * Leaves out pairs with a blank side. Of those with the same source it keeps the last.
   *
   * @param stream gives each source and its translation to its argument
   */
  public TranslationMemory(Words words, Consumer<BiConsumer<String, String>> stream) {
    this.words = words;
    stream.accept(
        (source, target) -> {
          if (!Lines.isBlank(source) && !Lines.isBlank(target)) {
            // A tab separates the fields of what translate prints.
            targets.putLast(key(source), target.strip().replace('\t', ' '));
          }
        });
    pairs = List.copyOf(targets.entrySet());
    ids.defaultReturnValue(-1);
    List<int[]> sources = new ArrayList<>();
    for (int first = 0; first < pairs.size(); first += CHUNK) {
      pairs.subList(first, Math.min(first + CHUNK, pairs.size())).parallelStream()
          .map(pair -> words.of(pair.getKey()))
          .toList()
          .forEach(source -> sources.add(source.stream().mapToInt(this::add).toArray()));
    }
    index = new FuzzyIndex(sources, ids.size());
  }

  /** Reads one TMX or TSV file, or a file for each side. */
  public static TranslationMemory read(List<Path> files, Languages languages, Words words) {
    if (files.isEmpty() || files.size() > 2) {
      throw new InputException("a memory is one TMX or TSV file, or a file for each language");
    }
    var memory =
        new TranslationMemory(
            words,
            add -> {
              if (files.size() == 2) {
                ParallelCorpus.forEach(files.getFirst(), files.getLast(), add);
              } else {
                PairFile.forEach(
                    files.getFirst(),
                    languages.source(),
                    languages.target(),
                    pair -> add.accept(pair.source(), pair.target()));
              }
            });
    if (memory.size() == 0) {
      throw new InputException(
          "%s holds no translation from %s to %s"
              .formatted(files.getFirst(), languages.source(), languages.target()));
    }
    return memory;
  }

  private static String key(String source) {
    return Lines.normalize(source.strip());
  }

  private int add(String word) {
    int known = ids.putIfAbsent(word, ids.size());
    return known >= 0 ? known : ids.size() - 1;
  }

  public int size() {
    return pairs.size();
  }

  /** Gives each source and its translation, the oldest first. */
  public void forEach(BiConsumer<String, String> pair) {
    targets.forEach(pair);
  }

  /** The pair with this very source, case included. Spaces at its ends do not count. */
  public Optional<Match> exact(String source) {
    String key = key(source);
    return Optional.ofNullable(targets.get(key)).map(target -> new Match(key, target, 1));
  }

  /** The pair whose source is most similar, if any reaches {@link #LEAST_SIMILARITY}. */
  public Optional<Match> nearest(String source) {
    return exact(source).or(() -> nearest(source, _ -> true));
  }

  /** The same, among the pairs whose source is allowed. */
  public Optional<Match> nearest(String source, Predicate<String> allowed) {
    int[] query = words.of(source).stream().mapToInt(ids::getInt).toArray();
    return Optional.ofNullable(
            index.nearest(query, LEAST_SIMILARITY, s -> allowed.test(pairs.get(s).getKey())))
        .map(
            hit -> {
              Map.Entry<String, String> pair = pairs.get(hit.sentence());
              return new Match(pair.getKey(), pair.getValue(), hit.similarity());
            });
  }
}
