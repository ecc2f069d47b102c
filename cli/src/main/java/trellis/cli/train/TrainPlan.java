package trellis.cli.train;

import static java.util.stream.Collectors.joining;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import trellis.cli.options.DeviceOptions;
import trellis.cli.options.Systems;
import trellis.nmt.systems.NeuralSystem;
import trellis.pipeline.TranslationSystem;
import trellis.text.InputException;

/** The runs that {@code train}'s settings files, flags and sweeps ask for, each with its flags. */
final class TrainPlan {
  private static final int MAX_RUNS = 1000;
  private static final String SYSTEM = "--system";
  private static final String DEVICE = "--device";
  private static final String TRAIN = "--train";
  private static final String SWEEP = "--sweep";
  private static final Pattern AXIS = Pattern.compile("(?Us)([\\w-]+)\\s*=\\s*(.*)");
  private static final List<String> REQUIRED =
      List.of("--source-lang", "--target-lang", TRAIN, "--valid", "--out");
  private static final Set<String> NEVER_SWEPT =
      Set.of("--out", SWEEP, "--stop-after", "--profile", "--trace", "--reuse");

  /**
   * One run.
   *
   * @param name its folder under {@code --out}, such as {@code alpha=0.3,seed=1}; empty if nothing
   *     is swept
   */
  record Run(String name, List<Setting> settings) {}

  /** The values that one flag takes. */
  private record Axis(List<Setting> values, boolean swept) {
    Setting first() {
      return values.getFirst();
    }
  }

  private final CommandSpec command;
  private final Consumer<Setting> check;
  private final Map<String, Axis> axes = new LinkedHashMap<>();

  /**
   * A later file wins over an earlier one, and the command line over them all.
   *
   * @param check throws if a setting's values are not of its flag's type or number
   */
  TrainPlan(CommandSpec command, List<Path> files, Consumer<Setting> check) {
    this.command = command;
    this.check = check;
    List<Map<String, Axis>> layers = new ArrayList<>();
    files.forEach(file -> layers.add(axesOf(SettingsFile.read(file, command))));
    layers.add(axesOf(commandLine()));
    layers.forEach(axes::putAll);
    TranslationSystem usual =
        axes.containsKey("--template-source") ? NeuralSystem.ST_NMT : Systems.ALL.getFirst();
    axes.putIfAbsent(
        SYSTEM, new Axis(List.of(Setting.parse(command, SYSTEM, usual.name(), "")), false));
    layers.forEach(this::requireEffect);
    requireGpu(layers);
    for (String flag : REQUIRED) {
      boolean needed =
          Objects.requireNonNull(axes.get(SYSTEM)).values().stream()
              .anyMatch(system -> TrainCommand.FLAGS.objection(flag, systemIn(system)).isEmpty());
      if (needed && !axes.containsKey(flag)) {
        throw new InputException("train needs " + flag + "; see 'trellis train --help'");
      }
    }
  }

  /** Whether no run can be judged without this setting. */
  static boolean isEssential(Setting setting) {
    return REQUIRED.contains(setting.flag()) || setting.flag().equals(SYSTEM);
  }

  private List<Setting> commandLine() {
    List<Setting> settings = new ArrayList<>();
    // picocli does not list an option among those matched if it reads its own values.
    OptionSpec train = command.findOption(TRAIN);
    for (List<Path> files : train.<List<List<Path>>>getValue()) {
      settings.add(new Setting(train, files.stream().map(Path::toString).toList(), ""));
    }
    for (OptionSpec option : command.commandLine().getParseResult().matchedOptions()) {
      boolean repeat = settings.stream().anyMatch(earlier -> earlier.option().equals(option));
      if (!option.inherited()
          && !option.longestName().equals("--config")
          && (!repeat || option.arity().max() > 1)) {
        settings.add(new Setting(option, option.originalStringValues(), ""));
      }
    }
    return settings;
  }

  private Map<String, Axis> axesOf(List<Setting> settings) {
    Map<String, Axis> layer = new LinkedHashMap<>();
    for (Setting setting : settings) {
      for (Axis axis :
          setting.flag().equals(SWEEP)
              ? sweeps(setting)
              : List.of(new Axis(List.of(setting), false))) {
        Axis earlier = layer.put(axis.first().flag(), axis);
        if (earlier != null && setting.flag().equals(TRAIN) && !earlier.swept()) {
          layer.put(TRAIN, new Axis(List.of(earlier.first().followedBy(setting)), false));
        } else if (earlier != null) {
          throw setting.error(axis.first().flag() + " is given twice");
        }
        if (!axis.first().place().isEmpty()) {
          axis.values().forEach(check);
        }
      }
    }
    return layer;
  }

