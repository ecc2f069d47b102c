package trellis.pipeline.memory;

import it.unimi.dsi.fastutil.objects.Object2IntMap;
import it.unimi.dsi.fastutil.objects.Object2IntOpenHashMap;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Predicate;
import trellis.documents.Bilingual;
import trellis.pipeline.corpus.Languages;
import trellis.pipeline.translate.Match;
import trellis.text.InputException;
import trellis.text.Lines;
import trellis.text.PairFile;
import trellis.text.PairFile.Pair;
import trellis.text.ParallelCorpus;
import trellis.text.Tokenizer;

/** One file's or corpus's translations, to be found by an equal or a similar source. Immutable. */
public final class TranslationMemory {
  /** A worse match shares little but punctuation and articles. */
  public static final double LEAST_SIMILARITY = 0.3;

  private static final int CHUNK = 8192;

  private final Words words;

  /** By their source's {@link #key}, each list in the order of its file. */
  private final SequencedMap<String, List<Pair>> pairs;

  private final List<String> keys;
  private final Object2IntMap<String> ids = new Object2IntOpenHashMap<>();
  private final FuzzyIndex index;

  /**
   * A corpus as a memory. Of its pairs with the same source it keeps the last, since a corpus's
   * variants are no rival decisions.
   *
   * @param stream gives each source and its translation to its argument
   */
  public TranslationMemory(Words words, Consumer<BiConsumer<String, String>> stream) {
    this(gather(add -> stream.accept((s, t) -> add.accept(new Pair(s, t, 0))), false), words);
  }

  private TranslationMemory(SequencedMap<String, List<Pair>> pairs, Words words) {
    this.words = words;
    this.pairs = pairs;
    keys = List.copyOf(pairs.keySet());
    ids.defaultReturnValue(-1);
    List<int[]> sources = new ArrayList<>();
    for (int first = 0; first < keys.size(); first += CHUNK) {
      keys.subList(first, Math.min(first + CHUNK, keys.size())).parallelStream()
          .map(words::of)
          .toList()
          .forEach(source -> sources.add(source.stream().mapToInt(this::add).toArray()));
    }
    index = new FuzzyIndex(sources, ids.size());
  }

  /** A memory that keeps every translation of a source. */
  static TranslationMemory of(Languages languages, Consumer<Consumer<Pair>> stream) {
    return new TranslationMemory(
        gather(stream, /* keepsRivals= */ true), new Words(Tokenizer.of(languages.tokenized())));
  }

  /** Reads one TMX, TSV, PO or XLIFF file, or a file of lines for each language. */
  public static TranslationMemory read(List<Path> files, Languages languages) {
    if (files.isEmpty() || files.size() > 2) {
      throw new InputException("a memory is one file, or a file for each language");
    }
    TranslationMemory memory = of(languages, add -> forEachPair(files, languages, add));
    if (memory.size() == 0) {
      throw new InputException(
          "%s holds no translation from %s to %s"
              .formatted(files.getFirst(), languages.source(), languages.target()));
    }
    return memory;
  }

  private static void forEachPair(List<Path> files, Languages languages, Consumer<Pair> add) {
    Path file = files.getFirst();
    if (files.size() == 2) {
      ParallelCorpus.forEach(file, files.getLast(), (s, t) -> add.accept(new Pair(s, t, 0)));
    } else if (Bilingual.reads(file)) {
      Bilingual.forEach(
          file,
          languages.source(),
          languages.target(),
          entry ->
              add.accept(
                  new Pair(entry.source(), entry.target(), entry.line()).in(entry.context())));
    } else {
      PairFile.forEachStored(file, languages.source(), languages.target(), add);
    }
  }

  /** Leaves out pairs with a blank side. */
  private static SequencedMap<String, List<Pair>> gather(
      Consumer<Consumer<Pair>> stream, boolean keepsRivals) {
    SequencedMap<String, List<Pair>> pairs = new LinkedHashMap<>();
    stream.accept(
        pair -> {
          if (!Lines.isBlank(pair.source()) && !Lines.isBlank(pair.target())) {
            String key = key(pair.source());
            List<Pair> same = keepsRivals ? pairs.get(key) : null;
            if (same == null) {
              same = new ArrayList<>(1);
            }
            same.add(pair);
            pairs.putLast(key, same);
          }
        });
    return pairs;
  }

  /** Sources are equal if they differ only in their kinds and amounts of whitespace. */
  static String key(String source) {
    String key = String.join(" ", Lines.words(source));
    return key.equals(source) ? source : key; // The pair holds that string already.
  }

  private int add(String word) {
    int known = ids.putIfAbsent(word, ids.size());
    return known >= 0 ? known : ids.size() - 1;
  }

  /** The number of distinct sources. */
  public int size() {
    return keys.size();
  }

  /** Gives each source and its last translation, the oldest first. */
  public void forEach(BiConsumer<String, String> pair) {
    pairs.forEach((key, same) -> pair.accept(key, same.getLast().target()));
  }

  /** The pairs with this very source, case included, in the order of their file. */
  List<Pair> withSource(String source) {
    return pairs.getOrDefault(key(source), List.of());
  }

  /** Whether a match is one of its pairs. */
  public boolean holds(Match match) {
    return withSource(match.source()).stream().anyMatch(p -> p.target().equals(match.target()));
  }

  /** The pair whose source is most similar, if any reaches {@link #LEAST_SIMILARITY}. */
  public Optional<Match> nearest(String source) {
    return nearest(source, LEAST_SIMILARITY);
  }

  /** The same, among the pairs whose source is allowed. */
  public Optional<Match> nearest(String source, Predicate<String> allowed) {
    return search(source, LEAST_SIMILARITY, allowed);
  }

  Optional<Match> nearest(String source, double least) {
    return pairs.containsKey(key(source))
        ? Optional.of(match(source, 1))
        : search(source, least, _ -> true);
  }

  private Optional<Match> search(String source, double least, Predicate<String> allowed) {
    int[] query = words.of(source).stream().mapToInt(ids::getInt).toArray();
    return Optional.ofNullable(index.nearest(query, least, s -> allowed.test(keys.get(s))))
        .map(hit -> match(keys.get(hit.sentence()), hit.similarity()));
  }

  private Match match(String source, double similarity) {
    Pair pair = withSource(source).getLast();
    return new Match(pair.source(), pair.target(), similarity);
  }
}
