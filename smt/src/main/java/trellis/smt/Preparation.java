package trellis.smt;

import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import trellis.parsing.ScoredTree;
import trellis.parsing.Tree;
import trellis.parsing.TreeReader;
import trellis.parsing.Treebank;
import trellis.pipeline.corpus.CorpusSplit;
import trellis.runs.RunFolder;
import trellis.smt.storage.Workspace;
import trellis.smt.syntax.Forest;
import trellis.text.LineReader;
import trellis.text.Lines;

/** Tokenises and parses a run's texts into files that match their originals line by line. */
final class Preparation {
  private static final int BATCH = 5000;

  private final SmtSettings settings;
  private final Workspace workspace;
  private final Analyzer analyzer;

  Preparation(SmtSettings settings, Workspace workspace, Parses parses) {
    this.settings = settings;
    this.workspace = workspace;
    analyzer = new Analyzer(settings, workspace, parses);
  }

  /** What gives a set's sources their trees, if they have at most {@code longest} words. */
  SourceTrees sourceTrees(int longest) {
    return new SourceTrees(settings, analyzer, longest, workspace);
  }

  /** Writes the leaves of each tree. */
  static void words(Path trees, Path words) throws IOException {
    try (TreeReader reader = TreeReader.open(trees);
        Writer out = Files.newBufferedWriter(words)) {
      for (var batch = reader.next(BATCH); !batch.isEmpty(); batch = reader.next(BATCH)) {
        for (String line :
            batch.parallelStream()
                .map(entry -> String.join(" ", Tree.parse(entry.brackets()).leaves()))
                .toList()) {
          out.append(line).append('\n');
        }
      }
    }
  }

  /** Writes each further parse after its log probability, and a blank line after each sentence. */
  void alternatives(String name, RunFolder run, Function<String, Path> files) throws IOException {
    List<Tree> trees = Treebank.read(run.file(name + ".trees")).trees();
    List<String> lines =
        workspace.map(
            trees.size(),
            k ->
                analyzer.alternatives(trees.get(k)).stream()
                    .map(parse -> parse.logProbability() + "\t" + parse.tree() + "\n")
                    .collect(Collectors.joining()));
    Lines.write(files.apply(name + ".parses"), lines);
    workspace.log(
        "%s: %,d of %,d lines have a forest",
        name, lines.stream().filter(line -> !line.isEmpty()).count(), lines.size());
  }

  /** The pieces of each line of a prepared split. */
  List<List<Forest>> load(String name, RunFolder run) {
    List<Tree> trees = Treebank.read(run.file(name + ".trees")).trees();
    boolean forests = settings.search().forest() > 0;
    var result = new ArrayList<List<Forest>>();
    try (LineReader parses = forests ? LineReader.open(run.file(name + ".parses")) : null) {
      trees.forEach(tree -> result.add(analyzer.pieces(tree, nextParses(parses))));
    }
    return result;
  }

  private static List<ScoredTree> nextParses(@Nullable LineReader file) {
    var parses = new ArrayList<ScoredTree>();
    String line;
    while (file != null && (line = file.next()) != null && !line.isEmpty()) {
      int tab = line.indexOf('\t');
      double logProbability = Double.parseDouble(line.substring(0, tab));
      parses.add(new ScoredTree(Tree.parse(line.substring(tab + 1)), logProbability));
    }
    return parses;
  }

  /** What takes a target-language line to its tokens, which keep the marks of their spacing. */
  Function<String, List<String>> targetWords() {
    return new WordSegmenter(settings, settings.targetLang(), workspace.log())::words;
  }

  void target(CorpusSplit split, Path tokens) throws IOException {
    Function<String, List<String>> words = targetWords();
    List<String> lines = split.lines(CorpusSplit.Side.TARGET);
    List<String> joined =
        workspace.map(lines.size(), k -> String.join(" ", words.apply(lines.get(k))));
    joined.replaceAll(line -> LineReader.fits(line) ? line : ""); // Far too long to train on.
    Lines.write(tokens, joined);
  }
}
