package trellis.text.chat;

import static trellis.text.chat.PythonValues.text;

import com.hubspot.jinjava.interpret.Context;
import com.hubspot.jinjava.interpret.JinjavaInterpreter;
import com.hubspot.jinjava.lib.exptest.ExpTest;
import com.hubspot.jinjava.lib.filter.AdvancedFilter;
import com.hubspot.jinjava.lib.fn.ELFunctionDefinition;
import com.hubspot.jinjava.lib.fn.Functions;
import com.hubspot.jinjava.lib.tag.ForTag;
import com.hubspot.jinjava.lib.tag.IfTag;
import com.hubspot.jinjava.objects.date.StrftimeFormatter;
import com.hubspot.jinjava.tree.TagNode;
import com.hubspot.jinjava.tree.output.RenderedOutputNode;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The functions that Transformers adds, and the filters and tests where Jinjava differs. */
final class PythonBuiltIns {
  /** As Jinjava names them, after their empty namespace. */
  static final Set<String> FUNCTIONS =
      Set.of(":range", ":dict", ":namespace", ":raise_exception", ":strftime_now");

  static final Map<String, BiFunction<Object, List<Object>, Object>> FILTERS =
      Map.of(
          "trim", (value, characters) -> PythonValues.strip(text(value), characters, true, true),
          "string", (value, _) -> text(value),
          "default", PythonBuiltIns::orDefault,
          "d", PythonBuiltIns::orDefault,
          "safe", (value, _) -> value,
          "items", (value, _) -> PythonMembers.items((Map<?, ?>) value),
          "tojson", (value, _) -> PythonValues.json(value),
          "replace",
              (value, pair) ->
                  PythonValues.replace(text(value), text(pair.get(0)), text(pair.get(1))));

  private static final Map<String, Predicate<Object>> TESTS =
      Map.of(
          "none",
          PythonValues.NONE::equals,
          "iterable",
          PythonBuiltIns::hasElements,
          "sequence",
          PythonBuiltIns::hasElements);

  private PythonBuiltIns() {}

  static void addTo(Context context) {
    FILTERS.forEach((name, function) -> context.registerFilter(new PlainFilter(name, function)));
    TESTS.forEach((name, test) -> context.registerExpTest(new PlainTest(name, test)));
    context.registerFunction(
        new ELFunctionDefinition(
            "", "raise_exception", PythonBuiltIns.class, "raise", String.class));
    context.registerFunction(
        new ELFunctionDefinition("", "strftime_now", PythonBuiltIns.class, "now", String.class));
    context.registerFunction(
        new ELFunctionDefinition("", "dict", Functions.class, "createNamespace", Object[].class));
    context.registerTag(
        new IfTag() {
          @Override
          public boolean isPositiveIfElseNode(TagNode tag, JinjavaInterpreter interpreter) {
            return PythonValues.isTrue(
                interpreter.resolveELExpression(tag.getHelpers(), tag.getLineNumber()));
          }
        });
    context.registerTag(
        new ForTag() {
          @Override
          public String interpret(TagNode tag, JinjavaInterpreter interpreter) {
            if (tag.getHelpers().matches("(?s)(?!.*\\selse\\s).*\\sif\\s.*")) {
              throw new JinjaSandbox.Stop("it uses a for with an if, which is not implemented");
            }
            return super.interpret(tag, interpreter);
          }
        });
    context.put("strftime_now", true); // Templates ask whether it is defined.
    context.setExpressionStrategy(
        (token, interpreter) ->
            new RenderedOutputNode(
                text(interpreter.resolveELExpression(token.getExpr(), token.getLineNumber()))));
  }

  /** With a second argument that is true, a false value is replaced too. */
  private static Object orDefault(@Nullable Object value, List<Object> arguments) {
    boolean replacesFalse = arguments.size() > 1 && PythonValues.isTrue(arguments.get(1));
    if (value != null && (!replacesFalse || PythonValues.isTrue(value))) {
      return value;
    }
    return arguments.isEmpty() ? "" : arguments.getFirst();
  }

  /** What is undefined iterates as if it were empty. */
  private static boolean hasElements(@Nullable Object value) {
    return value == null
        || value instanceof String
        || value instanceof Collection
        || value instanceof Map;
  }

  @SuppressWarnings("DoNotCallSuggester") // Templates call it.
  static String raise(String message) {
    throw new JinjaSandbox.Stop(message);
  }

  static String now(String format) {
    return StrftimeFormatter.format(ZonedDateTime.now(ZoneId.systemDefault()), format, Locale.US);
  }

  private record PlainFilter(String name, BiFunction<Object, List<Object>, Object> function)
      implements AdvancedFilter {
    @Override
    public String getName() {
      return name;
    }

    @Override
    public Object filter(
        Object value,
        JinjavaInterpreter interpreter,
        Object[] arguments,
        Map<String, Object> named) {
      if (named.values().stream().anyMatch(PythonValues::isTrue)
          || (name.equals("replace") && arguments.length != 2)) {
        throw new JinjaSandbox.Stop("it uses " + name + " with arguments that are not implemented");
      }
      return function.apply(value, Arrays.asList(arguments));
    }
  }

  private record PlainTest(String name, Predicate<Object> test) implements ExpTest {
    @Override
    public String getName() {
      return name;
    }

    @Override
    public boolean evaluate(Object value, JinjavaInterpreter interpreter, Object... arguments) {
      return test.test(value);
    }
  }
}
