package trellis.cli.terminal;

import java.io.IOException;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.NoSuchFileException;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Optional;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.stream.Stream;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.UnmatchedArgumentException;
import trellis.kernels.DeviceException;
import trellis.runs.RunException;
import trellis.text.InputException;

/** Turns whatever ended a command into one line and an exit code. */
public final class Failures {
  private record Verdict(int exitCode, String message) {}

  private Failures() {}

  public static int report(Throwable failure, boolean debug, PrintWriter err) {
    Throwable cause = unwrap(failure);
    if (cause instanceof ResultStream.ClosedPipe) {
      return ExitCode.OK;
    }
    Verdict verdict = judge(cause);
    // A message may quote a damaged file, whose bytes must not flood the screen or steer it.
    String line = verdict.message().replaceAll("\\s*\\R\\s*", " ").replaceAll("\\p{Cc}", "?");
    err.println("trellis: " + line.replaceAll("(\\S{400})\\S+", "$1..."));
    if (debug) {
      failure.printStackTrace(err);
    }
    return verdict.exitCode();
  }

  private static Throwable unwrap(Throwable failure) {
    Throwable cause = failure.getCause();
    boolean wrapper =
        (failure instanceof UncheckedIOException
                && String.valueOf(cause).equals(failure.getMessage()))
            || failure instanceof CompletionException
            || failure instanceof ExecutionException
            || failure instanceof picocli.CommandLine.ExecutionException;
    return wrapper && cause != null ? unwrap(cause) : failure;
  }

  private static Verdict judge(Throwable failure) {
    String message = String.valueOf(failure.getMessage());
    return switch (failure) {
      case InputException _, RunException _, DeviceException _ ->
          new Verdict(ExitCode.USAGE, message);
      case ParameterException e -> new Verdict(ExitCode.USAGE, misuse(e));
      case NoSuchFileException e -> new Verdict(ExitCode.USAGE, e.getFile() + ": no such file");
      case AccessDeniedException e ->
          new Verdict(ExitCode.USAGE, e.getFile() + ": permission denied");
      case IOException _, UncheckedIOException _ -> new Verdict(ExitCode.SOFTWARE, message);
      case OutOfMemoryError _ ->
          new Verdict(
              ExitCode.SOFTWARE,
              "out of memory (" + message + "); raise the limit, as in TRELLIS_JAVA_OPTS=-Xmx32g");
      default -> new Verdict(ExitCode.SOFTWARE, "unexpected " + failure + "; --debug shows where");
    };
  }

  private static String misuse(ParameterException e) {
    CommandSpec command = e.getCommandLine().getCommandSpec();
    String help = "see '" + command.qualifiedName() + " --help'";
    // A mistyped flag also leaves a required one missing, and the typing slip is the better clue.
    var unmatched =
        e instanceof UnmatchedArgumentException u
            ? u.getUnmatched()
            : e.getCommandLine().getUnmatchedArguments();
    if (unmatched.isEmpty()) {
      return e.getMessage() + "; " + help;
    }
    String typed = unmatched.getFirst().replaceFirst("(?s)=.*", "");
    boolean flag = typed.startsWith("-");
    if (!flag && command.subcommands().isEmpty()) {
      return "unexpected argument '" + unmatched.getFirst() + "'; " + help;
    }
    var names = flag ? command.optionsMap().keySet() : command.subcommands().keySet();
    return "unknown %s '%s'; %s"
        .formatted(
            flag ? "option" : "command",
            typed,
            nearest(typed, names.stream()).map(n -> "did you mean '" + n + "'?").orElse(help));
  }

  /** picocli's own suggestions go by the first two letters, so they list half of train's flags. */
  public static Optional<String> nearest(String typed, Stream<String> names) {
    return names
        .filter(name -> name.startsWith(typed) || edits(typed, name) <= (typed.length() + 1) / 3)
        .min(Comparator.comparingInt(name -> edits(typed, name)));
  }

  private static int edits(String a, String b) {
    int[] row = new int[b.length() + 1];
    Arrays.setAll(row, j -> j);
    for (int i = 0; i < a.length(); i++) {
      int diagonal = row[0]++;
      for (int j = 0; j < b.length(); j++) {
        int substituted = diagonal + (a.charAt(i) == b.charAt(j) ? 0 : 1);
        diagonal = row[j + 1];
        row[j + 1] = Math.min(substituted, 1 + Math.min(row[j], row[j + 1]));
      }
    }
    return row[b.length()];
  }
}
