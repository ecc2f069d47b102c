package trellis.kernels.formula;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Expressions as a list of steps, in which each distinct value is computed once. Programs with the
 * same steps are equal, so they share their generated code.
 */
public final class Program {
  /**
   * One value.
   *
   * @param operands the numbers of earlier steps
   * @param literal a constant's value, or an input's number
   * @param swapped whether an input, or the column's number, is that of the row's other half
   */
  public record Step(Operator operator, List<Integer> operands, float literal, boolean swapped) {
    /** The number of the input that this step reads. */
    public int input() {
      return (int) literal;
    }
  }

  private final String name;
  private final List<Step> steps;
  private final List<Integer> results;
  private final List<List<Integer>> reductions;
  private final BitSet read = new BitSet();
  private final boolean swaps;
  private final int hash;

  /**
   * Orders the steps of some results.
   *
   * @param name for profiles and printed code
   */
  public Program(String name, List<Expression> expressions) {
    Numbering numbering = new Numbering();
    this.name = name;
    results = expressions.stream().map(result -> numbering.of(result, false)).toList();
    steps = List.copyOf(numbering.steps);
    steps.stream().filter(s -> s.operator() == Operator.INPUT).forEach(s -> read.set(s.input()));
    reductions = reductionsOf(steps);
    swaps = steps.stream().anyMatch(Step::swapped);
    hash = List.of(name, steps, results).hashCode();
  }

  public String name() {
    return name;
  }

  public List<Step> steps() {
    return steps;
  }

  /** The numbers of the steps whose values are written out. */
  public List<Integer> results() {
    return results;
  }

  /** Whether any step reads this input. */
  public boolean reads(int input) {
    return read.get(input);
  }

  /** How many inputs it needs at least. */
  public int inputs() {
    return read.length();
  }

  /** Whether any step reads the other half of a row. */
  public boolean swaps() {
    return swaps;
  }

  /**
   * Which steps are wide: they differ from column to column. A narrow one has one value a row.
   *
   * @param widePorts the same, for each input and then for each output
   */
  public BitSet wideSteps(List<Boolean> widePorts) {
    BitSet wide = new BitSet();
    for (int i = 0; i < steps.size(); i++) {
      Step step = steps.get(i);
      wide.set(
          i,
          switch (step.operator()) {
            case INPUT -> widePorts.get(step.input());
            case COLUMN -> true;
            case ROW_SUM, ROW_MAX -> false;
            default -> step.operands().stream().anyMatch(wide::get);
          });
    }
    for (int i = 0; i < results.size(); i++) {
      if (wide.get(results.get(i)) && !widePorts.get(widePorts.size() - results.size() + i)) {
        throw new IllegalArgumentException(name + " cannot write whole rows to a single column");
      }
    }
    return wide;
  }

  /**
   * The reducing steps, by the pass over a row that finds them. Each needs only those of earlier
   * passes. One more pass writes the results.
   */
  public List<List<Integer>> reductions() {
    return reductions;
  }

  private static List<List<Integer>> reductionsOf(List<Step> steps) {
    List<List<Integer>> passes = new ArrayList<>();
    int[] knownInPass = new int[steps.size()];
    for (int i = 0; i < steps.size(); i++) {
      Step step = steps.get(i);
      knownInPass[i] = step.operands().stream().mapToInt(o -> knownInPass[o]).max().orElse(0);
      if (step.operator().reduces()) {
        if (passes.size() == knownInPass[i]) {
          passes.add(new ArrayList<>());
        }
        passes.get(knownInPass[i]++).add(i);
      }
    }
    return passes.stream().map(List::copyOf).toList();
  }

  /** In order, the steps that a pass needs for these. It takes reductions as already known. */
  public int[] neededFor(List<Integer> targets) {
    BitSet needed = new BitSet();
    targets.forEach(needed::set);
    for (int i = steps.size() - 1; i >= 0; i--) {
      if (needed.get(i) && !steps.get(i).operator().reduces()) {
        steps.get(i).operands().forEach(needed::set);
      }
    }
    return needed.stream().toArray();
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Program that
        && hash == that.hash
        && name.equals(that.name)
        && steps.equals(that.steps)
        && results.equals(that.results);
  }

  @Override
  public int hashCode() {
    return hash;
  }

  @Override
  public String toString() {
    return name;
  }

  /** Gives equal values one number, and moves each swap down to the inputs. */
  private static final class Numbering {
    private record Visit(Expression expression, boolean swapped) {}

    final List<Step> steps = new ArrayList<>();
    private final Map<Step, Integer> numbers = new HashMap<>();
    private final Map<Visit, Integer> visited = new HashMap<>();

    int of(Expression expression, boolean swapped) {
      Visit visit = new Visit(expression, swapped);
      Integer number = visited.get(visit);
      if (number == null) {
        number =
            switch (expression.operator) {
              case DETACH -> of(expression.operands.getFirst(), swapped);
              case SWAP_HALVES -> of(expression.operands.getFirst(), !swapped);
              default -> add(expression, swapped && !expression.operator.reduces());
            };
        visited.put(visit, number);
      }
      return number;
    }

    private int add(Expression expression, boolean swapped) {
      Operator operator = expression.operator;
      List<Integer> operands = new ArrayList<>();
      for (Expression operand : expression.operands) {
        operands.add(of(operand, swapped));
      }
      boolean reads = operator == Operator.INPUT || operator == Operator.COLUMN;
      Step step = new Step(operator, List.copyOf(operands), expression.literal, swapped && reads);
      int number = numbers.computeIfAbsent(step, _ -> steps.size());
      if (number == steps.size()) {
        steps.add(step);
      }
      return number;
    }
  }
}
