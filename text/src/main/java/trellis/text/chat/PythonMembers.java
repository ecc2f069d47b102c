package trellis.text.chat;

import static trellis.text.chat.PythonValues.strip;
import static trellis.text.chat.PythonValues.text;

import com.hubspot.jinjava.el.ext.NamedParameter;
import com.hubspot.jinjava.interpret.JinjavaInterpreter;
import com.hubspot.jinjava.lib.exptest.ExpTest;
import com.hubspot.jinjava.lib.filter.Filter;
import com.hubspot.jinjava.util.ForLoop;
import java.beans.FeatureDescriptor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import jinjava.javax.el.ELContext;
import jinjava.javax.el.ELResolver;
import org.jspecify.annotations.Nullable;
import trellis.text.Lines;

/**
 * All the members that a template can reach: elements, a loop's counters, and the usual methods of
 * Python's strings and maps. It takes the place of Jinjava's resolver, which uses reflection.
 */
final class PythonMembers extends ELResolver {
  /** The method that stands for {@code [::-1]}. */
  static final String BACKWARDS = "backwards";

  @Override
  public @Nullable Object getValue(ELContext context, @Nullable Object base, Object property) {
    context.setPropertyResolved(true);
    String name = String.valueOf(property);
    return switch (base) {
      case Map<?, ?> map -> map.get(name);
      case List<?> list -> index(name, list.size()) < 0 ? null : list.get(index(name, list.size()));
      case String text -> {
        int at = index(name, text.length());
        yield at < 0 ? null : text.substring(at, at + 1);
      }
      case ForLoop loop -> counter(loop, name);
      case null, default -> null;
    };
  }

  /** Negative for no element. */
  private static int index(String name, int size) {
    int at = name.matches("-?\\d{1,9}") ? Integer.parseInt(name) : size;
    return at >= size ? -1 : at < 0 ? at + size : at;
  }

  private static Object counter(ForLoop loop, String name) {
    return switch (name) {
      case "index" -> loop.getIndex();
      case "index0" -> loop.getIndex0();
      case "revindex" -> loop.getRevindex();
      case "revindex0" -> loop.getRevindex0();
      case "length" -> loop.getLength();
      case "first" -> loop.isFirst();
      case "last" -> loop.isLast();
      default -> throw missing("loop." + name);
    };
  }

  @Override
  @SuppressWarnings("unchecked")
  public @Nullable Object invoke(
      ELContext context, Object base, Object method, Class<?>[] types, Object[] parameters) {
    context.setPropertyResolved(true);
    String name = method.toString();
    List<Object> arguments = Arrays.asList(parameters);
    if (base instanceof Filter filter && name.equals("filter")) {
      return filter.filter(
          parameters[0],
          (JinjavaInterpreter) parameters[1],
          (Object[]) parameters[2],
          (Map<String, Object>) parameters[3]);
    }
    if (base instanceof ExpTest test) {
      Object[] rest = Arrays.copyOfRange(parameters, 2, parameters.length);
      return test.evaluate(parameters[0], (JinjavaInterpreter) parameters[1], rest)
          == name.equals("evaluate");
    }
    if (arguments.stream().anyMatch(NamedParameter.class::isInstance)) {
      throw missing(name + " with a named argument");
    }
    return switch (base) {
      case String text -> ofString(text, name, arguments);
      case Map<?, ?> map -> ofMap(map, name, arguments);
      case List<?> list when name.equals(BACKWARDS) -> new ArrayList<>(list).reversed();
      default -> throw missing("the method " + name);
    };
  }

  private static Object ofString(String text, String method, List<Object> arguments) {
    return switch (method + "/" + arguments.size()) {
      case "strip/0", "strip/1" -> strip(text, arguments, true, true);
      case "lstrip/0", "lstrip/1" -> strip(text, arguments, true, false);
      case "rstrip/0", "rstrip/1" -> strip(text, arguments, false, true);
      case "startswith/1" -> oneOrMore(arguments.getFirst()).anyMatch(text::startsWith);
      case "endswith/1" -> oneOrMore(arguments.getFirst()).anyMatch(text::endsWith);
      case "split/0" -> Lines.split(text);
      case "split/1" -> List.of(text.split(Pattern.quote(text(arguments.getFirst())), -1));
      case "split/2" ->
          List.of(
              text.split(
                  Pattern.quote(text(arguments.getFirst())),
                  ((Number) arguments.getLast()).intValue() + 1));
      case "replace/2" ->
          PythonValues.replace(text, text(arguments.get(0)), text(arguments.get(1)));
      case "find/1" -> text.indexOf(text(arguments.getFirst()));
      case "lower/0" -> text.toLowerCase(Locale.ROOT);
      case "capitalize/0" ->
          text.isEmpty()
              ? text
              : text.substring(0, 1).toUpperCase(Locale.ROOT)
                  + text.substring(1).toLowerCase(Locale.ROOT);
      case "upper/0" -> text.toUpperCase(Locale.ROOT);
      default -> throw missing("the string method " + method);
    };
  }

  private static Stream<String> oneOrMore(Object strings) {
    return (strings instanceof Collection<?> several ? several.stream() : Stream.of(strings))
        .map(PythonValues::text);
  }

  private static @Nullable Object ofMap(Map<?, ?> map, String method, List<Object> arguments) {
    return switch (method + "/" + arguments.size()) {
      case "get/1", "get/2" -> {
        Object value = map.get(text(arguments.getFirst()));
        yield value != null
            ? value
            : arguments.size() > 1 ? arguments.getLast() : PythonValues.NONE;
      }
      case "keys/0" -> new ArrayList<>(map.keySet());
      case "values/0" -> new ArrayList<>(map.values());
      case "items/0" -> items(map);
      default -> throw missing("the map method " + method);
    };
  }

  static List<List<Object>> items(Map<?, ?> map) {
    return map.entrySet().stream()
        .map(e -> Arrays.<Object>asList(e.getKey(), e.getValue()))
        .toList();
  }

  private static JinjaSandbox.Stop missing(String what) {
    return new JinjaSandbox.Stop("it uses " + what + ", which is not implemented");
  }

  @Override
  public Class<?> getCommonPropertyType(ELContext context, Object base) {
    return Object.class;
  }

  @Override
  public Iterator<FeatureDescriptor> getFeatureDescriptors(ELContext context, Object base) {
    return Collections.emptyIterator();
  }

  @Override
  public Class<?> getType(ELContext context, Object base, Object property) {
    return Object.class;
  }

  @Override
  public boolean isReadOnly(ELContext context, Object base, Object property) {
    return true;
  }

  @Override
  public void setValue(ELContext context, Object base, Object property, Object value) {
    throw missing("an assignment in an expression");
  }
}
