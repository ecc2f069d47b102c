package trellis.cli.train;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;
import trellis.bench.attention.Lab;
import trellis.cli.options.CommandLines;
import trellis.cli.options.DeviceOptions;
import trellis.cli.terminal.Terminal;
import trellis.engine.ranks.MpiJob;
import trellis.engine.ranks.Ranks;
import trellis.kernels.Device;
import trellis.nmt.Monitor;
import trellis.nmt.pipeline.NmtTraining;
import trellis.nmt.pipeline.Recipe;
import trellis.nmt.pipeline.RunResults;
import trellis.runs.RunFolder;
import trellis.text.InputException;

/** The {@code train} command. */
@Command(
    name = "train",
    sortOptions = false,
    abbreviateSynopsis = true,
    description = {
      "Go from raw text to a scored translation model.",
      "Every stage is kept in the run's folder, and the same command again resumes."
    },
    footer = {
      "",
      "Example:",
      "  trellis train --system st-nmt --source-lang de --target-lang en \\",
      "    --train train.de train.en --valid valid.de valid.en --test test.de test.en --out run",
      "  trellis train --config recipes/iwslt14-de-en.conf --config data.conf \\",
      "    --sweep alpha=0.3,0.5,0.7 --out runs"
    })
public final class TrainCommand implements Callable<Integer> {
  @Option(
      names = "--system",
      paramLabel = "transformer|st-nmt|tat|phrase",
      description = "Default: transformer.")
  String system = SystemOptions.DEFAULT_SYSTEM;

  @Mixin CorpusOptions corpus;

  @Option(
      names = "--out",
      paramLabel = "RUN",
      description = "The run's folder, or that of a sweep's runs.")
  Path out;

  @Option(
      names = "--config",
      paramLabel = "FILE",
      description =
          "Flags, in lines such as 'max-update = 2000'. Repeatable; a later file wins, and the"
              + " command line over all.")
  List<Path> configs = new ArrayList<>();

  @Option(
      names = "--sweep",
      paramLabel = "FLAG=A,B",
      description = "Train a run for each value, and compare them. Repeat it for a grid.")
  List<String> sweeps = new ArrayList<>();

  @Option(
      names = "--reuse",
      paramLabel = "RUN",
      description = "Take from another run each stage that had the same inputs. Repeatable.")
  List<Path> reuse = new ArrayList<>();

  @Option(
      names = "--stop-after",
      paramLabel = "STAGE",
      description =
          "Neural: parse, encode, predictor, templates or model. tat and phrase: parse, align,"
              + " rules, lm or tune.")
  @Nullable String stopAfter;

  @Option(
      names = "--profile",
      description = "Neural: train nothing, but time each operation of one update.")
  boolean profile;

  @Mixin DeviceOptions devices;
  @Mixin NmtOptions nmt;
  @Mixin SmtOptions smt;
  @Spec CommandSpec spec;

  private final Terminal terminal;

  TrainCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public Integer call() throws IOException {
    List<TrainPlan.Run> plan = new TrainPlan(spec, configs, this::check).runs();
    List<TrainCommand> runs = plan.stream().map(this::commandOf).toList();
    boolean single = plan.getFirst().name().isEmpty() && plan.size() == 1;
    if (MpiJob.launched(System.getenv()) > 1) {
      boolean debug = spec.root().findOption("--debug").getValue();
      return new RankedTraining(runs.getFirst(), terminal, debug).run(!single);
    }
    try (Workbench workbench = new Workbench(terminal)) {
      try {
        if (single) {
          runs.getFirst().train(workbench, List.of(), terminal);
          return ExitCode.OK;
        }
        return new Sweep(parse(plan.getFirst().settings()).out, runs, terminal).train(workbench);
      } catch (Monitor.Stopped stopped) {
        workbench.monitor().log("trellis: " + stopped.getMessage());
        return ExitCode.SOFTWARE;
      }
    }
  }

