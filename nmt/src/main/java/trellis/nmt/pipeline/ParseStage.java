package trellis.nmt.pipeline;

import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import trellis.engine.ranks.Ranks;
import trellis.nmt.Monitor;
import trellis.nmt.pipeline.CorpusFiles.Split;
import trellis.parsing.CorpusParser;
import trellis.parsing.Parsers;
import trellis.parsing.Tree;
import trellis.parsing.TreeReader;
import trellis.parsing.Treebank;
import trellis.runs.RunFolder;
import trellis.text.LineReader;
import trellis.text.ParallelCorpus;
import trellis.text.Tokenizer;

/** Gives each target sentence a tree over its tokens, from the user's file or from the parser. */
record ParseStage(RunFolder run, Ranks ranks, CorpusFiles files, int threads, Monitor monitor) {
  /** A minute or two of one core's parsing, which is the most that an interruption loses. */
  private static final int CHUNK_LINES = 10_000;

  /** Refuses a language that would have to be parsed and cannot be. */
  static void requireParser(CorpusFiles files) {
    if (files.train().trees() == null || files.valid().trees() == null) {
      Parsers.require(files.targetLang());
    }
  }

  /** The test set's trees serve only the oracle, so a user who brings the others need not. */
  static boolean hasTrees(CorpusFiles files, Split split) {
    return split.trees() != null || files.train().trees() == null || !split.equals(files.test());
  }

  void parseAll() {
    Tokenizer tokenizer = Tokenizer.of(files.tokenized());
    var parser =
        new SharedParser(
            new CorpusParser(files.targetLang(), tokenizer, threads, monitor::log),
            tokenizer,
            files.targetLang() + " " + files.tokenized(),
            run,
            ranks);
    for (Split split : files.splits()) {
      if (hasTrees(files, split)) {
        new SharedRun(run, ranks)
            .stage(
                "parse " + split.name(),
                List.of(
                    files.targetLang(),
                    files.tokenized(),
                    split.target(),
                    Objects.requireNonNullElse(split.trees(), "parser")),
                outputs -> {
                  parse(parser, split, outputs.file(Stored.trees(split.name())));
                  parser.dismissHelpers();
                },
                parser::help);
      }
    }
    if (ranks.isWriter()) {
      parser.discardChunks();
    }
  }

  private void parse(SharedParser parser, Split split, Path output) throws IOException {
    Path given = split.trees();
    long total = ParallelCorpus.forEach(split.source(), split.target(), (_, _) -> {});
    if (given != null) {
      Treebank.requireCount(given, total);
    }
    Tokenizer tokenizer = Tokenizer.of(files.tokenized());
    long flat = 0;
    try (Monitor.Task task =
            monitor.begin(
                (given == null ? "Parsing " : "Reading the trees of ") + split.name(), 0, total);
        LineReader text = LineReader.open(split.target());
        TreeReader trees = given == null ? null : TreeReader.open(given);
        Writer out = Files.newBufferedWriter(output)) {
      for (List<String> lines = text.nextBatch(CHUNK_LINES);
          !lines.isEmpty();
          lines = text.nextBatch(CHUNK_LINES)) {
        long before = text.lineNumber() - lines.size();
        Treebank parsed =
            trees == null
                ? parser.trees(lines, done -> task.advanceTo(before + done))
                : Treebank.align(
                    trees.next(lines.size()),
                    lines.parallelStream().map(tokenizer::tokenize).toList(),
                    tokenizer);
        flat += parsed.flatCount();
        for (String tree : parsed.trees().parallelStream().map(Tree::toString).toList()) {
          // Such a pair is far too long to train on.
          out.append(LineReader.fits(tree) ? tree : "").append('\n');
        }
        task.advanceTo(text.lineNumber());
      }
    }
    if (flat > 0) {
      monitor.log(
          String.format(
              Locale.ROOT,
              "Flat trees in %s: %,d of %,d (too long, or the parser failed)",
              split.name(),
              flat,
              total));
    }
  }
}
