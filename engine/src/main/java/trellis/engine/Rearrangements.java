package trellis.engine;

import java.util.List;
import java.util.function.UnaryOperator;
import trellis.kernels.DataType;
import trellis.kernels.Elementwise;
import trellis.kernels.Embedding;
import trellis.kernels.Evaluate;
import trellis.kernels.Matrix;

/** The {@link Operations} that only move values. Each makes a copy. */
final class Rearrangements {
  private Rearrangements() {}

  /** The part of x that {@code view} picks. */
  static Tensor slice(Tensor x, UnaryOperator<Matrix> view) {
    Tape tape = x.tape();
    Matrix part = view.apply(x.value());
    Tensor out = tape.own(part.type(), part.rows(), part.columns());
    tape.copy(part, out.value(), false);
    tape.record(
        List.of(out), List.of(), () -> tape.copy(out.gradient(), view.apply(x.gradient()), true));
    return out;
  }

  static Tensor concatenate(List<Tensor> parts, boolean rows) {
    if (parts.isEmpty()) {
      throw new IllegalArgumentException("there is nothing to concatenate");
    }
    Tensor first = parts.getFirst();
    Tape tape = first.tape();
    int length = 0;
    boolean allF32 = true;
    for (Tensor part : parts) {
      Matrix values = part.valueBeside(first);
      values.requireShape(
          "each part", (rows ? part : first).rows(), (rows ? first : part).columns());
      length = Math.addExact(length, rows ? part.rows() : part.columns());
      allF32 &= values.type() == DataType.F32;
    }
    DataType type = allF32 ? DataType.F32 : tape.device().precision();
    Tensor out = tape.own(type, rows ? length : first.rows(), rows ? first.columns() : length);
    int start = 0;
    for (Tensor part : parts) {
      tape.copy(part.value(), placeOf(part, out.value(), start, rows), false);
      start += rows ? part.rows() : part.columns();
    }
    tape.record(
        List.of(out),
        List.of(),
        () -> {
          int next = 0;
          for (Tensor part : parts) {
            Matrix share = placeOf(part, out.gradient(), next, rows);
            part.addGradient((gradient, accumulate) -> tape.copy(share, gradient, accumulate));
            next += rows ? part.rows() : part.columns();
          }
        });
    return out;
  }

  private static Matrix placeOf(Tensor part, Matrix whole, int start, boolean rows) {
    return rows ? whole.rows(start, part.rows()) : whole.columns(start, part.columns());
  }

  static Tensor reshape(Tensor x, int rows, int columns) {
    if ((long) rows * columns != x.value().size()) {
      throw new IllegalArgumentException(
          "cannot reshape " + x + " to [" + rows + ", " + columns + "]");
    }
    Tape tape = x.tape();
    Tensor out = tape.own(x.value().type(), rows, columns);
    tape.copy(x.value(), out.value().reshape(x.rows(), x.columns()), false);
    tape.record(
        List.of(out),
        List.of(),
        () -> {
          Matrix d = out.gradient().reshape(x.rows(), x.columns());
          x.addGradient((dx, accumulate) -> tape.copy(d, dx, accumulate));
        });
    return out;
  }

  static Tensor cast(Tensor x, DataType type) {
    Tape tape = x.tape();
    if (type != DataType.F32 && type != tape.device().precision()) {
      throw new IllegalArgumentException(
          "a tensor on " + tape.device().name() + " cannot be " + type);
    }
    Tensor out = tape.own(type, x.rows(), x.columns());
    tape.copy(x.value(), out.value(), false);
    tape.record(
        List.of(out),
        List.of(),
        () -> x.addGradient((dx, accumulate) -> tape.copy(out.gradient(), dx, accumulate)));
    return out;
  }

  static Tensor transpose(Tensor x) {
    Tape tape = x.tape();
    Tensor out = tape.own(x.value().type(), x.columns(), x.rows());
    tape.device().run(Evaluate.copy(new Evaluate.Transposed(x.value()), out.value(), false));
    tape.record(
        List.of(out),
        List.of(),
        () -> {
          var d = new Evaluate.Transposed(out.gradient());
          x.addGradient((dx, accumulate) -> tape.device().run(Evaluate.copy(d, dx, accumulate)));
        });
    return out;
  }

  static Tensor gather(Tensor table, Matrix ids) {
    Tape tape = table.tape();
    Tensor out = lookUp(tape, table.value(), ids);
    tape.record(
        List.of(out),
        List.of(ids),
        () -> {
          Matrix sums = tape.newMatrix(DataType.F32, table.rows(), table.columns());
          scatter(tape, out.gradient(), ids, sums, false);
          table.addGradient((gradient, accumulate) -> tape.copy(sums, gradient, accumulate));
        });
    return out;
  }

  static Tensor embed(Tape tape, Parameter table, Matrix ids) {
    Tensor out = lookUp(tape, table.working(), ids);
    tape.record(
        List.of(out),
        List.of(ids),
        () -> {
          Matrix d = out.gradient();
          tape.addGradients(
              List.of(table),
              List.of(d, ids),
              accumulate -> scatter(tape, d, ids, table.gradient(), accumulate));
        });
    return out;
  }

  private static Tensor lookUp(Tape tape, Matrix table, Matrix ids) {
    var rows = new Evaluate.Lookup(table, ids);
    Tensor out = tape.newTensor(rows.rows(), rows.columns());
    tape.device().run(Evaluate.copy(rows, out.value(), false));
    return out;
  }

  private static void scatter(Tape tape, Matrix d, Matrix ids, Matrix sums, boolean accumulate) {
    if (!accumulate) {
      tape.device().run(new Elementwise.Zero(sums));
    }
    tape.device().run(new Embedding.Backward(d, ids, 1, null, sums));
  }
}
