package trellis.engine.layers;

import java.util.List;
import org.jspecify.annotations.Nullable;
import trellis.engine.Formula;
import trellis.engine.Parameter;
import trellis.engine.Tape;
import trellis.kernels.Evaluate;
import trellis.kernels.Matrix;
import trellis.kernels.formula.Functions;

/** A linear layer's products with those of its adapter: {@code x W^T + scale (x A^T) B^T}. */
record AdaptedPass(PlainPass base, PlainPass down, PlainPass up, float scale)
    implements LinearPass {
  private static final Formula SCALED = Formula.of((x, scale) -> x.times(scale)).named("scale");
  private static final Formula THROUGH_RELU =
      Formula.of(
              (d, x) ->
                  Functions.where(x.greaterThan(Functions.constant(0)), d, Functions.constant(0)))
          .named("through relu");

  /** A layer's own adapter. */
  record Adapter(Parameter a, Parameter b, float scale) {}

  static AdaptedPass of(PlainPass base, Adapter adapter) {
    Tape tape = base.tape();
    Matrix narrow = tape.newMatrix(base.x().type(), base.x().rows(), adapter.a().rows());
    return new AdaptedPass(
        base,
        new PlainPass(tape, base.x(), adapter.a(), null),
        new PlainPass(tape, narrow, adapter.b(), null),
        adapter.scale());
  }

  /** The layer's own product comes last, since it applies the ReLU. */
  AdaptedPass forward(boolean relu, Matrix y, boolean accumulate) {
    down.forward(false, up.x(), false);
    applyScale(up.x());
    up.forward(false, y, accumulate);
    base.forward(relu, y, true);
    return this;
  }

  @Override
  public List<Matrix> saved() {
    return List.of(base.x(), up.x());
  }

  @Override
  public AdaptedPass withInput(Matrix again) {
    return new AdaptedPass(base.withInput(again), down.withInput(again), up, scale);
  }

  @Override
  public Matrix reluMask() {
    return base.x();
  }

  @Override
  public void backward(
      Matrix dy,
      @Nullable Matrix reluAfter,
      Matrix dx,
      @Nullable Matrix reluBefore,
      boolean addsToDx) {
    Matrix dNarrow = base.tape().newMatrix(dy.type(), dy.rows(), up.x().columns());
    up.backward(dy, null, dNarrow, null, false);
    applyScale(dNarrow);
    down.backward(dNarrow, null, dx, null, addsToDx);
    base.backward(dy, null, dx, null, true);
    if (reluBefore != null) {
      inPlace(THROUGH_RELU, dx, new Evaluate.Values(reluBefore));
    }
  }

  private void applyScale(Matrix x) {
    if (scale != 1) {
      inPlace(SCALED, x, new Evaluate.Scalar(scale));
    }
  }

  private void inPlace(Formula formula, Matrix x, Evaluate.Input other) {
    base.tape()
        .device()
        .run(
            new Evaluate(
                formula.forward(),
                new Evaluate.Frame(x.rows(), 1, x.columns()),
                List.of(new Evaluate.Values(x), other),
                List.of(new Evaluate.Output(x, false))));
  }
}
