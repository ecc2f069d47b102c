package trellis.nmt.model;

import java.util.List;
import trellis.engine.Formula;
import trellis.engine.Tape;
import trellis.engine.Tensor;
import trellis.engine.layers.CrossEntropy;
import trellis.engine.layers.EmbeddingTable;
import trellis.kernels.DataType;
import trellis.kernels.Evaluate;
import trellis.kernels.Matrix;

/**
 * Turns a decoder's last states into logits.
 *
 * @param cap logits become {@code cap * tanh(logit / cap)}; 0 to leave them
 */
public record OutputLayer(EmbeddingTable table, float cap) {
  private static final Formula CAPPED_SHARE =
      Formula.of((x, cap, share) -> CrossEntropy.capped(x, cap).times(share)).named("cap");

  /** The columns of the logits: the symbols, and then padding. */
  public int columns() {
    return table.weight().rows();
  }

  /**
   * Writes, or adds to, F32 [rows, {@link #columns}] a share of each symbol's logit. It has no
   * backward pass.
   */
  public void score(Tensor states, float share, Matrix logits, boolean accumulate) {
    if (cap == 0) {
      table.score(states, share, logits, accumulate);
      return;
    }
    Tape tape = states.tape();
    Matrix uncapped = accumulate ? tape.newMatrix(DataType.F32, logits.rows(), columns()) : logits;
    table.score(states, uncapped, false);
    tape.device()
        .run(
            new Evaluate(
                CAPPED_SHARE.forward(),
                new Evaluate.Frame(logits.rows(), 1, columns()),
                List.of(
                    new Evaluate.Values(uncapped),
                    new Evaluate.Scalar(cap),
                    new Evaluate.Scalar(share)),
                List.of(new Evaluate.Output(logits, accumulate))));
  }

  /** Equations 5 and 6, with smoothing. */
  CrossEntropy loss(float smoothing) {
    return new CrossEntropy(table.weight(), table.bias(), table.symbols(), smoothing, cap);
  }
}
