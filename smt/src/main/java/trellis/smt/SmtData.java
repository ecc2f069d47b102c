package trellis.smt;

import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;
import trellis.pipeline.corpus.CorpusSplit;
import trellis.pipeline.corpus.Languages;
import trellis.pipeline.corpus.TrainingCorpus;

/**
 * The files that a statistical system is trained on.
 *
 * @param links the user's own alignment of the training text, which must then be tokenised
 * @param lmTexts target-language texts, each of which gives one more language model
 * @param arpaModels further language models, ready made
 */
public record SmtData(
    Split train,
    Split valid,
    @Nullable Split test,
    @Nullable Path links,
    List<Path> lmTexts,
    List<Path> arpaModels) {

  /**
   * A source text and its translations. Training uses only the first of those.
   *
   * @param trees the source's parses, if the run is not to parse it
   */
  public record Split(Path source, List<Path> references, @Nullable Path trees) {
    public Split {
      if (references.isEmpty()) {
        throw new IllegalArgumentException(source + " needs a translation");
      }
      references = List.copyOf(references);
    }

    public Split(Path source, Path target) {
      this(source, List.of(target), null);
    }
  }

  public SmtData {
    lmTexts = List.copyOf(lmTexts);
    arpaModels = List.copyOf(arpaModels);
  }

  public SmtData(Split train, Split valid, @Nullable Split test) {
    this(train, valid, test, null, List.of(), List.of());
  }

  /** The files as they are now. A later call sees one that has been mended since. */
  Inputs inputs(Languages languages) {
    var corpus =
        new TrainingCorpus(
            languages,
            named("train", train),
            named("valid", valid),
            test == null ? null : named("test", test));
    return Inputs.of(corpus, links, lmTexts, arpaModels, Parses.NONE);
  }

  private static CorpusSplit named(String name, Split split) {
    return CorpusSplit.of(name, split.source(), split.references(), split.trees());
  }
}
