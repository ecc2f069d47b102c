package trellis.nmt.pipeline;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import trellis.runs.Checksums;
import trellis.text.ParallelCorpus;

/**
 * The text that a run learns from and is scored on.
 *
 * @param tokenized whether the text is split at spaces alone, and scored as it is
 */
public record CorpusFiles(
    String sourceLang,
    String targetLang,
    boolean tokenized,
    Split train,
    Split valid,
    @Nullable Split test) {
  /**
   * One set of sentences.
   *
   * @param name {@code train}, {@code valid} or {@code test}
   * @param references its translations; only scores use any but the first
   * @param trees the first reference's parses, if the user has them
   */
  public record Split(String name, Path source, List<Path> references, @Nullable Path trees) {
    Path target() {
      return references.getFirst();
    }

    /** Reads every line, and refuses files that are faulty, of unequal length, or all blank. */
    void requireSentences() {
      references.forEach(reference -> ParallelCorpus.requireSentences(source, reference));
    }

    private Map<String, String> checksums() {
      Map<String, String> sums = new TreeMap<>(Map.of("source", Checksums.of(source)));
      for (int i = 0; i < references.size(); i++) {
        sums.put(i == 0 ? "target" : "target" + (i + 1), Checksums.of(references.get(i)));
      }
      if (trees != null) {
        sums.put("trees", Checksums.of(trees));
      }
      return sums;
    }
  }

  List<Split> splits() {
    List<Split> splits = new ArrayList<>(List.of(train, valid));
    if (test != null) {
      splits.add(test);
    }
    return splits;
  }

  /** The SHA-256 of every file, by split and role. */
  Map<String, Map<String, String>> checksums() {
    Map<String, Map<String, String>> sums = new TreeMap<>();
    splits().forEach(split -> sums.put(split.name(), split.checksums()));
    return sums;
  }
}
