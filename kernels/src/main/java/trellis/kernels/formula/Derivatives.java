package trellis.kernels.formula;

import static trellis.kernels.formula.Functions.constant;
import static trellis.kernels.formula.Functions.cos;
import static trellis.kernels.formula.Functions.exp;
import static trellis.kernels.formula.Functions.sin;
import static trellis.kernels.formula.Functions.square;
import static trellis.kernels.formula.Functions.sum;
import static trellis.kernels.formula.Functions.swapHalves;
import static trellis.kernels.formula.Functions.where;

import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import org.jspecify.annotations.Nullable;

/**
 * Reverse-mode differentiation of expressions, for one row. The gradient of a wide value has an
 * element for each column. That of a narrow value, which all columns share, is the sum of theirs.
 */
public final class Derivatives {
  private static final Expression ZERO = constant(0);
  private static final Expression ONE = constant(1);

  private final List<Boolean> wideInputs;

  /** Every expression, after its operands, and whether it is wide. */
  private final SequencedMap<Expression, Boolean> wide = new LinkedHashMap<>();

  private final Map<Expression, Expression> gradients = new HashMap<>();

  private Derivatives(List<Boolean> wideInputs) {
    this.wideInputs = wideInputs;
  }

  /**
   * The gradient of each input that has one, by the input's number.
   *
   * @param upstream the gradient of each result
   * @param wideInputs for each input, whether it differs from column to column
   */
  public static Map<Integer, Expression> of(
      List<Expression> results, List<Expression> upstream, List<Boolean> wideInputs) {
    Derivatives derivatives = new Derivatives(wideInputs);
    for (int i = 0; i < results.size(); i++) {
      derivatives.isWide(results.get(i));
      derivatives.gradients.merge(results.get(i), upstream.get(i), Expression::plus);
    }
    return derivatives.propagate();
  }

  private boolean isWide(Expression value) {
    Boolean known = wide.get(value);
    if (known == null) {
      boolean anyOperand = false;
      for (Expression operand : value.operands) {
        anyOperand |= isWide(operand);
      }
      known =
          switch (value.operator) {
            case INPUT -> wideInputs.get((int) value.literal);
            case COLUMN -> true;
            default -> anyOperand && !value.operator.reduces();
          };
      wide.put(value, known);
    }
    return known;
  }

  private Map<Integer, Expression> propagate() {
    Map<Integer, Expression> ofInputs = new HashMap<>();
    for (Expression value : wide.sequencedKeySet().reversed()) {
      Expression gradient = gradients.get(value);
      if (gradient == null) {
        continue;
      }
      if (value.operator == Operator.INPUT) {
        ofInputs.merge((int) value.literal, gradient, Expression::plus);
      }
      boolean perColumn = isWide(value) || value.operator.reduces();
      for (int i = 0; i < value.operands.size(); i++) {
        Expression operand = value.operands.get(i);
        Expression share = share(value, i, gradient);
        if (share != null) {
          gradients.merge(
              operand, perColumn && !isWide(operand) ? sum(share) : share, Expression::plus);
        }
      }
    }
    return ofInputs;
  }

  /** What the gradient d of y gives to one of y's operands, or null for nothing. */
  private static @Nullable Expression share(Expression y, int which, Expression d) {
    Expression x = y.operands.get(which);
    Expression other = y.operands.get(which == 0 ? y.operands.size() - 1 : 0);
    return switch (y.operator) {
      case ADD, ROW_SUM -> d;
      case SUBTRACT -> which == 0 ? d : d.negated();
      case MULTIPLY -> d.times(other);
      case DIVIDE -> which == 0 ? d.dividedBy(other) : d.times(y).dividedBy(x).negated();
      case NEGATE -> d.negated();
      case ABS -> d.times(x.greaterThan(0).minus(x.lessThan(0)));
      case MAXIMUM -> where(x.lessThan(other), ZERO, where(x.equalTo(other), d.times(0.5), d));
      case SQRT -> d.times(0.5).dividedBy(y);
      case RSQRT -> d.times(y).times(square(y)).times(-0.5);
      case EXP -> d.times(y);
      case LOG -> d.dividedBy(x);
      case SIN -> d.times(cos(x));
      case COS -> d.times(sin(x)).negated();
      case TANH -> d.times(ONE.minus(square(y)));
      case ERF -> d.times(exp(square(x).negated())).times(2 / Math.sqrt(Math.PI));
      case SIGMOID -> d.times(y).times(ONE.minus(y));
      case WHERE -> which == 0 ? null : which == 1 ? where(other, d, ZERO) : where(other, ZERO, d);
      case ROW_MAX -> where(x.equalTo(y), d.dividedBy(sum(x.equalTo(y))), ZERO);
      case SWAP_HALVES -> swapHalves(d);
      case INPUT, CONSTANT, COLUMN, WIDTH, LESS, LESS_OR_EQUAL, EQUAL, DETACH -> null;
    };
  }
}
