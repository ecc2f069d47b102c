package trellis.smt;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import trellis.pipeline.corpus.CorpusSplit;
import trellis.pipeline.corpus.InputFile;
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
    CorpusSplit train,
    CorpusSplit valid,
    @Nullable CorpusSplit test,
    @Nullable InputFile links,
    List<InputFile> lmTexts,
    List<InputFile> arpaModels) {
  /** A source text and its translation, line by line. */
  public record Split(Path source, Path target) {
    private CorpusSplit named(String name) {
      return CorpusSplit.of(name, source, List.of(target), null);
    }
  }

  /** For a corpus with one file a side, and nothing else. */
  public SmtData(Split train, Split valid, @Nullable Split test) {
    this(
        train.named("train"),
        valid.named("valid"),
        test == null ? null : test.named("test"),
        null,
        List.of(),
        List.of());
  }

  TrainingCorpus corpus(Languages languages) {
    return new TrainingCorpus(languages, train, valid, test);
  }

  List<InputFile> files(Languages languages) {
    return Stream.of(
            TrainingCorpus.filesOf(corpus(languages).splits()),
            Stream.ofNullable(links).toList(),
            furtherModels())
        .flatMap(List::stream)
        .toList();
  }

  /** The file of each language model after the first. */
  List<InputFile> furtherModels() {
    return Stream.concat(lmTexts.stream(), arpaModels.stream()).toList();
  }

  /** Checksums of the texts that the model learns from. */
  Map<String, List<String>> texts() {
    return Map.of("train", texts(train), "valid", texts(valid));
  }

  private static List<String> texts(CorpusSplit split) {
    return Stream.concat(
            Stream.of(split.checksum(CorpusSplit.Side.SOURCE)), split.referenceChecksums().stream())
        .toList();
  }

  /** Of the other files that it learns from, whose faults come to light only in training. */
  Map<String, List<String>> extras() {
    return Map.of(
        "trees", checksums(Stream.of(train, valid).flatMap(s -> Stream.ofNullable(s.trees()))),
        "links", checksums(Stream.ofNullable(links)),
        "lm", checksums(furtherModels().stream()));
  }

  private static List<String> checksums(Stream<InputFile> files) {
    return files.map(InputFile::checksum).toList();
  }
}
