package trellis.bench.checks;

import static trellis.bench.Table.rounded;

/**
 * Decides whether a result is near enough to the exact one, given the error that a trusted kernel,
 * the yardstick, makes on the same inputs.
 *
 * @param yardstick its name, for messages
 * @param rounding the least error that the yardstick counts as having, since it may be exact
 * @param tolerance the relative error that the kernel has asked for, or 0
 */
public record Judge(String yardstick, double rounding, double tolerance) {
  /** The most error allowed over a whole result, and in one element, in the yardstick's. */
  private static final double NORM_FACTOR = 2, ELEMENT_FACTOR = 4;

  /** Says, for people, where an element of a result lies. */
  public interface Places {
    String of(int row, int column);
  }

  /** The relative error that is allowed where the yardstick has some. */
  public double allowed(Deviation usual) {
    return Math.max(tolerance, NORM_FACTOR * Math.max(usual.norm(), rounding));
  }

  /** With floors that are some times as high. */
  public Judge times(double factor) {
    return new Judge(yardstick, factor * rounding, factor * tolerance);
  }

  /** Returns the relative error, or throws a {@link Rejection}. */
  public double require(
      String name, double[][] actual, Exact exact, Deviation usual, Places places) {
    Deviation found = Deviation.of(actual, exact);
    // The errors of a few rows do not average out.
    double norm = allowed(usual) * (1 + 2.0 / Math.max(1, found.rows()));
    double largest =
        ELEMENT_FACTOR * Math.max(usual.largest(), Math.max(2 * rounding, 4 * tolerance));
    if (found.norm() <= norm && found.largest() <= largest) {
      return found.norm();
    }
    String place = places.of(found.row(), found.column());
    double value = actual[found.row()][found.column()];
    if (!Double.isFinite(value)) {
      throw new Rejection(
          "%s is %s at %s: it was never written, or comes from outside its input"
              .formatted(name, value, place));
    }
    throw new Rejection(
        "%s is wrong: its relative error is %s, where %s's is %s%s. At %s it is %s, not %s"
            .formatted(
                name,
                Double.isFinite(found.norm()) ? rounded(found.norm(), 2) : "infinite",
                yardstick,
                rounded(usual.norm(), 2),
                tolerance > 0 ? " and the tolerance " + tolerance : "",
                place,
                rounded(value, 4),
                rounded(exact.values()[found.row()][found.column()], 4)));
  }
}
