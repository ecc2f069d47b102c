package trellis.smt;

import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import trellis.parsing.Treebank;
import trellis.runs.Checksums;
import trellis.text.ParallelCorpus;

/** Checks a run's data before its folder is touched, and knows each file's checksum. */
final class Inputs {
  private final SmtData data;
  private final Map<Path, String> checksums = new HashMap<>();

  Inputs(SmtData data) {
    this.data = data;
    check(data.train());
    data.heldOut().values().forEach(this::check);
  }

  private void check(SmtData.Split split) {
    texts(split); // A checksum refuses a pipe, which reading would use up.
    long lines = 0;
    for (Path reference : split.references()) {
      lines = ParallelCorpus.requireSentences(split.source(), reference);
    }
    Path trees = split.trees();
    if (trees != null) {
      checksum(trees);
      Treebank.requireCount(trees, lines);
    }
  }

  String checksum(Path file) {
    return checksums.computeIfAbsent(file, Checksums::of);
  }

  /** Of the texts that the model learns from. */
  Map<String, List<String>> texts() {
    return Map.of("train", texts(data.train()), "valid", texts(data.valid()));
  }

  private List<String> texts(SmtData.Split split) {
    return checksums(Stream.concat(Stream.of(split.source()), split.references().stream()));
  }

  /** Of the other files that it learns from, whose faults come to light only in training. */
  Map<String, List<String>> extras() {
    return Map.of(
        "trees",
            checksums(
                Stream.of(data.train(), data.valid()).flatMap(s -> Stream.ofNullable(s.trees()))),
        "links", checksums(Stream.ofNullable(data.links())),
        "lm", checksums(Stream.concat(data.lmTexts().stream(), data.arpaModels().stream())));
  }

  private List<String> checksums(Stream<Path> files) {
    return files.map(this::checksum).toList();
  }
}
