package trellis.cli;

import java.io.File;
import java.lang.reflect.Constructor;
import java.util.List;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.IFactory;
import picocli.CommandLine.Option;
import picocli.CommandLine.ScopeType;
import trellis.cli.bench.BenchCommand;
import trellis.cli.generate.GenerateCommand;
import trellis.cli.generate.PerplexityCommand;
import trellis.cli.options.CommandLines;
import trellis.cli.results.CompareCommand;
import trellis.cli.results.ReportCommand;
import trellis.cli.serve.ServeCommand;
import trellis.cli.setup.CompletionCommand;
import trellis.cli.setup.DoctorCommand;
import trellis.cli.setup.FetchCommand;
import trellis.cli.terminal.Failures;
import trellis.cli.terminal.Terminal;
import trellis.cli.text.AlignCommand;
import trellis.cli.text.BpeCommand;
import trellis.cli.text.LmCommand;
import trellis.cli.text.ParseCommand;
import trellis.cli.text.ScoreCommand;
import trellis.cli.text.TemplatesCommand;
import trellis.cli.train.DemoCommand;
import trellis.cli.train.ExportCommand;
import trellis.cli.train.TrainCommand;
import trellis.cli.translate.TranslateCommand;

/** The {@code trellis} command. It exits with 0, with 2 for bad usage or input, or else with 1. */
@Command(
    name = "trellis",
    version = "Trellis 0.1.0",
    description = "Trains and runs translation models.",
    synopsisSubcommandLabel = "COMMAND",
    footer = {"", "Example:", "  trellis demo"})
public final class Main {
  /** In the order of the help page. Each inherits {@code --help} and {@code --debug}. */
  private static final List<Class<?>> COMMANDS =
      List.of(
          DemoCommand.class,
          DoctorCommand.class,
          FetchCommand.class,
          TrainCommand.class,
          TranslateCommand.class,
          GenerateCommand.class,
          PerplexityCommand.class,
          ServeCommand.class,
          ExportCommand.class,
          ScoreCommand.class,
          BpeCommand.class,
          ParseCommand.class,
          TemplatesCommand.class,
          AlignCommand.class,
          LmCommand.class,
          CompareCommand.class,
          ReportCommand.class,
          BenchCommand.class,
          CompletionCommand.class);

  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      scope = ScopeType.INHERIT,
      description = "Show this help.")
  boolean help;

  @Option(names = "--version", versionHelp = true, description = "Show the version.")
  boolean version;

  @Option(
      names = "--debug",
      scope = ScopeType.INHERIT,
      description = "Show the stack trace of a failure.")
  boolean debug;

  private Main() {}

  public static void main(String[] args) {
    addVectorModule();
    int status = run(Terminal.system(), args);
    String mark = System.getProperty("trellis.onSuccess");
    if (mark != null && status == 0) {
      // The launcher keeps a start-up cache only of a run that did the whole job.
      var _ = new File(mark).mkdir();
    }
    System.exit(status);
  }

  /**
   * Does what {@code --add-modules} does, the way that the JDK adds its own agents. The flag would
   * print a warning that nothing turns off. The jar's manifest grants the access. The launcher
   * gives the flag to newer JDKs, which may lack this call.
   */
  private static void addVectorModule() {
    String module = "jdk.incubator.vector";
    try {
      Class.forName(module + ".Vector", false, null);
    } catch (ClassNotFoundException absent) {
      try {
        Class.forName("jdk.internal.module.Modules")
            .getMethod("loadModule", String.class)
            .invoke(null, module);
      } catch (ReflectiveOperationException barred) {
        // Only the CPU's kernels need the module, and they name the flag.
      }
    }
  }

  /** Runs one command line in this process, and returns its exit code. */
  public static int run(Terminal terminal, String... args) {
    var main = new Main();
    try {
      try {
        return execute(main.commandLine(terminal, args), args);
      } finally {
        terminal.out().flush();
      }
    } catch (RuntimeException | Error failure) {
      return Failures.report(failure, main.debug, terminal.err());
    } finally {
      terminal.err().flush();
    }
  }

  private static int execute(CommandLine commandLine, String[] args) {
    if (args.length == 0) {
      commandLine.usage(commandLine.getErr());
      return ExitCode.USAGE;
    }
    return new CommandLine.RunLast().execute(commandLine.parseArgs(args));
  }

  private CommandLine commandLine(Terminal terminal, String[] args) {
    var commandLine = new CommandLine(this, new Factory(terminal));
    // Reading every command's annotations would slow the start of each.
    List<Class<?>> named =
        COMMANDS.stream()
            .filter(
                command ->
                    args.length > 0
                        && command != CompletionCommand.class
                        && command.getAnnotation(Command.class).name().equals(args[0]))
            .toList();
    (named.isEmpty() ? COMMANDS : named).forEach(commandLine::addSubcommand);
    return CommandLines.configure(commandLine).setOut(terminal.out()).setErr(terminal.err());
  }

  /** Hands the terminal to each command that has a constructor for it. */
  private record Factory(Terminal terminal) implements IFactory {
    @Override
    public <K> K create(Class<K> type) throws Exception {
      for (Constructor<?> constructor : type.getDeclaredConstructors()) {
        if (List.of(constructor.getParameterTypes()).equals(List.of(Terminal.class))) {
          constructor.setAccessible(true);
          return type.cast(constructor.newInstance(terminal));
        }
      }
      return CommandLine.defaultFactory().create(type);
    }
  }
}
