package trellis.nmt.model;

import trellis.kernels.Attention;
import trellis.text.InputException;

/**
 * A Transformer's sizes.
 *
 * @param layers in each encoder, and in the decoder
 * @param preNorm whether each sublayer's input is normalised, rather than its sum with the residual
 */
public record ModelShape(
    int layers, int width, int feedForward, int heads, float dropout, boolean preNorm) {
  private static final int MAX_LAYERS = 64;
  private static final int MAX_WIDTH = 4096;

  public ModelShape {
    if (layers < 1 || layers > MAX_LAYERS) {
      throw new InputException("--layers must be from 1 to " + MAX_LAYERS);
    }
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
    if (!(dropout >= 0 && dropout < 1)) {
      throw new InputException("--dropout must be at least 0, and below 1");
    }
  }
}