  private List<Axis> sweeps(Setting sweep) {
    // A file's line is one sweep, whatever spaces it holds.
    boolean typed = sweep.place().isEmpty();
    List<Axis> swept = new ArrayList<>();
    for (String text : typed ? sweep.values() : List.of(String.join(" ", sweep.values()))) {
      Matcher axis = AXIS.matcher(text);
      String place = typed ? SWEEP + " " + text + ": " : sweep.place();
      if (!axis.matches()) {
        throw new InputException(
            place + "expected a flag and its values, such as alpha=0.3,0.5,0.7");
      }
      List<Setting> values =
          Stream.of(axis.group(2).split(",", -1))
              .map(value -> Setting.parse(command, axis.group(1), value.strip(), place))
              .toList();
      if (NEVER_SWEPT.contains(values.getFirst().flag())) {
        throw new InputException(place + values.getFirst().flag() + " cannot be swept");
      }
      if (values.stream().map(TrainPlan::label).distinct().count() < values.size()) {
        throw new InputException(place + "two of its values would share a folder");
      }
      swept.add(new Axis(values, true));
    }
    return swept;
  }

  /** A file may keep its own system's settings, so that another system can be its baseline. */
  private void requireEffect(Map<String, Axis> layer) {
    List<TranslationSystem> systems =
        Stream.of(axes, layer)
            .flatMap(flags -> Stream.ofNullable(flags.get(SYSTEM)))
            .flatMap(axis -> axis.values().stream())
            .map(TrainPlan::systemIn)
            .toList();
    for (Axis axis : layer.values()) {
      List<Optional<String>> objections =
          systems.stream()
              .map(system -> TrainCommand.FLAGS.objection(axis.first().flag(), system))
              .toList();
      if (objections.stream().allMatch(Optional::isPresent)) {
        throw axis.first().error(objections.getFirst().orElseThrow());
      }
    }
  }

  /** A file may keep a GPU's settings, and still be run with {@code --device cpu}. */
  private void requireGpu(List<Map<String, Axis>> layers) {
    Axis last = axes.get(DEVICE);
    Axis soFar = null;
    for (Map<String, Axis> layer : layers) {
      soFar = layer.getOrDefault(DEVICE, soFar);
      if (last == null || soFar == null) {
        continue;
      }
      List<Setting> devices =
          Stream.concat(soFar.values().stream(), last.values().stream()).toList();
      for (Axis axis : layer.values()) {
        List<Optional<String>> objections =
            devices.stream().map(device -> objection(axis.first(), device)).toList();
        if (objections.stream().allMatch(Optional::isPresent)) {
          throw axis.first().error(objections.getFirst().orElseThrow());
        }
      }
    }
  }

  private static Optional<String> objection(Setting setting, Setting device) {
    return DeviceOptions.objection(setting.flag(), device.values().getFirst());
  }

  private static TranslationSystem systemIn(Setting setting) {
    try {
      return Systems.named(setting.values().getFirst());
    } catch (InputException e) {
      throw setting.error(String.valueOf(e.getMessage()));
    }
  }

  /** Every combination of the swept values. The last sweep varies fastest. */
  List<Run> runs() {
    List<List<Setting>> grid = List.of(List.of());
    for (Axis axis : axes.values()) {
      if ((long) grid.size() * axis.values().size() > MAX_RUNS) {
        throw axis.first().error("a sweep makes at most 1,000 runs");
      }
      grid =
          grid.stream()
              .flatMap(
                  start ->
                      axis.values().stream()
                          .map(value -> Stream.concat(start.stream(), Stream.of(value)).toList()))
              .toList();
    }
    return grid.stream().map(this::run).distinct().toList();
  }

  private Run run(List<Setting> all) {
    TranslationSystem system =
        systemIn(
            all.stream().filter(setting -> setting.flag().equals(SYSTEM)).findAny().orElseThrow());
    Optional<Setting> device = all.stream().filter(s -> s.flag().equals(DEVICE)).findAny();
    List<Setting> settings =
        all.stream()
            .filter(s -> TrainCommand.FLAGS.objection(s.flag(), system).isEmpty())
            .filter(s -> device.flatMap(chosen -> objection(s, chosen)).isEmpty())
            .toList();
    String name =
        settings.stream().filter(this::isSwept).map(TrainPlan::label).collect(joining(","));
    return new Run(name, settings);
  }

  private boolean isSwept(Setting setting) {
    Axis axis = axes.get(setting.flag());
    return axis != null && axis.swept();
  }

  private static String label(Setting setting) {
    return setting.flag().substring(2)
        + "="
        + String.join("+", setting.values()).replaceAll("(?U)[^\\w.+-]", "_");
  }
}
