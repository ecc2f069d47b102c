package trellis.nmt.systems;

import java.util.List;
import trellis.kernels.Beams;
import trellis.nmt.search.Sampling;
import trellis.nmt.search.SearchSettings;
import trellis.pipeline.settings.Flags;
import trellis.text.InputException;
import trellis.text.settings.Flag;
import trellis.text.settings.Ranges;

/** The flags that put sampling in the place of beam search. */
public record SamplingFlags(
    @Flag(name = "--sampling", help = "Draw each token at random; --nbest N gives N samples.")
        boolean sampling,
    @Flag(
            name = "--sampling-topk",
            label = "K",
            help = "Draw among the K likeliest tokens; 0 for all.",
            min = 0,
            max = Beams.MAX_BEAM)
        int topK,
    @Flag(
            name = "--sampling-topp",
            label = "P",
            help = "Draw among the fewest likeliest tokens whose probabilities add up to P.",
            min = 0.001,
            max = 1)
        float topP,
    @Flag(name = "--temperature", help = "Divides the logits of --sampling.", min = 0.01, max = 100)
        float temperature,
    @Flag(name = "--seed", help = "Of --sampling.") long seed) {
  public static final SamplingFlags DEFAULT = new SamplingFlags(false, 0, 1, 1, 1);

  public SamplingFlags {
    Ranges.check(SamplingFlags.class, sampling, topK, topP, temperature, seed);
  }

  /**
   * The search that some flags ask for, over a model's own, for so many outputs. A flag that would
   * do nothing is refused.
   */
  public static SearchSettings search(SearchSettings own, int nbest, Flags flags) {
    SearchSettings wide =
        flags.applyTo(
            new SearchSettings(
                Math.clamp(nbest, own.beam(), Beams.MAX_BEAM), 1, own.lengthPenalty()));
    SamplingFlags given = flags.applyTo(DEFAULT);
    for (String flag :
        given.sampling
            ? List.of("--beam")
            : List.of("--sampling-topk", "--sampling-topp", "--temperature", "--seed")) {
      if (flags.has(flag)) {
        throw new InputException(
            flag + " does nothing " + (given.sampling ? "with" : "without") + " --sampling");
      }
    }
    Sampling sampling =
        given.sampling ? new Sampling(given.topK, given.temperature, given.seed, given.topP) : null;
    return new SearchSettings(wide.beam(), nbest, wide.lengthPenalty(), sampling);
  }
}
