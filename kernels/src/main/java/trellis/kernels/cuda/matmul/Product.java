package trellis.kernels.cuda.matmul;

import org.jspecify.annotations.Nullable;
import trellis.kernels.Matmul;
import trellis.kernels.Matrix;
import trellis.kernels.cuda.tuning.Trial;

/**
 * {@code out = op(a) op(b)} on row-major matrices, and what follows it.
 *
 * @param bias added to each row of out
 * @param mask like out, which is cleared wherever this is not positive
 * @param sumsOfA receives the sum of a's rows
 * @param scales factors for operands in FP8
 */
public record Product(
    Matrix a,
    boolean transposeA,
    Matrix b,
    boolean transposeB,
    Matrix out,
    boolean accumulate,
    @Nullable Matrix bias,
    boolean relu,
    @Nullable Matrix mask,
    @Nullable Matrix sumsOfA,
    @Nullable Scales scales) {
  record Scales(Matrix ofA, Matrix ofB) {}

  public static Product of(Matmul any) {
    return switch (any) {
      case Matmul.Forward(var x, Matrix weights, var bias, var relu, var y, var adds) ->
          new Product(x, false, weights, true, y, adds, bias, relu, null, null, null);
      case Matmul.InputGradient(var dy, Matrix weights, var dx, var adds) ->
          new Product(dy, false, weights, false, dx, adds, null, false, null, null, null);
      case Matmul.InputGradientThroughRelu(var dy, Matrix weights, var x, var dx) ->
          new Product(dy, false, weights, false, dx, false, null, false, x, null, null);
      case Matmul.WeightGradient(var dy, var x, var dWeights, var dBias, var adds) ->
          new Product(dy, true, x, false, dWeights, adds, null, false, null, dBias, null);
      case Matmul.Scaled op ->
          new Product(
              op.a(),
              false,
              op.b(),
              true,
              op.y(),
              op.accumulate(),
              op.bias(),
              op.relu(),
              null,
              null,
              new Scales(op.scaleOfA(), op.scaleOfB()));
      default -> throw new IllegalArgumentException("packed weights must be unpacked first");
    };
  }

  public int depth() {
    return transposeA ? a.rows() : a.columns();
  }

  long flops() {
    return 2 * out.size() * depth();
  }

  long bytes() {
    return a.bytes() + b.bytes() + out.bytes();
  }

  boolean hasEpilogue() {
    return bias != null || relu || mask != null || sumsOfA != null;
  }

  Product withoutEpilogue() {
    return new Product(
        a, transposeA, b, transposeB, out, accumulate, null, false, null, null, scales);
  }

  /** The same product, on a trial's operands. */
  Product within(Trial trial) {
    return new Product(
        trial.input(a),
        transposeA,
        trial.input(b),
        transposeB,
        trial.output(out, accumulate),
        accumulate,
        bias == null ? null : trial.input(bias),
        relu,
        mask == null ? null : trial.input(mask),
        sumsOfA == null ? null : trial.output(sumsOfA, accumulate),
        scales == null ? null : new Scales(trial.input(scales.ofA()), trial.input(scales.ofB())));
  }

  /** For people: "product 4032x512x1024 NT+bias". */
  public String name() {
    return "product "
        + out.rows()
        + "x"
        + out.columns()
        + "x"
        + depth()
        + " "
        + (transposeA ? "T" : "N")
        + (transposeB ? "T" : "N")
        + (accumulate ? "+old" : "")
        + (bias != null ? "+bias" : "")
        + (relu ? "+relu" : "")
        + (mask != null ? "+mask" : "")
        + (sumsOfA != null ? "+sums" : "")
        + (scales != null ? " fp8" : "");
  }

  /** All that an algorithm depends on: everything but the addresses. */
  String shape() {
    return name()
        + " "
        + a.type()
        + ">"
        + out.type()
        + " "
        + a.stride()
        + ","
        + b.stride()
        + ","
        + out.stride();
  }
}
