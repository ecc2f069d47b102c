package trellis.text.chat;

import com.hubspot.jinjava.Jinjava;
import com.hubspot.jinjava.JinjavaConfig;
import com.hubspot.jinjava.LegacyOverrides;
import com.hubspot.jinjava.el.JinjavaProcessors;
import com.hubspot.jinjava.el.ext.ExtendedParser;
import com.hubspot.jinjava.interpret.Context;
import com.hubspot.jinjava.interpret.JinjavaInterpreter;
import com.hubspot.jinjava.interpret.TemplateError;
import com.hubspot.jinjava.lib.Importable;
import com.hubspot.jinjava.loader.ResourceNotFoundException;
import java.time.Duration;
import java.util.Collection;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import jinjava.javax.el.ExpressionFactory;
import org.jspecify.annotations.Nullable;
import trellis.text.InputException;
import trellis.text.pretrained.TokenizerFiles;

/**
 * Renders a stranger's Jinja template with Jinjava. The template sees only strings, numbers, lists
 * and maps: no Java object's members, and no file. Its work and its values' sizes are bounded.
 */
final class JinjaSandbox {
  /** The most characters in any one value, the output included. */
  static final int MOST_SIZE = 1 << 23;

  /** What an element of a list or a map counts as. */
  private static final int SIZE_OF_ELEMENT = 64;

  private static final int MOST_SOURCE = 1 << 17;
  private static final int MOST_STEPS = 500_000;
  private static final Duration MOST_TIME = Duration.ofSeconds(10);
  private static final int MOST_RANGE = 100_000;
  private static final int MOST_DEPTH = 32;

  private static final Set<String> TAGS =
      Set.of(
          "if",
          "elif",
          "else",
          "endif",
          "for",
          "endfor",
          "break",
          "continue",
          "set",
          "endset",
          "macro",
          "endmacro",
          "raw",
          "endraw");
  private static final Set<String> FILTERS =
      Set.of(
          "capitalize",
          "dictsort",
          "first",
          "float",
          "int",
          "join",
          "last",
          "length",
          "list",
          "lower",
          "map",
          "reject",
          "rejectattr",
          "select",
          "selectattr",
          "sort",
          "title",
          "unique",
          "upper");

  /** Stops a render. It is an error so that Jinjava, which notes exceptions and goes on, stops. */
  static final class Stop extends Error {
    Stop(String why) {
      super(why, null, false, false);
    }
  }

  private final String source;
  private final String name;
  private final Jinjava jinjava;
  private final JinjavaConfig config;
  private int stepsLeft;
  private long deadline;

  /** The name is for messages. */
  JinjaSandbox(String source, String name) {
    this.name = name;
    if (source.length() > MOST_SOURCE || source.contains(ExtendedParser.INTERPRETER)) {
      throw refusal("it is over %d characters long, or names Jinjava's own".formatted(MOST_SOURCE));
    }
    this.source = PythonSyntax.adapt(source);
    ExpressionFactory expressions = PythonSyntax.expressions();
    jinjava =
        new Jinjava() {
          @Override
          public ExpressionFactory getExpressionFactory() {
            return expressions;
          }
        };
    jinjava.setResourceLocator(
        (file, _, _) -> {
          throw new ResourceNotFoundException(file);
        });
    PythonBuiltIns.addTo(jinjava.getGlobalContext());
    config = config(jinjava.getGlobalContext());
  }

  private JinjavaConfig config(Context all) {
    return JinjavaConfig.newBuilder()
        .withDisabled(
            Map.of(
                Context.Library.TAG,
                namesBut(all.getAllTags(), TAGS),
                Context.Library.FILTER,
                namesBut(all.getAllFilters(), FILTERS, PythonBuiltIns.FILTERS.keySet()),
                Context.Library.FUNCTION,
                namesBut(all.getAllFunctions(), PythonBuiltIns.FUNCTIONS)))
        .withElResolver(new PythonMembers())
        .withTrimBlocks(true)
        .withLstripBlocks(true)
        .withNestedInterpretationEnabled(false)
        .withObjectUnwrapper(this::checked)
        .withProcessors(
            JinjavaProcessors.newBuilder().withNodePreProcessor((_, _) -> step()).build())
        .withMaxOutputSize(MOST_SIZE)
        .withMaxStringLength(MOST_SIZE)
        .withRangeLimit(MOST_RANGE)
        .withEnableRecursiveMacroCalls(true)
        .withMaxMacroRecursionDepth(MOST_DEPTH)
        .withLegacyOverrides(
            LegacyOverrides.newBuilder()
                .withEvaluateMapKeys(true)
                .withIterateOverMapKeys(true)
                .withUseNaturalOperatorPrecedence(true)
                .withAllowAdjacentTextNodes(true)
                .withParseWhitespaceControlStrictly(true)
                .withUseTrimmingForNotesAndExpressions(true)
                .withHandleBackslashInQuotesOnly(true)
                .build())
        .build();
  }

  private static Set<String> namesBut(Collection<? extends Importable> all, Set<String> kept) {
    return namesBut(all, kept, Set.of());
  }

  private static Set<String> namesBut(
      Collection<? extends Importable> all, Set<String> kept, Set<String> alsoKept) {
    return all.stream()
        .map(Importable::getName)
        .filter(name -> !kept.contains(name) && !alsoKept.contains(name))
        .collect(Collectors.toSet());
  }

  /** Refuses a template that fails, goes past a limit, or uses what is not implemented. */
  synchronized String render(Map<String, ?> variables) {
    stepsLeft = MOST_STEPS;
    deadline = System.nanoTime() + MOST_TIME.toNanos();
    var context = new Context(jinjava.getGlobalContext(), variables, config.getDisabled());
    var interpreter = new JinjavaInterpreter(jinjava, context, config);
    try {
      String output = interpreter.render(source);
      if (interpreter.getErrorsCopy().isEmpty()) {
        return output;
      }
    } catch (Stop | RuntimeException e) {
      throw refusal(e, e.getMessage());
    } catch (StackOverflowError | OutOfMemoryError e) {
      throw refusal("it makes a value that is too large");
    } finally {
      jinjava.getGlobalContext().reset();
    }
    TemplateError first = interpreter.getErrorsCopy().getFirst();
    throw refusal(first.getException(), first.getMessage());
  }

  /** A stop inside a function or a macro comes wrapped. */
  private InputException refusal(@Nullable Throwable failure, @Nullable String otherwise) {
    Throwable cause = failure;
    while (cause != null && !(cause instanceof Stop)) {
      cause = cause.getCause();
    }
    return refusal(cause == null ? otherwise : cause.getMessage());
  }

  private InputException refusal(@Nullable String why) {
    return new InputException(name + " fails: " + TokenizerFiles.inOneLine(why));
  }

  private void step() {
    if (--stepsLeft < 0 || System.nanoTime() - deadline > 0) {
      throw new Stop("it takes too long");
    }
  }

  /** Jinjava passes each value that it reads or computes through here. */
  private @Nullable Object checked(@Nullable Object value) {
    step();
    roomAfter(value, MOST_SIZE);
    return value;
  }

  private static int roomAfter(@Nullable Object value, int room) {
    int left = room - (value instanceof String text ? text.length() : 0) - SIZE_OF_ELEMENT;
    if (left < 0) {
      throw new Stop("it makes a value that is too large");
    }
    Object parts = value instanceof Map<?, ?> map ? map.values() : value;
    if (parts instanceof Collection<?> elements) {
      for (Object element : elements) {
        left = roomAfter(element, left);
      }
    }
    return left;
  }
}
