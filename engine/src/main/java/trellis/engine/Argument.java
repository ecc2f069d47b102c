package trellis.engine;

import trellis.kernels.Dropout;
import trellis.kernels.Evaluate;
import trellis.kernels.Matrix;

/**
 * What a {@link Formula} takes: a {@link Tensor} or a {@link Parameter}, which get gradients, or
 * one of the constants below, which do not.
 */
public sealed interface Argument permits Tensor, Parameter, Argument.Constant {
  /** Values that have no gradient. */
  record Constant(Evaluate.Input input) implements Argument {}

  /** A number. It may change from call to call, though not between replays of a capture. */
  static Argument of(float value) {
    return new Constant(new Evaluate.Scalar(value));
  }

  /** A matrix of any type, integers included. */
  static Argument of(Matrix values) {
    return new Constant(new Evaluate.Values(values));
  }

  /** I32 [1, rows] ids or positions, as a column: one for each row. */
  static Argument perRow(Matrix values) {
    values.requireShape("a vector", 1, values.columns());
    return of(values.reshape(values.columns(), 1));
  }

  /** The rows of a table that I32 [1, rows] ids name. A negative id gives zeros. */
  static Argument rowsOf(Matrix table, Matrix ids) {
    return new Constant(new Evaluate.Lookup(table, ids));
  }

  /** The tape's next dropout mask, for {@code Functions.masked}; or ones, if it drops nothing. */
  static Argument dropoutMask(Tape tape, float rate) {
    Dropout dropout = tape.dropout(rate);
    return dropout == null ? of(1) : new Constant(new Evaluate.Mask(dropout));
  }
}
