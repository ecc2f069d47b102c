package trellis.nmt.pipeline;

import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;
import trellis.pipeline.corpus.CorpusSplit;
import trellis.pipeline.corpus.Languages;
import trellis.pipeline.corpus.TrainingCorpus;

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
    private CorpusSplit split() {
      return CorpusSplit.of(name, source, references, trees);
    }
  }

  TrainingCorpus corpus() {
    return new TrainingCorpus(
        new Languages(sourceLang, targetLang, tokenized),
        train.split(),
        valid.split(),
        test == null ? null : test.split());
  }
}
