package trellis.nmt.encoding;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import trellis.nmt.checkpoint.Checkpoint;
import trellis.nmt.checkpoint.CorpusFacts;
import trellis.nmt.checkpoint.Stored;
import trellis.nmt.checkpoint.TextCodec;
import trellis.nmt.encoding.PairReader.Pair;
import trellis.parsing.DepthRule;
import trellis.parsing.Template;
import trellis.parsing.Tree;
import trellis.pipeline.corpus.CorpusSplit;
import trellis.pipeline.corpus.InputFile;
import trellis.pipeline.corpus.TrainingCorpus;
import trellis.pipeline.progress.ProgressLog;
import trellis.pipeline.stages.SharedRun;
import trellis.runs.Outputs;
import trellis.runs.RunFolder;
import trellis.text.InputException;
import trellis.text.Tokenizer;
import trellis.text.subword.SentencePieceLearner;
import trellis.text.subword.Vocabulary;
import trellis.text.subword.WordCounts;

/**
 * Learns the vocabulary, and turns the training and validation sets and their templates into ids.
 *
 * @param lengthLimit a pair with more pieces on a side is left out
 * @param depthRule null if no templates are cut from trees
 * @param moreLabels for the vocabulary, beside those of the trees
 * @param parent the model whose vocabulary is kept, if any
 */
public record EncodeStage(
    SharedRun shared,
    TrainingCorpus corpus,
    VocabularyKind kind,
    int merges,
    int lengthLimit,
    @Nullable DepthRule depthRule,
    List<String> moreLabels,
    @Nullable Checkpoint parent,
    ProgressLog progress) {
  /** Reference templates are cut at these distances from equation 8's depth. */
  public static final List<Integer> DEPTH_OFFSETS = List.of(0, -1, 1, 2);

  public TextCodec encodeAll() {
    RunFolder run = shared.folder();
    shared.stage(
        "vocabulary",
        Stream.concat(
                Stream.of(
                    inputs(corpus.train()),
                    parent != null
                        ? parent.vocabularyChecksum()
                        : kind == VocabularyKind.BPE ? merges : List.of(merges, kind)),
                moreLabels.stream())
            .toList(),
        InputFile.reading(
            corpus.train().files(),
            outputs -> {
              Vocabulary vocabulary = learn();
              try (OutputStream out = Files.newOutputStream(outputs.file(Stored.VOCABULARY))) {
                vocabulary.write(out);
              }
            }));
    var codec = TextCodec.of(run.read(Stored.VOCABULARY, Vocabulary::read), corpus.languages());
    for (CorpusSplit split : List.of(corpus.train(), corpus.valid())) {
      shared.stage(
          "encode " + split.name(),
          List.of(
              inputs(split),
              run.checksum(Stored.VOCABULARY),
              lengthLimit,
              Objects.requireNonNullElse(depthRule, "")),
          InputFile.reading(split.files(), outputs -> encode(split, codec, outputs)));
    }
    return codec;
  }

  private List<Object> inputs(CorpusSplit split) {
    return List.of(
        corpus.languages().tokenized(),
        shared.folder().settings().path("checksums").path(split.name()),
        depthRule == null ? "" : shared.folder().checksum(Stored.trees(split.name())));
  }

  private PairReader reader(CorpusSplit split) {
    return new PairReader(
        split,
        depthRule == null ? null : shared.folder().file(Stored.trees(split.name())),
        corpus.languages().tokenizer());
  }

  private Vocabulary learn() {
    WordCounts counts = new WordCounts();
    var lines = new SentencePieceLearner();
    Tokenizer tokenizer = corpus.languages().tokenizer();
    Consumer<List<String>> count =
        parent != null
            ? _ -> {}
            : kind == VocabularyKind.BPE
                ? counts::add
                : tokens -> lines.add(tokenizer.detokenize(tokens));
    Set<String> labels = new HashSet<>(moreLabels);
    reader(corpus.train())
        .forEach(
            pair -> pair,
            pair -> {
              count.accept(pair.source());
              count.accept(pair.target());
              if (pair.tree() != null) {
                pair.tree().children().forEach(top -> collectLabels(top, labels));
              }
            });
    if (parent != null) {
      return parent.codec().vocabulary().withLabels(labels);
    }
    return kind == VocabularyKind.BPE
        ? Vocabulary.learn(counts.asMap(), merges, labels)
        : lines
            .learn(merges, corpus.languages().source(), corpus.languages().target())
            .withLabels(labels);
  }

  private static void collectLabels(Tree node, Set<String> labels) {
    if (!node.isLeaf()) {
      labels.add(node.label());
      node.children().forEach(child -> collectLabels(child, labels));
    }
  }

  private void encode(CorpusSplit split, TextCodec codec, Outputs outputs) throws IOException {
    List<String> names =
        new ArrayList<>(
            List.of(Stored.ids(split.name(), "source"), Stored.ids(split.name(), "target")));
    if (depthRule != null) {
      DEPTH_OFFSETS.forEach(deeper -> names.add(Stored.referenceTemplates(split.name(), deeper)));
    }
    Tally tally = new Tally(lengthLimit);
    try (var writers = new SentenceWriters(outputs, names)) {
      reader(split)
          .forEach(
              pair -> sides(pair, codec),
              sides -> {
                if (tally.admits(sides.get(0), sides.get(1))) {
                  writers.add(sides);
                }
              });
    }
    String counts =
        String.format(
            Locale.ROOT,
            "%,d pairs; left out: %,d with an empty side, %,d over %d pieces",
            tally.pairs,
            tally.empty,
            tally.tooLong,
            lengthLimit);
    if (tally.pairs == 0) {
      throw new InputException(split + " hold " + counts);
    }
    progress.log("Encoded " + split.name() + ": " + counts);
    if (split.equals(corpus.train())) {
      outputs.json(Stored.CORPUS_FACTS, tally.facts());
    }
  }

  private List<int[]> sides(Pair pair, TextCodec codec) {
    List<int[]> sides =
        new ArrayList<>(
            List.of(codec.encodeSource(pair.source()), codec.encodeTarget(pair.target())));
    if (depthRule != null && pair.tree() != null) {
      for (int deeper : DEPTH_OFFSETS) {
        int[] ids =
            codec.encode(
                Template.of(
                    pair.tree(), Math.max(1, depthRule.depth(pair.source().size()) + deeper)));
        sides.add(Arrays.copyOf(ids, Math.min(ids.length, lengthLimit)));
      }
    }
    return sides;
  }

  private static final class Tally {
    final int limit;
    long pairs;
    long empty;
    long tooLong;
    long sourcePieces;
    long targetPieces;
    int longestSource;

    Tally(int limit) {
      this.limit = limit;
    }

    boolean admits(int[] source, int[] target) {
      if (source.length == 0 || target.length == 0) {
        empty++;
        return false;
      }
      if (Math.max(source.length, target.length) > limit) {
        tooLong++;
        return false;
      }
      pairs++;
      sourcePieces += source.length;
      targetPieces += target.length;
      longestSource = Math.max(longestSource, source.length);
      return true;
    }

    CorpusFacts facts() {
      return new CorpusFacts(
          pairs, empty, tooLong, longestSource, (double) targetPieces / sourcePieces);
    }
  }
}
