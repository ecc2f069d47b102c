package trellis.cli.setup;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import picocli.AutoComplete;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.Spec;

/** The {@code completion} command. */
@Command(
    name = "completion",
    description = "Print a script that completes commands, flags and their values in bash and zsh.",
    footer = {"", "Example:", "  source <(trellis completion)"})
public final class CompletionCommand implements Runnable {
  @Spec CommandSpec spec;

  @Override
  public void run() {
    offerValues(spec.root());
    spec.commandLine().getOut().print(AutoComplete.bash("trellis", spec.root().commandLine()));
  }

  // picocli would offer an enum's names in capitals, and mix up the options that share a label.
  private static void offerValues(CommandSpec command) {
    for (OptionSpec option : List.copyOf(command.options())) {
      List<String> values = values(option);
      if (!values.isEmpty() && option.group() == null) {
        command.remove(option);
        command.addOption(
            option.toBuilder()
                .paramLabel(option.longestName())
                .completionCandidates(values)
                .build());
      }
    }
    command.subcommands().values().forEach(child -> offerValues(child.getCommandSpec()));
  }

  /** Those that a label such as {@code auto|cuda[:N]|cpu} lists, or else an enum's. */
  private static List<String> values(OptionSpec option) {
    String label = option.paramLabel().replaceAll("\\[.*?]", "");
    if (label.matches("[a-z\\d-]+(\\|[a-z\\d-]+)+")) {
      return List.of(label.split("\\|"));
    }
    List<String> names = new ArrayList<>();
    if (option.completionCandidates() != null) {
      option.completionCandidates().forEach(name -> names.add(name.toLowerCase(Locale.ROOT)));
    }
    return names;
  }
}
