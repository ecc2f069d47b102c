package trellis.cli.train;

import static java.io.OutputStream.nullOutputStream;

import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.locks.LockSupport;
import picocli.CommandLine.ExitCode;
import trellis.cli.options.DeviceOptions;
import trellis.cli.terminal.Failures;
import trellis.cli.terminal.Terminal;
import trellis.cli.terminal.TerminalMonitor;
import trellis.engine.ranks.MpiJob;
import trellis.kernels.Device;
import trellis.nmt.Monitor;
import trellis.nmt.pipeline.Recipe;
import trellis.nmt.systems.NeuralSystem;
import trellis.pipeline.Resources;
import trellis.text.InputException;

/** {@code train} as one of several ranks. The writer alone speaks, unless another one fails. */
record RankedTraining(TrainCommand command, Terminal terminal, boolean debug) {
  /** Ranks often fail alike. Given this long, the writer says it once and ends the job. */
  private static final Duration WRITERS_TURN = Duration.ofSeconds(4);

  int run(boolean sweeps) {
    MpiJob job = new MpiJob();
    Terminal shown =
        job.isWriter()
            ? terminal
            : Terminal.of(terminal.in(), nullOutputStream(), nullOutputStream());
    try (TerminalMonitor monitor = new TerminalMonitor(shown)) {
      if (sweeps || command.profile) {
        throw new InputException(
            "several ranks train one neural run: use one process for --sweep and --profile");
      }
      int cores = job.cores();
      if (!command.spec.commandLine().getParseResult().hasMatchedOption("--threads")) {
        command.devices.threads = cores;
      }
      if (command.plan() instanceof NeuralSystem.NeuralPlan plan) {
        return train(job, plan.recipe(), monitor, shown);
      }
      command.train(
          new Resources(
              command.devices.threads, command.devices.choice()::open, job, monitor, () -> false),
          List.of(),
          shown);
      job.finish();
      return ExitCode.OK;
    } catch (RuntimeException | Error failure) {
      if (!job.isWriter()) {
        LockSupport.parkNanos(WRITERS_TURN.toNanos());
        terminal.err().print("rank " + job.index() + ": ");
      }
      int exitCode = Failures.report(failure, debug, terminal.err());
      terminal.err().flush();
      job.abort(exitCode);
      return exitCode;
    }
  }

  // After a failure the device stays open, since closing it might wait for the other ranks.
  private int train(MpiJob job, Recipe recipe, Monitor monitor, Terminal shown) {
    DeviceOptions devices = command.devices;

    Device device = job.open(devices.choice());
    monitor.log(devices.choice().explain(device));
    monitor.log(
        String.format(
            Locale.ROOT,
            "Ranks: %d, summed by %s; an update takes %d batches",
            job.count(),
            job.transport(),
            job.count() * recipe.schedule().updateFreq()));
    int exitCode = ExitCode.OK;
    try {
      command.train(
          new Resources(devices.threads, () -> device, job, monitor, monitor::shouldStop),
          List.of(),
          shown);
    } catch (Monitor.Stopped stopped) {
      monitor.log("trellis: " + stopped.getMessage());
      exitCode = ExitCode.SOFTWARE;
    }
    shown.out().flush();
    job.finish();
    device.close();
    return exitCode;
  }
}
