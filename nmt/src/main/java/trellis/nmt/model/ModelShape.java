package trellis.nmt.model;

import trellis.kernels.Attention;
import trellis.text.InputException;
import trellis.text.settings.Flag;
import trellis.text.settings.Ranges;

/**
 * A Transformer's sizes.
 *
 * @param layers in each encoder, and in the decoder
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
        boolean preNorm) {

  private static final int MAX_WIDTH = 4096;

  public ModelShape {
    Ranges.check(ModelShape.class, layers, width, feedForward, heads, dropout, preNorm);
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
  }
}
