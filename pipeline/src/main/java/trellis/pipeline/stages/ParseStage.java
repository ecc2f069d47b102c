package trellis.pipeline.stages;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongConsumer;
import java.util.function.UnaryOperator;
import trellis.parsing.Tree;
import trellis.parsing.TreeReader;
import trellis.parsing.Treebank;
import trellis.pipeline.corpus.CorpusSplit;
import trellis.pipeline.corpus.CorpusSplit.Side;
import trellis.pipeline.corpus.InputFile;
import trellis.pipeline.progress.ProgressLog;
import trellis.text.LineReader;

/**
 * Gives each sentence of one side a tree, from the user's file or from a parser that the ranks
 * share.
 */
public final class ParseStage {
  /** How a system takes its lines to trees. */
  public interface LineParser {
    /** Whatever a line's tree depends on, beside the line. */
    String settings();

    /** False if it only finds words, which is too quick to share or to keep. */
    boolean isSlow();

    /** Each line's tree. {@code progress} is told how many are done. */
    List<Tree> parse(List<String> lines, LongConsumer progress);

    /** The user's trees, with the system's words as their leaves. */
    List<Tree> adopt(List<String> lines, List<TreeReader.Entry> given);
  }

  /** A minute or two of one core's parsing, which is the most that an interruption loses. */
  private static final int CHUNK_LINES = 10_000;

  private final Side side;
  private final LineParser parser;
  private final SharedParser shared;
  private final ProgressLog progress;

  public ParseStage(SharedRun run, Side side, LineParser parser, ProgressLog progress) {
    this.side = side;
    this.parser = parser;
    this.progress = progress;
    shared = new SharedParser(parser, run.folder(), run.ranks());
  }

  /** The writer's part of a stage: a set's trees, one a line, each as {@code kept} leaves it. */
  public void write(CorpusSplit split, UnaryOperator<Tree> kept, Path output) throws IOException {
    InputFile given = split.trees();
    long total = split.forEach((_, _) -> {});
    if (given != null) {
      Treebank.requireCount(given.path(), total);
    }
    var done = new AtomicLong();
    var flat = new AtomicLong();
    String doing =
        given != null ? "Reading the trees of " : parser.isSlow() ? "Parsing " : "Tokenising ";
    try (ProgressLog.Task task = progress.begin(doing + split.name(), 0, total);
        TreeReader trees = given == null ? null : TreeReader.open(given.path());
        Writer out = Files.newBufferedWriter(output)) {
      split.forEachChunk(
          CHUNK_LINES,
          chunk -> {
            List<String> lines = side == Side.SOURCE ? chunk.source() : chunk.target();
            Treebank parsed =
                trees == null
                    ? shared.trees(lines, count -> task.advanceTo(done.get() + count))
                    : new Treebank(parser.adopt(lines, trees.next(lines.size())));
            flat.addAndGet(parsed.flatCount());
            append(parsed.trees().parallelStream().map(kept).map(Tree::toString).toList(), out);
            task.advanceTo(done.addAndGet(lines.size()));
          });
    }
    shared.dismissHelpers();
    if (flat.get() > 0 && parser.isSlow()) {
      progress.log(
          String.format(
              Locale.ROOT,
              "Flat trees in %s: %,d of %,d (too long, or the parser failed)",
              split.name(),
              flat.get(),
              total));
    }
  }

  private static void append(List<String> trees, Writer out) {
    try {
      for (String tree : trees) {
        // Such a pair is far too long to train on.
        out.append(LineReader.fits(tree) ? tree : "").append('\n');
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The other ranks' part of that stage. */
  public void help() {
    shared.help();
  }

  /** Drops the chunks that were kept for resuming. Call it once every set's trees are stored. */
  public void finish() {
    if (shared.ranks().isWriter()) {
      shared.discardChunks();
    }
  }
}
