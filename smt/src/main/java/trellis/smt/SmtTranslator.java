package trellis.smt;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import trellis.parsing.Tree;
import trellis.parsing.TreeReader;
import trellis.runs.RunException;
import trellis.runs.RunFolder;
import trellis.smt.search.Beam;
import trellis.smt.search.Step;
import trellis.smt.search.Translation;
import trellis.smt.storage.Workspace;
import trellis.smt.syntax.Forest;
import trellis.text.InputException;

/** Translates with a finished statistical run. A line's result depends on no other line. */
public final class SmtTranslator {

  /**
   * What to ask of each line.
   *
   * @param beam the size of the beam, or 0 for the run's own
   * @param nbest the most translations, all different
   * @param explain whether to give each one's rules
   */
  public record Options(int beam, int nbest, boolean explain) {
    public static final Options BEST = new Options(0, 1, false);

    public Options {
      if (beam < 0 || nbest < 1 || Math.max(beam, nbest) > Beam.MAX_SIZE) {
        throw new InputException("the beam and the n-best list must be from 1 to 100,000");
      }
    }
  }

  /**
   * One translation of a line.
   *
   * @param score the model's, before any fluency edit
   * @param steps its derivation, if that was asked for
   * @param edits the phrases that the fluency pass then put in, likewise
   */
  public record Output(String text, double score, List<Step> steps, List<Step> edits) {}

  private final Path folder;
  private final Analyzer analyzer;
  private final LineDecoder decoder;
  private final Options options;
  private final Workspace workspace;

  /** Verifies a run's tables and maps them. The parser is loaded when a line first needs it. */
  public SmtTranslator(RunFolder run, Options options, Workspace workspace) {
    StoredRun stored = StoredRun.read(run);
    if (!run.has(Weights.FILE)) {
      throw new RunException(
          run.path() + " is not tuned yet; repeat its train command to finish it");
    }
    SmtSettings settings = stored.smt();
    Beam beam = settings.search().beam();
    folder = run.path();
    this.options = options;
    this.workspace = workspace;
    analyzer = new Analyzer(settings, workspace);
    decoder =
        new LineDecoder(
            settings,
            stored.model(run),
            run.readJson(Weights.FILE, Weights.class),
            options.beam() == 0 ? beam : beam.withSize(options.beam()));
  }

  /** For each line, one or more translations, the best first. A blank line gives a blank one. */
  public List<List<Output>> translate(List<String> lines) {
    return workspace.map(lines.size(), k -> translate(analyzer.tree(analyzer.words(lines.get(k)))));
  }

  /** The same, with a file of the lines' trees in place of the parser. */
  public List<List<Output>> translate(List<String> lines, Path trees) {
    try (TreeReader reader = TreeReader.open(trees)) {
      List<TreeReader.Entry> parses = reader.next(lines.size());
      reader.requireCount("the input", lines.size());
      return workspace.map(
          lines.size(), k -> translate(analyzer.given(parses.get(k), lines.get(k))));
    }
  }

  private List<Output> translate(Tree tree) {
    List<Forest> pieces = analyzer.pieces(tree, analyzer.alternatives(tree));
    try {
      return search(pieces);
    } catch (RuntimeException e) {
      // Any forest can be searched. Checking every entry of the tables first would slow each start.
      throw new RunException(
          folder + " is damaged: its rules, language models and weights do not fit together", e);
    }
  }

  private List<Output> search(List<Forest> pieces) {
    var outputs = new ArrayList<Output>();
    var seen = new HashSet<String>();
    for (List<Translation> hypothesis : decoder.search(pieces, options.nbest())) {
      Output output = decoder.finish(hypothesis, options.explain());
      if (seen.add(output.text())) {
        outputs.add(output);
      }
    }
    return outputs;
  }
}
