package trellis.cli.train;

import static java.util.Objects.requireNonNullElse;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import trellis.cli.terminal.Failures;
import trellis.text.InputException;

/**
 * One flag with its values, from the command line, a settings file or a sweep.
 *
 * @param place where it was written, to start a message with; empty for the command line
 */
record Setting(OptionSpec option, List<String> values, String place) {
  private static final Pattern WORD = Pattern.compile("(?U)\"([^\"]*)\"|'([^']*)'|(\\S+)");
  private static final Set<String> COMMAND_LINE_ONLY = Set.of("--config", "--help", "--debug");

  /** Reads {@code name = text}. A flag that takes no value needs no text. */
  static Setting parse(CommandSpec command, String name, @Nullable String text, String place) {
    OptionSpec option = find(command, name, place);
    if (text == null && option.typeInfo().isBoolean()) {
      return new Setting(option, List.of(), place);
    }
    if (text == null || text.isEmpty()) {
      throw new InputException(place + name + " needs a value");
    }
    List<String> words = new ArrayList<>();
    for (Matcher word = WORD.matcher(text); word.find(); ) {
      words.add(word.group(word.group(1) != null ? 1 : word.group(2) != null ? 2 : 3));
    }
    List<String> values = option.isMultiValue() || words.size() == 1 ? words : List.of(text);
    return new Setting(
        option, values.stream().map(value -> withHome(value, place)).toList(), place);
  }

  /** No shell reads a settings file or a sweep's values, so their {@code ~} is expanded here. */
  private static String withHome(String value, String place) {
    if (value.equals("~") || value.startsWith("~/")) {
      return requireNonNullElse(System.getenv("HOME"), System.getProperty("user.home"))
          + value.substring(1);
    }
    if (value.startsWith("~")) {
      throw new InputException(
          place
              + "only ~/ is expanded; write the whole path, or ./"
              + value
              + " for that very name");
    }
    return value;
  }

  private static OptionSpec find(CommandSpec command, String name, String place) {
    String flag = name.startsWith("--") ? name : "--" + name;
    if (COMMAND_LINE_ONLY.contains(flag)) {
      throw new InputException(place + flag + " belongs on the command line");
    }
    OptionSpec option = command.optionsMap().get(flag);
    if (option == null) {
      var names = command.options().stream().map(known -> known.longestName().substring(2));
      throw new InputException(
          "%sunknown setting '%s'; %s"
              .formatted(
                  place,
                  name,
                  Failures.nearest(flag.substring(2), names)
                      .map(nearest -> "did you mean '" + nearest + "'?")
                      .orElse("see 'trellis train --help'")));
    }
    return option;
  }

  String flag() {
    return option.longestName();
  }

  /** As it would be typed on the command line. */
  List<String> arguments() {
    List<String> arguments = new ArrayList<>();
    if (values.isEmpty() || option.arity().max() > 1) {
      arguments.add(flag());
      arguments.addAll(values);
    } else {
      values.forEach(value -> arguments.add(flag() + "=" + value));
    }
    return arguments;
  }

  /** This flag, and then the same flag again. */
  Setting followedBy(Setting next) {
    return new Setting(
        option, Stream.concat(values.stream(), next.arguments().stream()).toList(), place);
  }

  InputException error(String problem) {
    return new InputException(place + problem);
  }
}
