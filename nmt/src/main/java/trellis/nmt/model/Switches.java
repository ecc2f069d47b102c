package trellis.nmt.model;

import trellis.runs.Added;
import trellis.text.settings.Flag;
import trellis.text.settings.Ranges;

/**
 * Where a model departs from the original Transformer. A count of 0 follows its shape.
 *
 * @param trails whether copying finds its place by the last few tokens, and not by the last alone
 */
public record Switches(
    @Flag(name = "--activation", help = "The feed-forward networks' activation.")
        @Added(before = "RELU")
        Activation activation,
    @Flag(name = "--norm", help = "Layer norm or RMS norm.") @Added(before = "LAYER") Norm norm,
    @Flag(name = "--positions", help = "How positions are encoded.") @Added(before = "SINUSOIDAL")
        Positions positions,
    @Flag(name = "--qk-norm", help = "Pass each head's queries and keys through an RMS norm.")
        @Added(before = "false")
        boolean qkNorm,
    @Flag(
            name = "--kv-heads",
            help = "Heads of keys and values, which query heads share; 0 for --heads.",
            min = 0)
        @Added(before = "0")
        int kvHeads,
    @Flag(
            name = "--encoder-layers",
            help = "Layers of each encoder; 0 for --layers.",
            min = 0,
            max = 64)
        @Added(before = "0")
        int encoderLayers,
    @Flag(
            name = "--decoder-layers",
            help = "Layers of the decoder; 0 for --layers.",
            min = 0,
            max = 64)
        @Added(before = "0")
        int decoderLayers,
    @Flag(
            name = "--copy",
            help =
                "Let the decoder copy from its source and its template. Default: with a memory or"
                    + " drafts.")
        @Added(before = "false")
        boolean copy,
    @Added(before = "false") boolean trails) {

  /** No departure. */
  public static final Switches DEFAULT =
      new Switches(Activation.RELU, Norm.LAYER, Positions.SINUSOIDAL, false, 0, 0, 0, false, false);

  public Switches {
    Ranges.check(
        Switches.class,
        activation,
        norm,
        positions,
        qkNorm,
        kvHeads,
        encoderLayers,
        decoderLayers,
        copy,
        trails);
  }

  /** For a model that does not copy. */
  public Switches(
      Activation activation,
      Norm norm,
      Positions positions,
      boolean qkNorm,
      int kvHeads,
      int encoderLayers,
      int decoderLayers) {
    this(activation, norm, positions, qkNorm, kvHeads, encoderLayers, decoderLayers, false, false);
  }

  /** What lies between the two products of a feed-forward network. */
  public enum Activation {
    RELU,
    GELU,
    SWISH,
    /** Doubles the first product, whose first half gates its second. */
    SWIGLU
  }

  /** What normalises the states between sublayers. */
  public enum Norm {
    LAYER,
    RMS
  }

  /** How a token's position reaches the model. */
  public enum Positions {
    SINUSOIDAL,
    /** A table for each stack, added to the embeddings. */
    LEARNED,
    /** Turns the queries and keys of self-attention. */
    ROPE
  }
}
