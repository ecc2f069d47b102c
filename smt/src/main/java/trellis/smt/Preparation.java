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
import trellis.parsing.CorpusParser;
import trellis.parsing.ScoredTree;
import trellis.parsing.Tree;
import trellis.parsing.TreeReader;
import trellis.parsing.Treebank;
import trellis.runs.RunFolder;
import trellis.smt.storage.Workspace;
import trellis.smt.syntax.Forest;
import trellis.text.LineReader;
import trellis.text.Lines;
import trellis.text.Tokenizer;

/** Tokenises and parses a run's texts into files that match their originals line by line. */
final class Preparation {
  private static final int BATCH = 5000;

  private final SmtSettings settings;
  private final Workspace workspace;
  private final Analyzer analyzer;

  Preparation(SmtSettings settings, Workspace workspace) {
    this.settings = settings;
    this.workspace = workspace;
    analyzer = new Analyzer(settings, workspace);
  }

  /** Writes a split's source words and trees. A sentence over {@code longest} gets neither. */
  void source(String name, SmtData.Split split, int longest, Function<String, Path> files)
      throws IOException {
    Path given = split.trees();
    long flat = 0;
    try (LineReader source = LineReader.open(split.source());
        TreeReader parses = given == null ? null : TreeReader.open(given);
        Writer words = Files.newBufferedWriter(files.apply(name + ".source"));
        Writer trees = Files.newBufferedWriter(files.apply(name + ".trees"))) {
      for (List<String> lines = source.nextBatch(BATCH);
          !lines.isEmpty();
          lines = source.nextBatch(BATCH)) {
        List<Tree> batch =
            parses == null ? parse(lines, longest) : adopt(lines, parses.next(lines.size()));
        flat += new Treebank(batch).flatCount();
        for (Tree tree : batch) {
          List<String> leaves = tree.leaves();
          boolean kept = leaves.size() <= longest;
          words.append(kept ? String.join(" ", leaves) : "").append('\n');
          trees.append(kept ? tree.toString() : "").append('\n');
        }
        if (given == null && settings.parses()) {
          workspace.log("%s: parsed %,d lines", name, source.lineNumber());
        }
      }
    }
    if (flat > 0 && settings.parses()) {
      workspace.log("%s: %,d lines have a flat tree, for want of a parse", name, flat);
    }
  }

  private List<Tree> parse(List<String> lines, int longest) {
    return workspace.map(
        lines.size(),
        k -> {
          List<String> words = analyzer.words(lines.get(k));
          return words.size() > longest ? Tree.EMPTY : analyzer.tree(words);
        });
  }

  private List<Tree> adopt(List<String> lines, List<TreeReader.Entry> parses) {
    return workspace.map(lines.size(), k -> analyzer.given(parses.get(k), lines.get(k)));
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
    Tokenizer tokenizer = Tokenizer.of(settings.tokenized());
    var segmenter = new CorpusParser(settings.targetLang(), tokenizer, 1, workspace.log());
    return line -> segmenter.segment(tokenizer.tokenize(line));
  }

  void target(Path text, Path tokens) throws IOException {
    Function<String, List<String>> words = targetWords();
    List<String> lines = Lines.read(text);
    List<String> joined =
        workspace.map(lines.size(), k -> String.join(" ", words.apply(lines.get(k))));
    joined.replaceAll(line -> LineReader.fits(line) ? line : ""); // Far too long to train on.
    Lines.write(tokens, joined);
  }
}
