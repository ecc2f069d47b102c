package trellis.documents;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.function.LongUnaryOperator;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** The expression in C by which gettext picks a plural form for the number {@code n}. */
record PluralExpression(LongUnaryOperator value) {
  private static final Pattern TOKEN = Pattern.compile("\\d{1,9}|[<>=!]=|&&|\\|\\||\\S");

  /** From the loosest binding to the tightest. */
  private static final List<List<String>> OPERATORS =
      List.of(
          List.of("||"),
          List.of("&&"),
          List.of("==", "!="),
          List.of("<", ">", "<=", ">="),
          List.of("+", "-"),
          List.of("*", "/", "%"));

  static Optional<PluralExpression> parse(String text) {
    var tokens = new ArrayDeque<>(TOKEN.matcher(text).results().map(MatchResult::group).toList());
    try {
      LongUnaryOperator value = conditional(tokens);
      return tokens.isEmpty() ? Optional.of(new PluralExpression(value)) : Optional.empty();
    } catch (IllegalArgumentException malformed) {
      return Optional.empty();
    }
  }

  int form(int n) {
    return Math.clamp(value.applyAsLong(n), -1, Integer.MAX_VALUE);
  }

  private static LongUnaryOperator conditional(Deque<String> tokens) {
    LongUnaryOperator condition = binary(tokens, 0);
    if (!take(tokens, "?")) {
      return condition;
    }
    LongUnaryOperator yes = before(":", tokens);
    LongUnaryOperator no = conditional(tokens);
    return n -> (condition.applyAsLong(n) != 0 ? yes : no).applyAsLong(n);
  }

  private static LongUnaryOperator before(String end, Deque<String> tokens) {
    LongUnaryOperator value = conditional(tokens);
    if (!take(tokens, end)) {
      throw new IllegalArgumentException("expected " + end);
    }
    return value;
  }

  private static LongUnaryOperator binary(Deque<String> tokens, int level) {
    if (level == OPERATORS.size()) {
      return operand(tokens);
    }
    LongUnaryOperator value = binary(tokens, level + 1);
    while (!tokens.isEmpty() && OPERATORS.get(level).contains(tokens.element())) {
      String operator = tokens.remove();
      LongUnaryOperator left = value;
      LongUnaryOperator right = binary(tokens, level + 1);
      value = n -> apply(operator, left.applyAsLong(n), right.applyAsLong(n));
    }
    return value;
  }

  private static LongUnaryOperator operand(Deque<String> tokens) {
    if (take(tokens, "!")) {
      LongUnaryOperator value = operand(tokens);
      return n -> truth(value.applyAsLong(n) == 0);
    }
    if (take(tokens, "(")) {
      return before(")", tokens);
    }
    if (take(tokens, "n")) {
      return n -> n;
    }
    long number = Long.parseLong(tokens.isEmpty() ? "" : tokens.remove());
    return _ -> number;
  }

  private static boolean take(Deque<String> tokens, String token) {
    return token.equals(tokens.peek()) && tokens.remove(token);
  }

  private static long apply(String operator, long a, long b) {
    return switch (operator) {
      case "||" -> truth(a != 0 || b != 0);
      case "&&" -> truth(a != 0 && b != 0);
      case "==" -> truth(a == b);
      case "!=" -> truth(a != b);
      case "<" -> truth(a < b);
      case ">" -> truth(a > b);
      case "<=" -> truth(a <= b);
      case ">=" -> truth(a >= b);
      case "+" -> a + b;
      case "-" -> a - b;
      case "*" -> a * b;
      default -> b == 0 ? -1 : operator.equals("/") ? a / b : a % b;
    };
  }

  private static long truth(boolean holds) {
    return holds ? 1 : 0;
  }
}
