package trellis.pipeline.memory;

import static java.util.Comparator.comparing;
import static java.util.Comparator.comparingInt;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import trellis.pipeline.corpus.Languages;
import trellis.pipeline.translate.Match;
import trellis.text.InputException;
import trellis.text.Locales;
import trellis.text.PairFile.Pair;

/**
 * All the memories that a translator consults, and the rules that choose among their pairs.
 * Thread-safe.
 *
 * @param corrections consulted before the files, as they are at each look-up
 * @param files the earlier wins
 * @param corpus a run's own, which is consulted last and trusted less
 * @param minSimilarity the least that a near match must have
 * @param locale the variant of the target language to prefer, such as {@code de-CH}
 */
public record Memories(
    @Nullable Corrections corrections,
    List<TranslationMemory> files,
    @Nullable TranslationMemory corpus,
    double minSimilarity,
    String locale) {
  public static final Memories NONE =
      new Memories(null, List.of(), null, TranslationMemory.LEAST_SIMILARITY, "");

  /** How a stored pair stands to a request's context, the best first. */
  public enum Place {
    SAME,
    DEFAULT,
    OTHER
  }

  /**
   * One of a source's stored translations.
   *
   * @param memory the place of its memory in the order of consulting
   * @param trusted whether the user named that memory, as against a run's own corpus
   */
  public record Candidate(Pair pair, Place place, int memory, boolean trusted) {
    public Match match(double similarity) {
      return new Match(pair.source(), pair.target(), similarity);
    }
  }

  public Memories {
    if (!(minSimilarity > 0 && minSimilarity <= 1)) {
      throw new InputException("--min-similarity must be above 0 and at most 1");
    }
    files = List.copyOf(files);
  }

  /** Reads TMX, TSV, PO or XLIFF files of raw text. The earlier wins. */
  public static Memories read(List<Path> files, String sourceLanguage, String targetLanguage) {
    var languages = new Languages(sourceLanguage, targetLanguage, /* tokenized= */ false);
    return new Memories(
        null,
        files.stream().map(file -> TranslationMemory.read(List.of(file), languages)).toList(),
        null,
        TranslationMemory.LEAST_SIMILARITY,
        targetLanguage);
  }

  public Memories withCorrections(Corrections others) {
    return new Memories(others, files, corpus, minSimilarity, locale);
  }

  public Memories withCorpus(TranslationMemory other) {
    return new Memories(corrections, files, other, minSimilarity, locale);
  }

  public Memories withMinSimilarity(double other) {
    return new Memories(corrections, files, corpus, other, locale);
  }

  public Memories withLocale(String other) {
    return new Memories(corrections, files, corpus, minSimilarity, other);
  }

  public boolean isEmpty() {
    return corrections == null && files.isEmpty() && corpus == null;
  }

  private List<TranslationMemory> inOrder() {
    return Stream.of(
            corrections == null ? Stream.<TranslationMemory>empty() : corrections.parts().stream(),
            files.stream(),
            Stream.ofNullable(corpus))
        .flatMap(memories -> memories)
        .toList();
  }

  /**
   * The stored translations of this very source, the best first: that of the request's context,
   * then a default before one for another context, then by memory, the exact locale, the newest,
   * and the last.
   */
  public List<Candidate> exact(String source, @Nullable String context) {
    List<TranslationMemory> all = inOrder();
    List<Candidate> found = new ArrayList<>();
    for (int i = 0; i < all.size(); i++) {
      boolean trusted = corpus == null || i < all.size() - 1;
      for (Pair pair : all.get(i).withSource(source).reversed()) {
        found.add(new Candidate(pair, place(pair, context), i, trusted));
      }
    }
    found.sort(
        comparing(Candidate::place)
            .thenComparing(comparingInt(Candidate::memory))
            .thenComparing(one -> !one.pair().source().equals(source.strip()))
            .thenComparing(one -> fit(one.pair()), Comparator.reverseOrder())
            .thenComparing(one -> one.pair().changed(), Comparator.reverseOrder()));
    return found;
  }

  private static Place place(Pair pair, @Nullable String context) {
    if (pair.contexts().isEmpty()) {
      return Place.DEFAULT;
    }
    return context != null && pair.contexts().contains(context.strip()) ? Place.SAME : Place.OTHER;
  }

  private Locales.Fit fit(Pair pair) {
    return pair.locale().isEmpty() ? Locales.Fit.NONE : Locales.fit(locale, pair.locale());
  }

  /** The most similar source of any memory, the earlier of equals, with its best translation. */
  public Optional<Match> nearest(String source, @Nullable String context) {
    Match best = null;
    for (TranslationMemory memory : inOrder()) {
      Match match =
          memory.nearest(source, best == null ? minSimilarity : best.similarity()).orElse(null);
      if (match != null && (best == null || match.similarity() > best.similarity())) {
        best = match;
      }
    }
    return Optional.ofNullable(best)
        .map(match -> exact(match.source(), context).getFirst().match(match.similarity()));
  }
}