  private TrainCommand parse(List<Setting> settings) {
    var command = new TrainCommand(terminal);
    CommandLines.configure(new CommandLine(command))
        .parseArgs(settings.stream().flatMap(s -> s.arguments().stream()).toArray(String[]::new));
    return command;
  }

  private void check(Setting setting) {
    try {
      parse(List.of(setting));
    } catch (CommandLine.ParameterException e) {
      throw setting.error(
          e instanceof CommandLine.UnmatchedArgumentException
              ? setting.flag() + " has too many values"
              : String.valueOf(e.getMessage()));
    }
  }

  /** Every run's values are judged here, before the first one starts. */
  private TrainCommand commandOf(TrainPlan.Run run) {
    TrainCommand command = parse(run.settings());
    command.out = command.out.resolve(run.name());
    try {
      command.reuse.forEach(RunFolder::openReadOnly);
      if (SystemOptions.isNeural(command.system)) {
        command.recipe();
        command.lastStage();
      } else {
        command.smt.settings(command.system, command.corpus, command.nmt);
      }
      return command;
    } catch (InputException e) {
      String problem = String.valueOf(e.getMessage());
      throw run.settings().stream()
          .filter(setting -> problem.startsWith(setting.flag() + " "))
          .map(setting -> setting.error(problem))
          .findAny()
          .orElse(e);
    }
  }

  Recipe recipe() {
    return nmt.recipe(system.equals("st-nmt"));
  }

  /** Whether the run goes as far as its scores. */
  boolean scores() {
    return !profile && (stopAfter == null || stopAfter.equalsIgnoreCase("score"));
  }

  /** Trains the one run that these flags describe, and prints its scores on {@code shown}. */
  void train(Workbench workbench, List<Path> siblings, Terminal shown) {
    List<Path> others = Stream.concat(reuse.stream(), siblings.stream()).toList();
    if (!SystemOptions.isNeural(system)) {
      smt.train(system, corpus, nmt, out, stopAfter, others, devices.threads, shown);
      return;
    }
    trainNeural(workbench.device(devices), workbench.monitor(), Ranks.ALONE, others, shown);
  }

  void trainNeural(Device device, Monitor monitor, Ranks ranks, List<Path> others, Terminal shown) {
    Recipe recipe = recipe();
    if (ranks.isWriter()
        && recipe.attention() != null
        && recipe.attention().variant().code() != null) {
      new Lab(devices.choice(), device, Lab.DEFAULT_PATIENCE, terminal.err())
          .require(recipe.attention().variant(), recipe.model(), recipe.maxLength());
    }
    var training =
        new NmtTraining(
            corpus.files(), recipe, nmt.parentRun(), device, devices.threads, monitor, ranks);
    if (profile) {
      terminal.out().print(training.profile(out).report());
    } else {
      training.run(out, lastStage(), others).ifPresent(results -> print(results, shown));
    }
  }

  private NmtTraining.Stage lastStage() {
    try {
      return stopAfter == null
          ? NmtTraining.Stage.SCORE
          : NmtTraining.Stage.valueOf(stopAfter.toUpperCase(Locale.ROOT));
    } catch (IllegalArgumentException e) {
      throw new InputException(
          "there is no stage \""
              + stopAfter
              + "\": use parse, encode, predictor, templates or model");
    }
  }

  static void print(RunResults results, Terminal terminal) {
    for (RunResults.Scores scores : results.scores()) {
      String overlap =
          scores.overlap() > 0
              ? String.format(Locale.ROOT, "  template overlap %.0f%%", 100 * scores.overlap())
              : "";
      terminal
          .out()
          .format(
              Locale.ROOT,
              "%-5s  BLEU %5.2f  chrF %5.2f%s%s\n",
              scores.split(),
              scores.bleu(),
              scores.chrf(),
              overlap,
              scores.condition());
    }
    terminal.out().print("BLEU signature: " + results.scores().getLast().signature() + "\n");
  }
}
