package trellis.engine;

import java.util.List;
import trellis.kernels.Attention;
import trellis.kernels.DataType;
import trellis.kernels.Elementwise;
import trellis.kernels.Gate;
import trellis.kernels.Matrix;
import trellis.kernels.Softmax;

/** Differentiable operations that have no parameters. */
public final class Operations {
  private Operations() {}

  public static Tensor add(Tensor a, Tensor b) {
    return combine(1, a, 1, b);
  }

  /** {@code alpha a + beta b}. */
  public static Tensor combine(float alpha, Tensor a, float beta, Tensor b) {
    Tensor out = like(a, b);
    a.tape().device().run(new Elementwise.Combine(alpha, a.value(), beta, b.value(), out.value()));
    a.tape()
        .record(
            List.of(out),
            List.of(),
            () -> {
              Matrix d = out.gradient();
              a.addGradientBy(
                  da -> a.tape().device().run(new Elementwise.Combine(alpha, d, 0, d, da)));
              b.addGradientBy(
                  db -> a.tape().device().run(new Elementwise.Combine(beta, d, 0, d, db)));
            });
    return out;
  }

  /** The product of each pair of elements. */
  public static Tensor multiply(Tensor a, Tensor b) {
    Tensor out = like(a, b);
    Matrix x = a.value();
    Matrix y = b.value();
    a.tape().device().run(new Elementwise.Multiply(x, y, out.value()));
    a.tape()
        .record(
            List.of(out),
            List.of(x, y),
            () -> {
              a.addGradientBy(
                  da -> a.tape().device().run(new Elementwise.Multiply(out.gradient(), y, da)));
              b.addGradientBy(
                  db -> a.tape().device().run(new Elementwise.Multiply(out.gradient(), x, db)));
            });
    return out;
  }

  /** The softmax of each row. */
  public static Tensor softmax(Tensor x) {
    Tensor out = like(x);
    Matrix y = out.value();
    x.tape().device().run(new Softmax.Forward(x.value(), y));
    x.tape()
        .record(
            List.of(out),
            List.of(y),
            () ->
                x.addGradientBy(
                    dx -> x.tape().device().run(new Softmax.Backward(y, out.gradient(), dx))));
    return out;
  }

  /** {@code beta a + (1 - beta) b}, where {@code beta = sigmoid(logit)}. */
  public static Tensor sigmoidGate(Tensor logit, Tensor a, Tensor b) {
    Tensor out = like(logit, a, b);
    Matrix z = logit.value();
    Matrix x = a.value();
    Matrix y = b.value();
    logit.tape().device().run(new Gate.Forward(z, x, y, out.value()));
    logit
        .tape()
        .record(
            List.of(out),
            List.of(z, x, y),
            () ->
                Tensor.addGradientsBy(
                    List.of(logit, a, b),
                    d ->
                        logit
                            .tape()
                            .device()
                            .run(
                                new Gate.Backward(
                                    z, x, y, out.gradient(), d.get(0), d.get(1), d.get(2)))));
    return out;
  }

  /** Multi-head attention of queries [query rows, width] to keys and values [key rows, width]. */
  public static Tensor attend(
      Attention kernels, Attention.Layout layout, Tensor q, Tensor k, Tensor v) {
    Tape tape = q.tape();
    var in = operands(q, k, v);
    Tensor out = like(q);
    Matrix result = out.value();
    Matrix statistics = tape.newMatrix(DataType.F32, q.rows(), layout.heads());
    kernels.run(new Attention.Forward(layout, in, result, statistics));
    tape.record(
        List.of(out),
        List.of(in.q(), in.k(), in.v(), result, statistics),
        () ->
            Tensor.addGradientsBy(
                List.of(q, k, v),
                d ->
                    kernels.run(
                        new Attention.Backward(
                            layout,
                            in,
                            result,
                            statistics,
                            out.gradient(),
                            new Attention.Operands(d.get(0), d.get(1), d.get(2)),
                            tape.newMatrix(DataType.F32, q.rows(), layout.heads())))));
    return out;
  }

  /** One step of causal self-attention, which also extends the cache. It has no backward pass. */
  public static Tensor attendStep(
      Attention kernels, Attention.Cache cache, int heads, Tensor q, Tensor k, Tensor v) {
    if (q.tape().isTraining()) {
      throw new IllegalStateException("cached attention has no backward pass");
    }
    Tensor out = like(q, k);
    kernels.run(new Attention.Step(operands(q, k, v), heads, cache, out.value()));
    return out;
  }

  private static Attention.Operands operands(Tensor q, Tensor k, Tensor v) {
    return new Attention.Operands(q.value(), k.valueBeside(q), v.valueBeside(q));
  }

  /** A new tensor of the shape that all the operands must have. */
  private static Tensor like(Tensor first, Tensor... others) {
    for (Tensor other : others) {
      other.valueBeside(first).requireShape("each operand", first.rows(), first.columns());
    }
    return first.tape().newTensor(first.rows(), first.columns());
  }
}
