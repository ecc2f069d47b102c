package trellis.cli.options;

import picocli.CommandLine.Option;
import trellis.smt.align.Aligner;
import trellis.smt.align.Merge;

/** How to align words, for {@code align} and {@code train}. */
public final class AlignOptions {
  private static final Aligner.Settings DEFAULT = Aligner.Settings.DEFAULT;

  @Option(
      names = "--merge",
      paramLabel = "NAME",
      description =
          "Alignment: how to join the two directions' links: ${COMPLETION-CANDIDATES}"
              + " (default: ${DEFAULT-VALUE}).")
  Merge merge = DEFAULT.merge();

  @Option(
      names = "--stem",
      paramLabel = "N",
      description =
          "Align words by their first N letters, or whole if 0 (default: ${DEFAULT-VALUE}).")
  int stem = DEFAULT.stem();

  public Aligner.Settings settings() {
    return new Aligner.Settings(DEFAULT.model1Passes(), DEFAULT.hmmPasses(), stem, merge);
  }
}
