package trellis.cli.options;

import static java.util.Objects.requireNonNullElse;

import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import trellis.nmt.search.SearchSettings;

/** The options of a neural model's beam search. */
public final class SearchOptions {
  @Option(
      names = "--beam",
      paramLabel = "N",
      description = "Beam width. Default: the run's, at first 5, or 100 for tat and phrase.")
  public @Nullable Integer beam;

  @Option(
      names = "--lenpen",
      paramLabel = "X",
      description = "Outputs rank by log-probability / length^X. Default: the run's, at first 1.")
  @Nullable Float lengthPenalty;

  public SearchSettings over(SearchSettings defaults, int nbest) {
    return new SearchSettings(
        requireNonNullElse(beam, Math.max(nbest, defaults.beam())),
        nbest,
        requireNonNullElse(lengthPenalty, defaults.lengthPenalty()));
  }
}
