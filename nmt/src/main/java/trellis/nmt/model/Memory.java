package trellis.nmt.model;

import java.util.List;
import java.util.stream.IntStream;
import trellis.engine.Tensor;
import trellis.kernels.Sequences;
import trellis.nmt.shape.ModelShape;

/**
 * An encoder's output as the decoder reads it: each layer's keys, then its values, side by side.
 * Those of a {@link Pointer} come last, as one more layer's.
 */
public record Memory(Tensor keysAndValues, Sequences sentences) {
  /** The columns of a model's memories. */
  public static int width(ModelShape shape) {
    return IntStream.of(widths(shape)).sum();
  }

  private static int[] widths(ModelShape shape) {
    int ofLayers = 2 * shape.decoder().layers();
    return IntStream.range(0, ofLayers + (shape.copies() ? 2 : 0))
        .map(i -> i < ofLayers ? shape.decoder().attention().keyWidth() : shape.width())
        .toArray();
  }

  List<Tensor> ofLayer(int layer, ModelShape shape) {
    return keysAndValues.splitWidths(widths(shape)).subList(2 * layer, 2 * layer + 2);
  }
}
