package trellis.bench.custom;

import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;
import trellis.bench.kernels.Workload.Cost;
import trellis.kernels.DataType;
import trellis.kernels.Gate;
import trellis.kernels.Matmul;
import trellis.kernels.Matrix;
import trellis.kernels.Normalization;
import trellis.kernels.Op;
import trellis.kernels.Softmax;

/** The forward passes that a user may write: their operands, their definitions and our own. */
public enum Operation {
  NORM(512, 512, "x", "gain", "shift"),
  SOFTMAX(1024, 1024, "x"),
  GATE(512, 512, "logit", "a", "b"),
  MATMUL(512, 2048, "x", "weights");

  private static final int USUAL_ROWS = 8192;

  /** The first input is [rows, width], and the output [rows, columns]. */
  public record Size(int rows, int width, int columns) {}

  private final int usualWidth;
  private final int usualColumns;

  @SuppressWarnings("ImmutableEnumChecker")
  final List<String> inputs;

  Operation(int usualWidth, int usualColumns, String... inputs) {
    this.usualWidth = usualWidth;
    this.usualColumns = usualColumns;
    this.inputs = List.of(inputs);
  }

  /** The name of the user's function. */
  public String function() {
    return name().toLowerCase(Locale.ROOT);
  }

  /** That of the base model. */
  Size usualSize() {
    return new Size(USUAL_ROWS, usualWidth, usualColumns);
  }

  List<Integer> shape(Size size) {
    return List.of(size.rows(), size.width(), size.columns()).subList(0, this == MATMUL ? 3 : 2);
  }

  /** Every input has the first one's width. */
  int rowsOf(int input, Size size) {
    return input == 0 || this == GATE ? size.rows() : this == MATMUL ? size.columns() : 1;
  }

  DataType typeOf(int input, DataType precision) {
    return this == NORM && input > 0 ? DataType.F32 : precision;
  }

  Cost cost(Size size, DataType type) {
    double elements =
        (double) size.rows() * size.columns()
            + IntStream.range(0, inputs.size()).mapToDouble(i -> rowsOf(i, size)).sum()
                * size.width();
    double flops = this == MATMUL ? 2.0 * size.rows() * size.width() * size.columns() : 0;
    return new Cost(elements * type.bytes(), flops);
  }

  /** {@code statistics} is F32 [rows, 2]. */
  Op builtIn(List<Matrix> in, Matrix out, Matrix statistics) {
    return switch (this) {
      case NORM ->
          new Normalization.Forward(in.get(0), null, in.get(1), in.get(2), null, out, statistics);
      case SOFTMAX -> new Softmax.Forward(in.get(0), out);
      case GATE -> new Gate.Forward(in.get(0), in.get(1), in.get(2), out);
      case MATMUL -> new Matmul.Forward(in.get(0), in.get(1), null, false, out, false);
    };
  }

  /** One row of the output, in f64. */
  double[] exact(List<double[][]> in, int row) {
    double[] x = in.getFirst()[row];
    IntStream columns = IntStream.range(0, x.length);
    return switch (this) {
      case NORM -> {
        double mean = Arrays.stream(x).sum() / x.length;
        double variance = Arrays.stream(x).map(v -> (v - mean) * (v - mean)).sum() / x.length;
        double deviation = Math.sqrt(variance + Normalization.EPSILON);
        yield columns
            .mapToDouble(c -> (x[c] - mean) / deviation * in.get(1)[0][c] + in.get(2)[0][c])
            .toArray();
      }
      case SOFTMAX -> {
        double top = Arrays.stream(x).max().orElseThrow();
        double sum = Arrays.stream(x).map(v -> Math.exp(v - top)).sum();
        yield Arrays.stream(x).map(v -> Math.exp(v - top) / sum).toArray();
      }
      case GATE -> {
        double[] a = in.get(1)[row];
        double[] b = in.get(2)[row];
        yield columns.mapToDouble(c -> b[c] + (a[c] - b[c]) / (1 + Math.exp(-x[c]))).toArray();
      }
      case MATMUL ->
          Arrays.stream(in.get(1))
              .mapToDouble(w -> IntStream.range(0, x.length).mapToDouble(c -> x[c] * w[c]).sum())
              .toArray();
    };
  }
}
