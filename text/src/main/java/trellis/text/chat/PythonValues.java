package trellis.text.chat;

import com.fasterxml.jackson.core.io.JsonStringEncoder;
import com.hubspot.jinjava.util.HasObjectTruthValue;
import com.hubspot.jinjava.util.ObjectTruthValue;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import trellis.text.Lines;

/** A template's values, as Python treats them. Null is what is undefined. */
final class PythonValues {
  static final HasObjectTruthValue NONE =
      new HasObjectTruthValue() {
        @Override
        public boolean getObjectTruthValue() {
          return false;
        }

        @Override
        public String toString() {
          return "None";
        }
      };

  private PythonValues() {}

  static boolean isTrue(@Nullable Object value) {
    return value instanceof String text ? !text.isEmpty() : ObjectTruthValue.evaluate(value);
  }

  static boolean equal(@Nullable Object one, @Nullable Object other) {
    return (one instanceof Number left && other instanceof Number right)
        ? left.doubleValue() == right.doubleValue()
        : Objects.equals(one, other);
  }

  /**
   * What Python's {@code str} gives. Lists and maps are refused, since Java writes them otherwise.
   */
  static String text(@Nullable Object value) {
    return switch (value) {
      case null -> "";
      case Boolean truth -> truth ? "True" : "False";
      case Collection<?> _, Map<?, ?> _ -> throw new JinjaSandbox.Stop("it prints a list or a map");
      default -> value.toString();
    };
  }

  /** Strips some characters from a text's ends, or else white space. */
  static String strip(String text, List<Object> characters, boolean left, boolean right) {
    int start = 0;
    int end = text.length();
    while (left && start < end && isAmong(text.charAt(start), characters)) {
      start++;
    }
    while (right && end > start && isAmong(text.charAt(end - 1), characters)) {
      end--;
    }
    return text.substring(start, end);
  }

  private static boolean isAmong(char c, List<Object> characters) {
    return characters.isEmpty()
        ? Lines.isWhitespace(c)
        : text(characters.getFirst()).indexOf(c) >= 0;
  }

  static String replace(String text, String old, String replacement) {
    long places = old.isEmpty() ? text.length() + 1 : text.length() / old.length();
    if (places * (replacement.length() - old.length()) > 16L * JinjaSandbox.MOST_SIZE) {
      throw new JinjaSandbox.Stop("it makes a value that is too large");
    }
    return text.replace(old, replacement);
  }

  /** As {@code json.dumps} writes it on one line. */
  static String json(@Nullable Object value) {
    return switch (value) {
      case String text ->
          '"' + new String(JsonStringEncoder.getInstance().quoteAsString(text)) + '"';
      case Number _, Boolean _ -> String.valueOf(value);
      case Collection<?> list ->
          list.stream().map(PythonValues::json).collect(Collectors.joining(", ", "[", "]"));
      case Map<?, ?> map ->
          map.entrySet().stream()
              .map(entry -> json(text(entry.getKey())) + ": " + json(entry.getValue()))
              .collect(Collectors.joining(", ", "{", "}"));
      case null, default -> "null";
    };
  }
}
