package trellis.cli.options;

import static java.util.stream.Collectors.joining;

import java.lang.reflect.ParameterizedType;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import trellis.pipeline.TranslationSystem;
import trellis.pipeline.settings.DeclaredFlag;
import trellis.pipeline.settings.Flags;
import trellis.text.InputException;
import trellis.text.settings.Ranges;

/** The flags of one command that only some systems take. Most come from their settings records. */
public final class SystemFlags {
  private record Declaration(TranslationSystem system, DeclaredFlag declared) {}

  private final Map<String, List<Declaration>> declarations = new LinkedHashMap<>();
  private final Map<String, Predicate<TranslationSystem>> takers = new HashMap<>();
  private final boolean training;

  /** Those of {@code train}, or else of {@code translate}. */
  public SystemFlags(boolean training) {
    this.training = training;
    for (TranslationSystem system : Systems.ALL) {
      (training ? system.trainDefaults() : system.translateDefaults())
          .stream()
              .flatMap(defaults -> DeclaredFlag.in(defaults).stream())
              .filter(
                  d ->
                      (!training || d.flag().inTraining())
                          && (d.flag().only().isEmpty() || d.flag().only().equals(system.name())))
              .forEach(
                  d ->
                      declarations
                          .computeIfAbsent(d.flag().name(), _ -> new ArrayList<>())
                          .add(new Declaration(system, d)));
    }
    declarations.forEach(
        (name, all) ->
            restrict(name, system -> all.stream().anyMatch(d -> d.system().equals(system))));
    for (OptionSpec option : CommandSpec.forAnnotatedObject(new DeviceOptions()).options()) {
      if (!option.longestName().equals("--threads")) {
        restrict(option.longestName(), TranslationSystem::usesDevice);
      }
    }
  }

  /** Only the flags that some records declare. */
  public SystemFlags only(List<Record> records) {
    declarations
        .keySet()
        .retainAll(
            records.stream()
                .flatMap(each -> DeclaredFlag.in(each).stream())
                .map(d -> d.flag().name())
                .toList());
    return this;
  }

  /** Says which systems take a flag that the command declares itself. */
  public SystemFlags restrict(String flag, Predicate<TranslationSystem> takes) {
    takers.put(flag, takes);
    return this;
  }

  /** Why a flag would do nothing for a system, if that is so. */
  public Optional<String> objection(String flag, TranslationSystem system) {
    Predicate<TranslationSystem> takes = takers.getOrDefault(flag, _ -> true);
    if (takes.test(system)) {
      return Optional.empty();
    }
    List<TranslationSystem> others = Systems.ALL.stream().filter(takes).toList();
    String names = (others.size() == 1 ? "--system " : "") + Systems.list(others, "and");
    return Optional.of(
        "%s applies only to %s, and does nothing for %s"
            .formatted(flag, areNeural(others) ? "the neural systems" : names, system.name()));
  }

  private static boolean areNeural(List<TranslationSystem> systems) {
    return systems.equals(Systems.ALL.stream().filter(TranslationSystem::usesDevice).toList());
  }

  /** Refuses a flag on the command line that would do nothing for a system. */
  public void requireEffect(CommandSpec command, TranslationSystem system) {
    for (OptionSpec option : command.commandLine().getParseResult().matchedOptions()) {
      Optional<String> objection = objection(option.longestName(), system);
      if (objection.isPresent()) {
        throw new InputException(objection.get());
      }
    }
  }

  /** The values of the records' flags on a command line that has been parsed. */
  public Flags given(CommandSpec command) {
    Map<String, Object> values = new HashMap<>();
    for (OptionSpec option : command.commandLine().getParseResult().matchedOptions()) {
      if (declarations.containsKey(option.longestName())) {
        values.put(option.longestName(), option.getValue());
      }
    }
    return new Flags(values);
  }

  /** Gives a command the records' flags. */
  public void addTo(CommandSpec command) {
    declarations.forEach(
        (name, all) -> {
          if (command.findOption(name) == null) {
            command.addOption(option(all));
          }
        });
  }

  private OptionSpec option(List<Declaration> all) {
    DeclaredFlag first = all.getFirst().declared();
    OptionSpec.Builder option =
        OptionSpec.builder(first.flag().name()).type(first.component().getType());
    Class<?> item = first.component().getType();
    if (first.component().getGenericType() instanceof ParameterizedType list) {
      item = (Class<?>) list.getActualTypeArguments()[0];
      option
          .auxiliaryTypes(item)
          .arity(first.flag().arity())
          .splitRegex(item == Path.class ? "" : ","); // A path may hold a comma.
    }
    return option
        .paramLabel(first.flag().label().isEmpty() ? label(item) : first.flag().label())
        .description(help(all))
        .build();
  }

  private static String label(Class<?> type) {
    if (type.isEnum()) {
      return Stream.of(type.getEnumConstants()).map(SystemFlags::typed).collect(joining("|"));
    }
    return type == Path.class ? "FILE" : type == int.class || type == long.class ? "N" : "X";
  }

  /** Each distinct help, after the systems that it is true of, unless that is all of them. */
  private String help(List<Declaration> all) {
    Map<String, List<TranslationSystem>> systems = new LinkedHashMap<>();
    all.forEach(
        d -> systems.computeIfAbsent(help(d.declared()), _ -> new ArrayList<>()).add(d.system()));
    return systems.entrySet().stream()
        .map(e -> heading(e.getValue()) + e.getKey())
        .collect(joining(" "));
  }

  private static String heading(List<TranslationSystem> systems) {
    if (areNeural(systems)) {
      return "Neural: ";
    }
    return systems.equals(Systems.ALL) ? "" : Systems.list(systems, "and") + ": ";
  }

  private String help(DeclaredFlag declared) {
    String help = declared.flag().help();
    Object value = declared.value();
    if (!(value instanceof Number || value instanceof Enum)) {
      return help;
    }
    // What train takes too is stored with the run.
    boolean stored = !training && Set.of("--beam", "--lenpen").contains(declared.flag().name());
    return help + " Default: " + (stored ? "the model's" : typed(value)) + ".";
  }

  private static String typed(Object value) {
    return value instanceof Number number
        ? Ranges.plain(number)
        : value.toString().toLowerCase(Locale.ROOT);
  }
}
