package trellis.bench.attention;

import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import trellis.kernels.Attention;
import trellis.kernels.Scoring;

/** Runs another attention's passes, each with its extras and its scoring changed on the way. */
record Amended(Attention inner, UnaryOperator<Extras> extras, UnaryOperator<Scoring> scoring)
    implements Attention {
  @Override
  public void run(Pass pass) {
    inner.run(
        switch (pass) {
          case Forward op -> amended(op);
          case Backward op ->
              new Backward(
                  amended(op.layout()),
                  op.in(),
                  op.out(),
                  op.statistics(),
                  op.dOut(),
                  op.gradients(),
                  op.scratch());
          case ParameterGradient op ->
              new ParameterGradient(
                  amended(op.layout()),
                  op.in(),
                  op.dOut(),
                  op.gradient(),
                  op.accumulate(),
                  op.of());
          case Step op ->
              new Step(
                  op.in(),
                  op.heads(),
                  op.cache(),
                  op.out(),
                  amended(op.extras()),
                  scoring.apply(op.scoring()));
          case Prefill op ->
              new Prefill(amended(op.pass()), op.newKeys(), op.newValues(), op.cache());
        });
  }

  private Forward amended(Forward op) {
    return new Forward(amended(op.layout()), op.in(), op.out(), op.statistics());
  }

  private Layout amended(Layout layout) {
    return layout.with(amended(layout.extras())).with(scoring.apply(layout.scoring()));
  }

  private Extras amended(@Nullable Extras given) {
    return extras.apply(Extras.orNone(given));
  }

  @Override
  public Needs needs() {
    return inner.needs();
  }

  @Override
  public int tile() {
    return inner.tile();
  }
}
