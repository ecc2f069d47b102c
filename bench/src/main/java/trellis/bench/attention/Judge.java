package trellis.bench.attention;

import static trellis.bench.Table.rounded;

import java.util.Arrays;
import java.util.List;
import trellis.bench.attention.Inputs.Hardship;
import trellis.bench.checks.Deviation;
import trellis.bench.checks.Rejection;
import trellis.bench.kernels.AttentionShape;
import trellis.kernels.DataType;

/**
 * Decides whether a result is near enough to the exact one. Results are numbered as {@link #NAMES}.
 *
 * @param tolerance the relative error that a kernel has asked for, or 0
 */
record Judge(DataType precision, double tolerance) {
  static final List<String> NAMES = List.of("out", "gradients.q", "gradients.k", "gradients.v");

  /** The most error allowed over a whole result, and in one element, in unfused attention's. */
  private static final double NORM_FACTOR = 2, ELEMENT_FACTOR = 4;

  /** Hard inputs make some gradients nearly vanish, and their relative errors mean nothing. */
  private static final double HARD_FLOOR = 0.25;

  /**
   * Where unfused attention happens to be exact, as with one key, one rounding stands in for it.
   */
  private double rounding() {
    return precision == DataType.BF16 ? 0x1p-9 : 0x1p-22;
  }

  /** The relative error that is allowed where unfused attention has some. */
  double allowed(double unfused) {
    return Math.max(tolerance, NORM_FACTOR * Math.max(unfused, rounding()));
  }

  /** Returns the relative error. */
  double require(
      String name,
      int result,
      AttentionShape batch,
      double[][] actual,
      double[][] exact,
      double[][] unfused) {
    Deviation found = Deviation.of(actual, exact, 0);
    Deviation usual = Deviation.of(unfused, exact, 0);
    String place = place(batch, result, found.row(), found.column());
    double value = actual[found.row()][found.column()];
    if (!Double.isFinite(value)) {
      throw new Rejection(
          "%s is %s at %s: it was never written, or comes from outside the sequence"
              .formatted(name, value, place));
    }
    double worst = Math.max(Math.max(usual.largest(), 4 * rounding()), tolerance * found.peak());
    if (!(found.norm() <= allowed(usual.norm()) && found.largest() <= ELEMENT_FACTOR * worst)) {
      throw new Rejection(
          "%s is wrong: its relative error is %s, where unfused attention's is %s%s. At %s it is %s, not %s"
              .formatted(
                  name,
                  rounded(found.norm(), 2),
                  (float) usual.norm(),
                  tolerance > 0 ? " and the tolerance " + tolerance : "",
                  place,
                  rounded(value, 4),
                  rounded(exact[found.row()][found.column()], 4)));
    }
    return found.norm();
  }

  /**
   * Judges each sequence of hard inputs alone. They magnify every rounding, and the faults that
   * they show are gross, so the limits are wide.
   */
  void requireRobust(
      int result, AttentionShape batch, double[][] actual, double[][] exact, double[][] unfused) {
    int[] starts = AttentionShape.offsets(batch.queries());
    double least = precision != DataType.BF16 ? 1e-3 : result == 0 ? 0.03 : 0.15;
    for (int s = 0; s + 1 < starts.length; s++) {
      double[][] right = Arrays.copyOfRange(exact, starts[s], starts[s + 1]);
      Deviation found =
          Deviation.of(Arrays.copyOfRange(actual, starts[s], starts[s + 1]), right, HARD_FLOOR);
      Deviation usual =
          Deviation.of(Arrays.copyOfRange(unfused, starts[s], starts[s + 1]), right, HARD_FLOOR);
      double budget = Math.min(0.5, 10 * tolerance) * (result == 0 ? 1 : 2);
      if (!(found.norm() <= Math.max(Math.max(least, budget), 1.5 * usual.norm()))) {
        int row = starts[s] + found.row();
        throw new Rejection(
            "%s is wrong with %s: at %s it is %s, not %s"
                .formatted(
                    NAMES.get(result),
                    Hardship.BY_SEQUENCE.get(s).description,
                    place(batch, result, row, found.column()),
                    (float) actual[row][found.column()],
                    (float) exact[row][found.column()]));
      }
    }
  }

  /** Where a row and a column of some result lie, for people. */
  static String place(AttentionShape batch, int result, int row, int column) {
    String within = ", head " + column / batch.headSize() + ", column " + column % batch.headSize();
    int position = row;
    for (int length : result < 2 ? batch.queries() : batch.keys()) {
      if (position < length) {
        return "position " + position + " of " + length + within;
      }
      position -= length;
    }
    return "row " + position + " after the last sequence" + within;
  }
}
