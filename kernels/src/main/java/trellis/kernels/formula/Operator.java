package trellis.kernels.formula;

/** What one step of a formula does. Every other function is written in terms of these. */
public enum Operator {
  /** One of the formula's inputs. */
  INPUT,
  CONSTANT,
  /** The number of the element's column. */
  COLUMN,
  /** The number of columns. */
  WIDTH,

  ADD,
  SUBTRACT,
  MULTIPLY,
  DIVIDE,
  NEGATE,
  ABS,
  /** The greater of two, or NaN if either is. */
  MAXIMUM,
  SQRT,
  RSQRT,
  EXP,
  LOG,
  SIN,
  COS,
  TANH,
  ERF,
  SIGMOID,

  /** Comparisons give 1 or 0. */
  LESS,
  LESS_OR_EQUAL,
  EQUAL,
  /** The second operand where the first is not zero, and elsewhere the third. */
  WHERE,

  ROW_SUM,
  ROW_MAX,

  /** Its operand, with no gradient. A {@link Program} has no such step. */
  DETACH,
  /** Exchanges the two halves of a row. A {@link Program} does it as it reads its inputs. */
  SWAP_HALVES;

  /** Whether it makes one value of a whole row. */
  public boolean reduces() {
    return this == ROW_SUM || this == ROW_MAX;
  }
}
