package trellis.engine;

import static trellis.engine.Operations.combine;
import static trellis.engine.Operations.matmul;
import static trellis.kernels.formula.Functions.rsqrt;
import static trellis.kernels.formula.Functions.where;

import java.util.List;
import trellis.kernels.Matrix;
import trellis.kernels.formula.Expression;

/**
 * Muon's step (Jordan et al., 2024): a matrix moves along its momentum, with every singular value
 * of that made about 1. The step is scaled to AdamW's usual size, as by Liu et al. (2025), so that
 * one rate serves both.
 */
final class Muon {
  /** Of the Newton-Schulz iteration x = a x + b (x x') x + c (x x')^2 x. */
  private static final float A = 3.4445f, B = -4.7750f, C = 2.0315f;

  private static final int ITERATIONS = 5;

  /** The root mean square of a usual step of AdamW, at a rate of 1. */
  private static final float ADAM_SIZE = 0.2f;

  private static final Formula TO_UNIT_LENGTH =
      Formula.of((x, squares) -> x.times(rsqrt(squares.plus(1e-30)))).named("to unit length");

  /**
   * Of the weights, their direction, the rate, the decay, the step's size and the skips in a row.
   */
  private static final Formula MOVED =
      Formula.ofMany(
              6,
              in -> {
                Expression change = in.get(0).times(in.get(3)).plus(in.get(1).times(in.get(4)));
                return List.of(
                    where(in.get(5), in.get(0), in.get(0).minus(in.get(2).times(change))));
              })
          .named("muon step");

  private Muon() {}

  /**
   * Moves one matrix.
   *
   * @param rate F32 [1, 1]
   * @param skipped I32 [1, 1]: above 0 if the gradient was not finite, so that nothing may move
   */
  static void step(
      Tape tape, Parameter matrix, Matrix momentum, Matrix rate, float decay, Matrix skipped) {
    Tensor direction = orthogonalized(tape.viewF32(momentum));
    float scale = matrix.group().rateScale();
    float size = ADAM_SIZE * (float) Math.sqrt(Math.max(matrix.rows(), matrix.columns()));
    matrix.assign(
        MOVED.apply(
            tape.viewF32(matrix.master()),
            direction,
            Argument.of(rate),
            Argument.of(scale * decay),
            Argument.of(scale * size),
            Argument.of(skipped)));
  }

  private static Tensor orthogonalized(Tensor momentum) {
    Tensor unit = TO_UNIT_LENGTH.apply(momentum, Operations.sum(Operations.square(momentum)));
    Tensor x = Operations.cast(unit, momentum.tape().device().precision());
    // The products are cheapest along the shorter side.
    boolean tall = x.rows() > x.columns();
    for (int i = 0; i < ITERATIONS; i++) {
      Tensor gram = matmul(x, tall, x, !tall);
      Tensor factor = combine(B, gram, C, matmul(gram, gram));
      x = combine(A, x, 1, tall ? matmul(x, factor) : matmul(factor, x));
    }
    return x;
  }
}
