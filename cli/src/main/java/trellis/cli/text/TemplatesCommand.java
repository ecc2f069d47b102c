package trellis.cli.text;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import trellis.cli.terminal.Terminal;
import trellis.parsing.DepthRule;
import trellis.parsing.Template;
import trellis.parsing.Tree;
import trellis.parsing.TreeReader;
import trellis.text.InputException;
import trellis.text.LineReader;
import trellis.text.Lines;
import trellis.text.Tokenizer;

/** The {@code templates} command. */
@Command(
    name = "templates",
    description = {
      "Cuts each tree on standard input into a soft template.",
      "Without --depth, the depth is the sentence's length times --depth-ratio, within bounds."
    },
    sortOptions = false,
    footer = {"", "Example:", "  trellis parse --lang en < train.en | trellis templates --depth 4"})
public final class TemplatesCommand implements Runnable {
  @Option(names = "--depth", paramLabel = "N", description = "Depth 1 is the node under ROOT.")
  @Nullable Integer depth;

  @Option(names = "--depth-ratio", paramLabel = "X", description = "Default: ${DEFAULT-VALUE}.")
  double ratio = DepthRule.DEFAULT.ratio();

  @Option(names = "--min-depth", paramLabel = "N", description = "Default: ${DEFAULT-VALUE}.")
  int minDepth = DepthRule.DEFAULT.min();

  @Option(names = "--max-depth", paramLabel = "N", description = "Default: ${DEFAULT-VALUE}.")
  int maxDepth = DepthRule.DEFAULT.max();

  @Option(
      names = "--source",
      paramLabel = "FILE",
      description = "Take lengths from these source sentences, not from the trees themselves.")
  @Nullable Path source;

  @Option(names = "--tokenized", description = "The source is tokenised.")
  boolean tokenized;

  private final Terminal terminal;

  TemplatesCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public void run() {
    var rule = new DepthRule(ratio, minDepth, maxDepth);
    if (depth != null) {
      if (source != null || !rule.equals(DepthRule.DEFAULT)) {
        throw new InputException("--depth is fixed, so it takes no --source, ratio or bounds");
      }
      rule = DepthRule.fixed(depth);
    }
    var trees = new TreeReader(LineReader.of(terminal.in(), Terminal.INPUT_NAME));
    if (source == null) {
      cutByOwnLength(trees, rule);
    } else {
      cutBySourceLength(trees, rule, source);
    }
  }

  private void cutByOwnLength(TreeReader trees, DepthRule rule) {
    for (var entry = trees.next(); entry != null; entry = trees.next()) {
      Tree tree = entry.tree();
      terminal.out().print(Template.of(tree, rule.depth(tree.leaves().size())) + "\n");
      terminal.out().flush();
    }
  }

  /** Prints nothing until the two inputs are known to pair up. */
  private void cutBySourceLength(TreeReader trees, DepthRule rule, Path source) {
    Tokenizer tokenizer = Tokenizer.of(tokenized);
    List<String> sentences = Lines.read(source);
    List<String> templates = new ArrayList<>();
    for (String sentence : sentences) {
      TreeReader.Entry entry = trees.next();
      if (entry != null) {
        templates.add(
            Template.of(entry.tree(), rule.depth(tokenizer.tokenize(sentence).size())) + "\n");
      }
    }
    trees.requireCount(source, sentences.size());
    templates.forEach(terminal.out()::print);
  }
}
