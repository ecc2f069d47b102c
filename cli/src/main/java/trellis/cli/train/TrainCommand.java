package trellis.cli.train;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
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
import trellis.bench.attention.Coverage;
import trellis.bench.attention.Entry;
import trellis.bench.attention.Lab;
import trellis.bench.checks.Rig;
import trellis.bench.models.Timeline;
import trellis.cli.options.CommandLines;
import trellis.cli.options.DeviceOptions;
import trellis.cli.options.SystemFlags;
import trellis.cli.options.Systems;
import trellis.cli.options.Workbench;
import trellis.cli.terminal.Terminal;
import trellis.engine.ranks.MpiJob;
import trellis.nmt.Monitor;
import trellis.nmt.pipeline.Recipe;
import trellis.nmt.systems.LanguageModelSystem;
import trellis.nmt.systems.NeuralSystem;
import trellis.nmt.training.UpdateProfile;
import trellis.pipeline.Resources;
import trellis.pipeline.TranslationSystem;
import trellis.pipeline.results.RunResults;
import trellis.runs.RunFolder;
import trellis.text.InputException;

/** The {@code train} command. */
@Command(
    name = "train",
    sortOptions = false,
    abbreviateSynopsis = true,
    description = {
      "Go from raw text to a scored translation model, or language model.",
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
  static final SystemFlags FLAGS =
      new SystemFlags(/* training= */ true)
          .restrict("--trees", TranslationSystem::learnsFromTrees)
          .restrict("--source-lang", TrainCommand::translates)
          .restrict("--target-lang", TrainCommand::translates)
          .restrict("--tokenized", TrainCommand::translates)
          .restrict("--profile", TranslationSystem::usesDevice);

  @Option(
      names = "--system",
      paramLabel = "transformer|st-nmt|lm|tat|phrase",
      description = "Default: transformer, or st-nmt with --template-source.")
  String system = Systems.ALL.getFirst().name();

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
  String stopAfter = RunResults.STAGE;

  @Option(
      names = "--profile",
      description = "Neural: train nothing, but time each operation of one update.")
  boolean profile;

  @Option(
      names = "--trace",
      paramLabel = "FILE",
      description = "With --profile: write a timeline that Perfetto opens.")
  @Nullable Path trace;

  @Mixin DeviceOptions devices;

  @SuppressWarnings("NullAway.Init") // picocli calls declareFlags.
  CommandSpec spec;

  private final Terminal terminal;

  TrainCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Spec
  void declareFlags(CommandSpec command) {
    spec = command;
    FLAGS.addTo(command);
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
          runs.getFirst().train(workbench.resources(runs.getFirst().devices), List.of(), terminal);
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
    Optional<String> problem = command.problem();
    if (problem.isPresent()) {
      throw blame(run, problem.get());
    }
    return command;
  }

  private Optional<String> problem() {
    try {
      reuse.forEach(RunFolder::openReadOnly);

      plan();
      return Optional.empty();
    } catch (InputException e) {
      return Optional.of(String.valueOf(e.getMessage()));
    }
  }

  /** Names the place of the setting without which there is no problem, or else another problem. */
  private InputException blame(TrainPlan.Run run, String problem) {
    Setting culprit = null;
    for (Setting setting : run.settings()) {
      if (!TrainPlan.isEssential(setting)) {
        TrainCommand without =
            parse(run.settings().stream().filter(s -> !s.equals(setting)).toList());
        without.out = without.out.resolve(run.name());
        Optional<String> other = without.problem();
        if (other.isEmpty() && !setting.place().isEmpty()) {
          return setting.error(problem);
        }
        culprit =
            other.equals(Optional.of(problem)) || setting.place().isEmpty() ? culprit : setting;
      }
    }
    return culprit == null ? new InputException(problem) : culprit.error(problem);
  }

  static boolean translates(TranslationSystem system) {
    return !(system instanceof LanguageModelSystem);
  }

  TranslationSystem.Plan plan() {
    return Systems.named(system)
        .plan(
            system.equals(LanguageModelSystem.NAME) ? corpus.texts() : corpus.corpus(out),
            out,
            stopAfter,
            FLAGS.given(spec));
  }

  /** Whether the run goes as far as its scores. */
  boolean scores() {
    return !profile && stopAfter.equalsIgnoreCase(RunResults.STAGE);
  }

  /** Trains the one run that these flags describe, and prints its scores on {@code shown}. */
  void train(Resources resources, List<Path> siblings, Terminal shown) {
    if (trace != null && !profile) {
      throw new InputException("--trace needs --profile");
    }
    TranslationSystem.Plan plan = plan();
    if (plan instanceof NeuralSystem.NeuralPlan neural) {
      checkAttention(neural.recipe(), resources);
      if (profile) {
        UpdateProfile found = neural.profile(resources);
        terminal.out().print(found.report());
        if (trace != null) {
          new Timeline().add("One update on " + found.device(), found.timings()).write(trace);
        }
        return;
      }
    }
    plan.train(resources, Stream.concat(reuse.stream(), siblings.stream()).toList())
        .ifPresent(results -> shown.out().print(results.table()));
  }

  private void checkAttention(Recipe recipe, Resources resources) {
    if (resources.ranks().isWriter()
        && recipe.attention() != null
        && recipe.attention().variant().code() != null) {
      new Lab(new Rig(devices.choice(), resources.device().get(), terminal.err()))
          .require(
              List.of(new Entry(recipe.attention().variant(), Map.of())),
              Coverage.forTraining(
                  recipe.model().shape(), recipe.maxLength() + 1, recipe.attention().sites()));
    }
  }
}
