package trellis.smt;

import java.util.List;
import trellis.pipeline.realtext.RealText;
import trellis.pipeline.realtext.RealTextSettings;
import trellis.pipeline.translate.LineTranslator;
import trellis.pipeline.translate.Sentence;
import trellis.pipeline.translate.Translation;
import trellis.runs.RunFolder;
import trellis.smt.search.Beam;
import trellis.smt.storage.Workspace;
import trellis.text.InputException;
import trellis.text.settings.Flag;

/** Translates with a finished statistical run. A line's result depends on no other line. */
public final class SmtTranslator {

  /**
   * What to ask of each line.
   *
   * @param beam the size of the beam, or 0 for the run's own
   * @param nbest the most translations, all different
   * @param explain whether to give each one's rules
   */
  public record Options(
      @Flag(name = "--beam", help = "The beam's width.") int beam,
      int nbest,
      @Flag(name = "--explain", help = "Print each output's derivation under it, a rule to a line.")
          boolean explain) {
    public static final Options BEST = new Options(0, 1, false);

    public Options {
      if (beam < 0 || nbest < 1 || Math.max(beam, nbest) > Beam.MAX_SIZE) {
        throw new InputException("the beam and the n-best list must be from 1 to 100,000");
      }
    }
  }

  private final LineTranslator treated;

  /** Verifies a run's tables and maps them. The parser is loaded when a line first needs it. */
  public SmtTranslator(RunFolder run, Options options, Workspace workspace) {
    this(run, options, workspace, RealTextSettings.DEFAULT);
  }

  /** The same, with a glossary or with text left plain. */
  public SmtTranslator(RunFolder run, Options options, Workspace workspace, RealTextSettings text) {
    treated = RealText.around(new TunedModel(run, options, workspace, Parses.NONE), text);
  }

  /** For each line, one or more translations, the best first. A blank line gives a blank one. */
  public List<List<Translation>> translate(List<String> lines) {
    return treated.translate(lines.stream().map(Sentence::of).toList());
  }

  /** The same model behind the interface of all systems, as documents and servers take it. */
  public LineTranslator lines() {
    return treated;
  }
}
