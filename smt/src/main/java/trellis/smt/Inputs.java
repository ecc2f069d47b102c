package trellis.smt;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import trellis.pipeline.corpus.CorpusSplit;
import trellis.pipeline.corpus.InputFile;
import trellis.pipeline.corpus.TrainingCorpus;

/**
 * All the files that a statistical run learns from.
 *
 * @param links the user's own alignment of the training text
 * @param parses of sentences that other runs have met
 */
record Inputs(
    TrainingCorpus corpus,
    @Nullable InputFile links,
    List<InputFile> lmTexts,
    List<InputFile> arpaModels,
    Parses parses) {
  static Inputs of(
      TrainingCorpus corpus,
      @Nullable Path links,
      List<Path> lmTexts,
      List<Path> arpaModels,
      Parses parses) {
    return new Inputs(
        corpus,
        InputFile.ofNullable(links),
        lmTexts.stream().map(InputFile::new).toList(),
        arpaModels.stream().map(InputFile::new).toList(),
        parses);
  }

  /** The file of each language model after the first. */
  List<InputFile> furtherModels() {
    return Stream.concat(lmTexts.stream(), arpaModels.stream()).toList();
  }

  /** Checksums of the texts that the model learns from. */
  Map<String, List<String>> texts() {
    return Map.of("train", texts(corpus.train()), "valid", texts(corpus.valid()));
  }

  private static List<String> texts(CorpusSplit split) {
    return Stream.concat(
            Stream.of(split.checksum(CorpusSplit.Side.SOURCE)), split.referenceChecksums().stream())
        .toList();
  }

  /** Of the other files that it learns from, whose faults come to light only in training. */
  Map<String, List<String>> extras() {
    return Map.of(
        "trees",
            checksums(
                Stream.of(corpus.train(), corpus.valid())
                    .flatMap(s -> Stream.ofNullable(s.trees()))),
        "links", checksums(Stream.ofNullable(links)),
        "lm", checksums(furtherModels().stream()));
  }

  private static List<String> checksums(Stream<InputFile> files) {
    return files.map(InputFile::checksum).toList();
  }
}
