package trellis.cli.train;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import trellis.cli.options.DeviceOptions;
import trellis.cli.terminal.Terminal;
import trellis.cli.terminal.TerminalMonitor;
import trellis.kernels.Device;
import trellis.nmt.Monitor;
import trellis.nmt.demo.Demo;
import trellis.pipeline.results.RunResults;

/** The {@code demo} command. */
@Command(
    name = "demo",
    description = {
      "Run the whole soft-template pipeline on a small synthetic German-English corpus.",
      "CoreNLP's English models are downloaded on first use."
    },
    footer = {"", "Example:", "  trellis demo --out demo"})
public final class DemoCommand implements Callable<Integer> {
  private static final int SHOWN = 5;
  private static final String NEXT_STEPS =
      """

      The corpus is synthetic and far easier than real text. For real data:
        ./trellis fetch multi30k data
        ./trellis train --system st-nmt --source-lang de --target-lang en --out run \\
          --train data/raw/train.{de,en} --valid data/raw/valid.{de,en} --test data/raw/test.{de,en} \\
          --preset tiny --max-update 2000 --max-tokens 4096 --warmup-updates 500 --lr 3e-3
        echo 'Ein Hund rennt durch den Schnee.' | ./trellis translate --model run --show-template
      """;

  @Option(
      names = "--out",
      paramLabel = "DIR",
      description = "Keep the corpus and the run here. Default: a temporary folder.")
  @Nullable Path out;

  @Mixin DeviceOptions devices;

  private final Terminal terminal;

  DemoCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public Integer call() throws IOException {
    devices.refuseIntegers();
    Path folder = out != null ? out : Files.createTempDirectory("trellis-demo");
    try (TerminalMonitor monitor = new TerminalMonitor(terminal)) {
      try (Device device = devices.open(terminal)) {
        monitor.log("Generating a synthetic corpus; no test sentence is seen in training");
        print(Demo.run(folder, device, devices.threads, monitor));
        return ExitCode.OK;
      } catch (Monitor.Stopped stopped) {
        return ExitCode.SOFTWARE;
      } finally {
        if (out == null) {
          delete(folder);
        }
      }
    }
  }

  private void print(RunResults results) {
    for (RunResults.Sample sample : results.samples().subList(0, SHOWN)) {
      terminal
          .out()
          .format(
              "\nSource       %s\nTemplate     %s\nTranslation  %s\n",
              sample.source(), sample.template(), sample.translation());
    }
    terminal.out().print("\n");
    terminal
        .out()
        .print(
            new RunResults(
                    results.scores().stream()
                        .filter(s -> s.split().equals("test") && s.variant().isEmpty())
                        .toList(),
                    List.of(),
                    List.of())
                .table());
    terminal.out().print(NEXT_STEPS);
  }

  private static void delete(Path folder) throws IOException {
    try (Stream<Path> files = Files.walk(folder)) {
      for (Path file : files.sorted(Comparator.reverseOrder()).toList()) {
        Files.delete(file);
      }
    }
  }
}
