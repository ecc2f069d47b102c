package trellis.cli.train;

import java.util.Map;
import java.util.Optional;
import java.util.Set;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import trellis.text.InputException;

/** Refuses an option that belongs to another system, which would do nothing. */
public final class SystemOptions {
  static final String DEFAULT_SYSTEM = "transformer";

  private static final Set<String> NEURAL = Set.of(DEFAULT_SYSTEM, "st-nmt");

  /** The name under which {@code train} and {@code translate} mix in the statistical options. */
  private static final String STATISTICAL = "smt";

  private static final Set<String> SHARED =
      Set.of(
          "--system",
          "--source-lang",
          "--target-lang",
          "--train",
          "--valid",
          "--test",
          "--tokenized",
          "--trees",
          "--out",
          "--stop-after",
          "--threads",
          "--max-length",
          "--seed",
          "--beam",
          "--model",
          "--nbest",
          "--format",
          "--config",
          "--sweep",
          "--reuse",
          "--debug");

  private static final Map<String, Set<String>> OF_ONE_SYSTEM =
      Map.of(
          "st-nmt",
          Set.of(
              "--alpha",
              "--depth-ratio",
              "--min-depth",
              "--max-depth",
              "--top-k",
              "--held-out",
              "--reference-share",
              "--noised-share"),
          "tat",
          Set.of(
              "--binarize", "--height", "--children", "--forest", "--forest-words", "--no-fluency"),
          "phrase",
          Set.of("--distortion-limit"));

  private SystemOptions() {}

  /** The system that a {@code --system} setting names. */
  static String systemIn(Setting setting) {
    String system = setting.values().getFirst();
    if (!NEURAL.contains(system) && !OF_ONE_SYSTEM.containsKey(system)) {
      throw setting.error(
          "there is no system \"" + system + "\": use transformer, st-nmt, tat or phrase");
    }
    return system;
  }

  static boolean isNeural(String system) {
    return NEURAL.contains(system);
  }

  /** Why an option of {@code train} would do nothing for a system, if that is so. */
  static Optional<String> objection(CommandSpec command, String option, String system) {
    if (option.equals("--trees") && system.equals(DEFAULT_SYSTEM)) {
      return Optional.of("--trees does nothing for --system transformer, which uses no trees");
    }
    return OF_ONE_SYSTEM.entrySet().stream()
        .filter(own -> own.getValue().contains(option) && !own.getKey().equals(system))
        .map(own -> option + " applies only to --system " + own.getKey())
        .findAny()
        .or(() -> familyObjection(command, option, isNeural(system)));
  }

  public static void requireStatistical(CommandSpec command) {
    requireFamily(command, false);
  }

  public static void requireNeural(CommandSpec command) {
    requireFamily(command, true);
  }

  private static void requireFamily(CommandSpec command, boolean neural) {
    for (OptionSpec option : command.commandLine().getParseResult().matchedOptions()) {
      Optional<String> objection = familyObjection(command, option.longestName(), neural);
      if (objection.isPresent()) {
        throw new InputException(objection.get());
      }
    }
  }

  private static Optional<String> familyObjection(
      CommandSpec command, String option, boolean neural) {
    CommandSpec mixin = command.mixins().get(STATISTICAL);
    boolean statistical = mixin != null && mixin.findOption(option) != null;
    return SHARED.contains(option) || statistical != neural
        ? Optional.empty()
        : Optional.of(
            option + " applies only to " + (neural ? "tat and phrase" : "the neural systems"));
  }
}
