package trellis.smt;

import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongConsumer;
import trellis.parsing.Tree;
import trellis.parsing.TreeReader;
import trellis.pipeline.stages.ParseStage;
import trellis.smt.storage.Workspace;

/** Takes source lines to trees over their words, for the shared parsing stage. */
record SourceTrees(SmtSettings system, Analyzer analyzer, int longest, Workspace workspace)
    implements ParseStage.LineParser {
  @Override
  public String settings() {
    return "source " + system.sourceLang() + " " + system.tokenized() + " " + longest;
  }

  @Override
  public boolean isSlow() {
    return system.parses();
  }

  @Override
  public List<Tree> parse(List<String> lines, LongConsumer progress) {
    var done = new AtomicLong();
    return workspace.map(
        lines.size(),
        k -> {
          List<String> words = analyzer.words(lines.get(k));
          Tree tree = words.size() > longest ? Tree.EMPTY : analyzer.tree(words);
          progress.accept(done.incrementAndGet());
          return tree;
        });
  }

  @Override
  public List<Tree> adopt(List<String> lines, List<TreeReader.Entry> given) {
    return workspace.map(lines.size(), k -> analyzer.given(given.get(k), lines.get(k)));
  }

  /** A sentence of over {@link #longest} words keeps no tree. */
  Tree kept(Tree tree) {
    return tree.leaves().size() <= longest ? tree : Tree.EMPTY;
  }
}
