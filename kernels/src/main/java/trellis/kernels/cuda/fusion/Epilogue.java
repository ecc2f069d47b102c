package trellis.kernels.cuda.fusion;

import java.util.Optional;
import java.util.TreeSet;
import trellis.kernels.Evaluate;
import trellis.kernels.Matrix;
import trellis.kernels.Op;
import trellis.kernels.cuda.formula.InlineFormulas;

/**
 * A formula of a product's y, of which each element needs at most two columns. RoPE pairs the
 * halves of a head, and a gated activation the halves of y.
 *
 * @param firstColumn where its frame starts in y
 * @param distance between the two columns of a pair; 0 if it needs only one
 */
record Epilogue(Evaluate formula, int firstColumn, int distance) {
  /** Nothing if the operation does not read y, or reads it in another way. */
  static Optional<Epilogue> of(Op any, Matrix y) {
    if (!(any instanceof Evaluate op)
        || !InlineFormulas.suits(op)
        || !op.program().reductions().isEmpty()
        || op.frame().rows() != y.rows()) {
      return Optional.empty();
    }
    var starts = new TreeSet<Integer>();
    for (Evaluate.Input input : op.inputs()) {
      Matrix source = Evaluate.sourceOf(input);
      if (source != null && source.overlaps(y)) {
        int start = startIn(y, source);
        if (!(input instanceof Evaluate.Values)
            || start < 0
            || source.columns() != op.frame().columns()) {
          return Optional.empty();
        }
        starts.add(start);
      }
    }
    if (starts.isEmpty() || starts.size() > (op.program().swaps() ? 1 : 2)) {
      return Optional.empty();
    }
    int first = starts.first();
    int distance = op.program().swaps() ? op.frame().width() / 2 : starts.last() - first;
    boolean pairs =
        distance == 0
            || (first % (2 * distance) == 0
                && y.columns() % (2 * distance) == 0
                && (op.program().swaps() || distance == op.frame().columns()));
    return pairs ? Optional.of(new Epilogue(op, first, distance)) : Optional.empty();
  }

  /** The first column of a view of whole columns of y, or -1 for any other matrix. */
  static int startIn(Matrix y, Matrix view) {
    long start = view.offset() - y.offset();
    return start >= 0
            && start + view.columns() <= y.columns()
            && y.columns((int) start, view.columns()).equals(view)
        ? (int) start
        : -1;
  }
}
