package trellis.kernels.formula;

import static trellis.kernels.formula.Functions.constant;

import java.util.List;

/**
 * A value in a formula, for each element of a matrix. Arithmetic and comparisons are its methods,
 * and all else is in {@link Functions}. A comparison gives 1 where it holds, and otherwise 0.
 */
public final class Expression {
  final Operator operator;
  final List<Expression> operands;

  /** A constant's value, or an input's number. */
  final float literal;

  Expression(Operator operator, float literal, Expression... operands) {
    this.operator = operator;
    this.literal = literal;
    this.operands = List.of(operands);
  }

  static Expression of(Operator operator, Expression... operands) {
    return new Expression(operator, 0, operands);
  }

  /** The input with this number, from 0. */
  public static Expression input(int number) {
    return new Expression(Operator.INPUT, number);
  }

  public Expression plus(Expression other) {
    return of(Operator.ADD, this, other);
  }

  public Expression plus(double other) {
    return plus(constant(other));
  }

  public Expression minus(Expression other) {
    return of(Operator.SUBTRACT, this, other);
  }

  public Expression minus(double other) {
    return minus(constant(other));
  }

  public Expression times(Expression other) {
    return of(Operator.MULTIPLY, this, other);
  }

  public Expression times(double other) {
    return times(constant(other));
  }

  public Expression dividedBy(Expression other) {
    return of(Operator.DIVIDE, this, other);
  }

  public Expression dividedBy(double other) {
    return dividedBy(constant(other));
  }

  public Expression negated() {
    return of(Operator.NEGATE, this);
  }

  public Expression lessThan(Expression other) {
    return of(Operator.LESS, this, other);
  }

  public Expression lessThan(double other) {
    return lessThan(constant(other));
  }

  public Expression greaterThan(Expression other) {
    return other.lessThan(this);
  }

  public Expression greaterThan(double other) {
    return greaterThan(constant(other));
  }

  public Expression atMost(Expression other) {
    return of(Operator.LESS_OR_EQUAL, this, other);
  }

  public Expression atMost(double other) {
    return atMost(constant(other));
  }

  public Expression atLeast(Expression other) {
    return other.atMost(this);
  }

  public Expression atLeast(double other) {
    return atLeast(constant(other));
  }

  public Expression equalTo(Expression other) {
    return of(Operator.EQUAL, this, other);
  }

  public Expression equalTo(double other) {
    return equalTo(constant(other));
  }
}
