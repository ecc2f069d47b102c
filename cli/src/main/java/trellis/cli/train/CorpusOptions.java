package trellis.cli.train;

import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import trellis.nmt.pipeline.CorpusFiles;

/** The options of {@code train} that name the text, for every system. */
final class CorpusOptions {
  @Option(names = "--source-lang", paramLabel = "LANG", description = "Such as de.")
  String sourceLang;

  @Option(names = "--target-lang", paramLabel = "LANG", description = "Such as en.")
  String targetLang;

  @Option(
      names = "--train",
      arity = "2",
      hideParamSyntax = true,
      paramLabel = "SOURCE TARGET",
      description = "The training set, one sentence a line; .gz works too.")
  List<Path> train;

  @Option(
      names = "--valid",
      arity = "2..*",
      hideParamSyntax = true,
      paramLabel = "SOURCE REFERENCE...",
      description = "The validation set.")
  List<Path> valid;

  @Option(
      names = "--test",
      arity = "2..*",
      hideParamSyntax = true,
      paramLabel = "SOURCE REFERENCE...",
      description = "A set to score at the end.")
  List<Path> test = List.of();

  @Option(names = "--tokenized", description = "The text is tokenised: split it at spaces alone.")
  boolean tokenized;

  @Option(
      names = "--trees",
      arity = "2..3",
      hideParamSyntax = true,
      paramLabel = "TRAIN VALID [TEST]",
      description =
          "Your own parses, one a line, in place of CoreNLP's: of the target for st-nmt, of the"
              + " source for tat.")
  List<Path> trees = List.of();

  CorpusFiles files() {
    return new CorpusFiles(
        sourceLang,
        targetLang,
        tokenized,
        split("train", train, 0),
        split("valid", valid, 1),
        test.isEmpty() ? null : split("test", test, 2));
  }

  private CorpusFiles.Split split(String name, List<Path> files, int index) {
    return new CorpusFiles.Split(
        name, files.getFirst(), files.subList(1, files.size()), treesOf(index));
  }

  /** The user's trees of the training set (0), the validation set (1) or the test set (2). */
  @Nullable Path treesOf(int index) {
    return index < trees.size() ? trees.get(index) : null;
  }
}
