package trellis.nmt.model;

import trellis.kernels.Attention;
import trellis.runs.Added;
import trellis.text.InputException;
import trellis.text.settings.Flag;
import trellis.text.settings.Ranges;

/**
 * A Transformer's sizes.
 *
 * @param layers in each encoder and in the decoder, unless the switches give them other depths
 * @param preNorm whether each sublayer's input is normalised, rather than its sum with the residual
 */
public record ModelShape(
    @Flag(name = "--layers", help = "Layers of each encoder and of the decoder.", min = 1, max = 64)
        int layers,
    @Flag(name = "--embed-dim", help = "The model's width.") int width,
    @Flag(name = "--ffn-dim", help = "The feed-forward networks' width.") int feedForward,
    @Flag(name = "--heads", help = "Attention heads.") int heads,
    @Flag(name = "--dropout", label = "P", help = "Dropout rate.", min = 0, below = 1)
        float dropout,
    @Flag(name = "--pre-norm", help = "Normalise before each sublayer, not after it.")
        boolean preNorm,
    @Added(before = "{}") Switches switches,
    @Added(before = "{}") Conventions conventions) {

  private static final int MAX_WIDTH = 4096;

  public ModelShape {
    Ranges.check(
        ModelShape.class,
        layers,
        width,
        feedForward,
        heads,
        dropout,
        preNorm,
        switches,
        conventions);
    if (heads < 1
        || width < 16
        || width > MAX_WIDTH
        || width % heads != 0
        || !Attention.isHeadSize(width / heads)) {
      throw new InputException(
          ("--embed-dim %d with --heads %d will not do: each head must be a multiple of 16 wide, up"
                  + " to 128, or of 32 up to 256, and the model at most %d")
              .formatted(width, heads, MAX_WIDTH));
    }
    if (feedForward < 8 || feedForward > 4 * MAX_WIDTH || feedForward % 8 != 0) {
      throw new InputException("--ffn-dim must be a multiple of 8, up to " + 4 * MAX_WIDTH);
    }
    if (switches.kvHeads() > 0 && heads % switches.kvHeads() != 0) {
      throw new InputException(
          "--kv-heads %d must divide --heads %d".formatted(switches.kvHeads(), heads));
    }
  }

  /** A model with Trellis's own conventions. */
  public ModelShape(
      int layers,
      int width,
      int feedForward,
      int heads,
      float dropout,
      boolean preNorm,
      Switches switches) {
    this(layers, width, feedForward, heads, dropout, preNorm, switches, Conventions.OWN);
  }

  /** The original Transformer. */
  public ModelShape(
      int layers, int width, int feedForward, int heads, float dropout, boolean preNorm) {
    this(layers, width, feedForward, heads, dropout, preNorm, Switches.DEFAULT);
  }

  public int encoderLayers() {
    return switches.encoderLayers() > 0 ? switches.encoderLayers() : layers;
  }

  public int decoderLayers() {
    return switches.decoderLayers() > 0 ? switches.decoderLayers() : layers;
  }

  public int headSize() {
    return width / heads;
  }

  /** The width of a token's keys in one layer, and of its values. */
  public int keyWidth() {
    return switches.kvHeads() > 0 ? switches.kvHeads() * headSize() : width;
  }
}
