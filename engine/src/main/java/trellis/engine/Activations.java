package trellis.engine;

import static trellis.kernels.formula.Functions.constant;
import static trellis.kernels.formula.Functions.erf;
import static trellis.kernels.formula.Functions.sigmoid;
import static trellis.kernels.formula.Functions.where;

/** The usual activations. Another is one more line, here or in your own code. */
public final class Activations {
  public static final Formula RELU =
      Formula.of(x -> where(x.atMost(0), constant(0), x)).named("relu");

  /** The exact form, with the error function. */
  public static final Formula GELU =
      Formula.of(x -> x.times(0.5).times(erf(x.times(Math.sqrt(0.5))).plus(1))).named("gelu");

  /** Also called SiLU. */
  public static final Formula SWISH = Formula.of(x -> x.times(sigmoid(x))).named("swish");

  /** The swish of a gate, times a second input. */
  public static final Formula SWIGLU =
      Formula.of((gate, x) -> gate.times(sigmoid(gate)).times(x)).named("swiglu");

  /** GELU of a gate, in its approximation by tanh, times a second input. */
  public static final Formula GEGLU =
      Formula.of(
              (gate, x) -> {
                var inner = gate.times(gate.times(gate).times(0.044715).plus(1));
                return gate.times(sigmoid(inner.times(Math.sqrt(8 / Math.PI)))).times(x);
              })
          .named("geglu");

  private Activations() {}
}
