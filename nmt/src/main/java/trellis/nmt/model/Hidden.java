package trellis.nmt.model;

import java.util.List;
import trellis.engine.Tensor;

/**
 * The state between two sublayers: what the next one reads, and what its output is added to. After
 * a post-norm sublayer they are the same.
 */
record Hidden(Tensor input, Tensor residual) {
  List<Tensor> tensors() {
    return List.of(input, residual);
  }
}
