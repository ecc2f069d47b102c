package trellis.nmt.model;

import static trellis.kernels.formula.Functions.clamp;
import static trellis.kernels.formula.Functions.column;
import static trellis.kernels.formula.Functions.detach;
import static trellis.kernels.formula.Functions.sqrt;
import static trellis.kernels.formula.Functions.width;

import org.jspecify.annotations.Nullable;
import trellis.engine.Argument;
import trellis.engine.Formula;
import trellis.engine.Operations;
import trellis.engine.Tensor;
import trellis.engine.layers.RmsNorm;
import trellis.kernels.Attention;
import trellis.nmt.shape.ModelShape;

/**
 * A sum of each token and those before it, in which each counts {@link #DECAY} times as much as the
 * next. Two places have like trails if the same few tokens lead up to both.
 *
 * <p>It is causal attention whose score grows with the key's position alone, so that a search can
 * keep it in a cache like any layer's.
 */
record Trail(Attention kernels, int heads) {
  private static final double DECAY = 0.7;

  /** bf16 cannot hold a position, so it is shared out among the columns of the narrowest head. */
  private static final int PER_COLUMN = ModelShape.OWN_POSITIONS / 16;

  // Both take the tokens only for their shape.
  private static final Formula KEY =
      Formula.of(
              (token, position) ->
                  detach(token)
                      .times(0)
                      .plus(clamp(position.minus(column().times(PER_COLUMN)), 0, PER_COLUMN)))
          .named("trail key");

  private static final Formula QUERY =
      Formula.of(token -> detach(token).times(0).minus(sqrt(width()).times(Math.log(DECAY))))
          .named("trail query");

  /**
   * The trails [rows, width] of some vectors, at a root mean square of 1.
   *
   * @param cache in a search, where each row is one hypothesis's newest token
   */
  Tensor of(Tensor vectors, Tokens tokens, Attention.@Nullable Cache cache) {
    Tensor q = QUERY.applyPerHead(heads, vectors);
    Tensor k = KEY.applyPerHead(heads, vectors, Argument.perRow(tokens.positions()));
    var layout = new Attention.Layout(tokens.sentences(), tokens.sentences(), heads, true);
    Tensor mean =
        cache == null
            ? Operations.attend(kernels, layout, q, k, vectors)
            : Operations.attendStep(kernels, cache, heads, q, k, vectors);
    return RmsNorm.FORMULA.apply(mean, Argument.of(1));
  }
}
