package trellis.cli.options;

import picocli.CommandLine.Option;
import trellis.text.scoring.PairedBootstrap;

/** The options of every command that resamples a test set. */
public final class BootstrapOptions {
  @Option(
      names = "--samples",
      paramLabel = "N",
      description = "The bootstrap's samples (default: ${DEFAULT-VALUE}).")
  public int samples = PairedBootstrap.DEFAULT_SAMPLES;

  @Option(
      names = "--seed",
      paramLabel = "N",
      description = "The bootstrap's seed (default: ${DEFAULT-VALUE}).")
  public long seed = PairedBootstrap.DEFAULT_SEED;

  public PairedBootstrap bootstrap() {
    return new PairedBootstrap(samples, seed);
  }
}
