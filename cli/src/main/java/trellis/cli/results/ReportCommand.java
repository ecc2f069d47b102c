package trellis.cli.results;

import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import trellis.cli.terminal.Terminal;
import trellis.report.Report;

/** The {@code report} command. */
@Command(
    name = "report",
    description = {
      "Make one self-contained HTML page about runs, finished or still training.",
      "It shows scores, loss, BLEU, speed and beta over time, and examples with their templates."
    },
    sortOptions = false,
    footer = {"", "Example:", "  trellis report models/* --out report.html"})
public final class ReportCommand implements Runnable {
  @Parameters(arity = "1..*", paramLabel = "RUN", description = "Runs of any system.")
  List<Path> folders;

  @Option(
      names = "--out",
      paramLabel = "FILE",
      description = "A new file, or an earlier report. Default: standard output.")
  @Nullable Path out;

  private final Terminal terminal;

  ReportCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public void run() {
    var report = new Report(folders);
    if (out == null) {
      terminal.out().print(report.html());
    } else {
      report.write(out);
    }
  }
}
