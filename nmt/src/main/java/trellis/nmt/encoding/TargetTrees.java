package trellis.nmt.encoding;

import java.util.List;
import java.util.function.LongConsumer;
import trellis.nmt.checkpoint.Stored;
import trellis.parsing.CorpusParser;
import trellis.parsing.Parsers;
import trellis.parsing.Tree;
import trellis.parsing.TreeReader;
import trellis.parsing.Treebank;
import trellis.pipeline.corpus.CorpusSplit;
import trellis.pipeline.corpus.InputFile;
import trellis.pipeline.corpus.TrainingCorpus;
import trellis.pipeline.progress.ProgressLog;
import trellis.pipeline.stages.ParseStage;
import trellis.pipeline.stages.SharedRun;
import trellis.text.Tokenizer;

/** Gives each target sentence a tree over its tokens, to cut its template from. */
public final class TargetTrees implements ParseStage.LineParser {
  private final TrainingCorpus corpus;
  private final Tokenizer tokenizer;
  private final CorpusParser parser;
  private final ProgressLog progress;

  public TargetTrees(TrainingCorpus corpus, int threads, ProgressLog progress) {
    this.corpus = corpus;
    this.progress = progress;
    tokenizer = corpus.languages().tokenizer();
    parser = new CorpusParser(corpus.languages().target(), tokenizer, threads, progress::log);
  }

  /** Refuses a language that would have to be parsed and cannot be. */
  public static void requireParser(TrainingCorpus corpus) {
    if (corpus.train().trees() == null || corpus.valid().trees() == null) {
      Parsers.require(corpus.languages().target());
    }
  }

  /** The test set's trees serve only the oracle, so a user who brings the others need not. */
  public static boolean existFor(TrainingCorpus corpus, CorpusSplit split) {
    return split.trees() != null || corpus.train().trees() == null || !split.equals(corpus.test());
  }

  /** A stage for each set. */
  public void storeIn(SharedRun run) {
    var stage = new ParseStage(run, CorpusSplit.Side.TARGET, this, progress);
    for (CorpusSplit split : corpus.splits()) {
      if (existFor(corpus, split)) {
        run.stage(
            "parse " + split.name(),
            run.ranks().isWriter() ? key(split) : List.of(),
            InputFile.reading(
                split.files(),
                outputs ->
                    stage.write(split, tree -> tree, outputs.file(Stored.trees(split.name())))),
            stage::help);
      }
    }
    stage.finish();
  }

  private List<?> key(CorpusSplit split) {
    return List.of(
        corpus.languages().target(),
        corpus.languages().tokenized(),
        split.checksum(CorpusSplit.Side.TARGET),
        split.trees() == null ? "parser" : split.trees().checksum());
  }

  @Override
  public String settings() {
    return corpus.languages().target() + " " + corpus.languages().tokenized();
  }

  @Override
  public boolean isSlow() {
    return true;
  }

  @Override
  public List<Tree> parse(List<String> lines, LongConsumer done) {
    return parser.trees(tokens(lines), done).trees();
  }

  @Override
  public List<Tree> adopt(List<String> lines, List<TreeReader.Entry> given) {
    return Treebank.align(given, tokens(lines), tokenizer).trees();
  }

  private List<List<String>> tokens(List<String> lines) {
    return lines.parallelStream().map(tokenizer::tokenize).toList();
  }
}
