package trellis.nmt.pipeline;

import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import trellis.engine.ranks.Ranks;
import trellis.kernels.Device;
import trellis.nmt.Monitor;
import trellis.nmt.checkpoint.Checkpoint;
import trellis.nmt.checkpoint.ModelSettings;
import trellis.nmt.checkpoint.Models;
import trellis.nmt.checkpoint.Retrieval;
import trellis.nmt.checkpoint.Stored;
import trellis.nmt.checkpoint.TemplateSource;
import trellis.nmt.checkpoint.TextCodec;
import trellis.nmt.encoding.EncodeStage;
import trellis.nmt.encoding.TargetTrees;
import trellis.nmt.encoding.TextStage;
import trellis.nmt.retrieval.RetrievalStages;
import trellis.nmt.retrieval.TemplateWriter;
import trellis.nmt.training.UpdateProfile;
import trellis.parsing.DepthRule;
import trellis.pipeline.Resources;
import trellis.pipeline.corpus.CorpusSplit;
import trellis.pipeline.corpus.Languages;
import trellis.pipeline.corpus.TrainingCorpus;
import trellis.pipeline.results.RunResults;
import trellis.pipeline.settings.DeclaredFlag;
import trellis.pipeline.stages.SharedRun;
import trellis.runs.RunException;
import trellis.runs.RunFolder;
import trellis.text.InputException;

/**
 * Takes a corpus to a scored model. Every stage is cached in the run's folder, so the same call
 * again resumes.
 *
 * @param parent a finished run, an exported model or a Hugging Face one, whose vocabulary and
 *     weights this one starts from
 * @param threads for parsing
 * @param ranks the processes that make this call together, each with a device of its own
 */
public record NmtTraining(
    TrainingCorpus corpus,
    Recipe recipe,
    @Nullable Path parent,
    Device device,
    int threads,
    Monitor monitor,
    Ranks ranks) {
  /** The stages, in order. A plain Transformer has nothing to do in those of templates. */
  public enum Stage {
    PARSE,
    ENCODE,
    PREDICTOR,
    TEMPLATES,
    MODEL,
    SCORE
  }

  /** What leaves a run the same run once it has trained, beside the adjustable flags. */
  private static final Set<String> MAY_CHANGE =
      Set.of("search", "checksums.test", "precision", "ranks", "earlier");

  /** For a process with no others. */
  public NmtTraining(
      TrainingCorpus corpus,
      Recipe recipe,
      @Nullable Path parent,
      Device device,
      int threads,
      Monitor monitor) {
    this(corpus, recipe, parent, device, threads, monitor, Ranks.ALONE);
  }

  /** Runs the stages up to {@code last}, and returns the results if that is the last of all. */
  public Optional<RunResults> run(Path folder, Stage last) {
    return run(folder, last, List.of());
  }

  /** As above, but takes from {@code siblings} each stage that they ran on the same inputs. */
  public Optional<RunResults> run(Path folder, Stage last, List<Path> siblings) {
    Checkpoint start = start();
    try (SharedRun run = open(folder, start)) {
      run.folder().shareStagesOf(siblings, monitor::log);
      if (!recipe.plainText()) {
        run.takeCensus(corpus, monitor);
      }
      TemplateSettings templates = recipe.predictedTemplates();
      parse(run);
      if (last == Stage.PARSE) {
        return Optional.empty();
      }
      ModelStages models = encode(run, start);
      RunSettings settings = RunSettings.of(run.folder());
      run.folder()
          .shareStagesOf(
              siblings.stream().filter(settings::mayBorrowModelsOf).toList(), monitor::log);
      if (reaches(last, Stage.PREDICTOR)) {
        models.keepBase();
        models.retrieveTemplates();
        models.pretrain();
      }
      if (templates != null && reaches(last, Stage.PREDICTOR)) {
        models.trainPredictors(templates);
      }
      if (templates != null && reaches(last, Stage.TEMPLATES)) {
        models.predictTemplates(templates);
      }

      if (reaches(last, Stage.MODEL)) {
        models.trainTranslator();
      }
      return last == Stage.SCORE && ranks.isWriter()
          ? Optional.of(score(run.folder()))
          : Optional.empty();
    }
  }

  /** Prepares the data, and times the operations of one update on it. Nothing is trained. */
  public UpdateProfile profile(Path folder) {
    Checkpoint start = start();
    try (SharedRun run = open(folder, start)) {
      parse(run);
      return encode(run, start).profile();
    }
  }

  private RunResults score(RunFolder run) {
    return recipe.plainText()
        ? TextScoring.score(run, corpus.heldOut().stream().map(CorpusSplit::name).toList(), device)
        : new NeuralScoring(run, corpus, recipe, resources()).score();
  }

  private static boolean reaches(Stage last, Stage stage) {
    return last.compareTo(stage) >= 0;
  }

  private void parse(SharedRun run) {
    if (recipe.predictedTemplates() != null) {
      new TargetTrees(corpus, threads, monitor).storeIn(run);
    }
  }

  private ModelStages encode(SharedRun run, @Nullable Checkpoint start) {
    TemplateSettings predicted = recipe.predictedTemplates();
    DepthRule depth = predicted == null ? null : predicted.depth();
    List<TemplateSource> sources = recipe.templateSources();
    TextCodec codec =
        recipe.plainText()
            ? new TextStage(
                    run,
                    corpus,
                    recipe.model(),
                    recipe.merges(),
                    recipe.maxLength(),
                    start,
                    monitor)
                .encodeAll()
            : new EncodeStage(
                    run,
                    corpus,
                    recipe.vocabulary(),
                    recipe.merges(),
                    recipe.lengthLimit(),
                    depth,
                    start != null && matchesGoInPrompt(start)
                        ? List.of()
                        : TemplateWriter.labels(sources),
                    start,
                    monitor)
                .encodeAll();
    return new ModelStages(
        run,
        recipe,
        codec,
        new Models(device, recipe.model().shape(), codec.vocabulary().size(), recipe.attention()),
        start,
        new RetrievalStages(
            run,
            corpus,
            sources,
            new TemplateWriter(codec, recipe.lengthLimit()),
            start != null && start.codec().languages().equals(corpus.languages())
                ? start.retrieval()
                : null,
            resources()),
        monitor);
  }

  private Resources resources() {
    return new Resources(threads, () -> device, Ranks.ALONE, monitor, monitor::shouldStop);
  }

  private SharedRun open(Path folder, @Nullable Checkpoint start) {
    return SharedRun.open(folder, ranks, () -> openForTraining(folder, start));
  }

  private RunFolder openForTraining(Path folder, @Nullable Checkpoint start) {
    if (recipe.attention() != null) {
      recipe
          .attention()
          .on(device, recipe.model().shape()); // Refuses the wrong device before any work.
    }
    if (recipe.predictedTemplates() != null) {
      TargetTrees.requireParser(corpus);
    } else if (recipe.templates() != null && corpus.train().trees() != null) {
      throw new InputException("trees need predicted in --template-source");
    }
    Map<String, Map<String, String>> checksums = corpus.checksums();
    if (start != null) {
      checksums.put(RunSettings.PARENT, Map.of("model", start.weights().checksum()));
    }
    Languages languages = corpus.languages();
    var settings =
        new RunSettings(
            recipe.plainText()
                ? RunSettings.LM
                : recipe.templates() == null ? RunSettings.TRANSFORMER : RunSettings.ST_NMT,
            languages.source(),
            languages.target(),
            languages.tokenized(),
            checksums,
            recipe,
            device.weightType().label(),
            ranks.count(),
            List.of());
    Optional<RunFolder> existing = SharedRun.existing(folder);
    if (start == null && existing.filter(RunSettings::hasParent).isPresent()) {
      throw new RunException(
          folder
              + " holds a fine-tuned run: give its --finetune-from-model again to resume it, or"
              + " choose another folder");
    }
    if (start != null && existing.filter(run -> !RunSettings.hasParent(run)).isPresent()) {
      throw new RunException(
          folder + " holds a run that was not fine-tuned: fine-tune into another folder");
    }
    Set<String> mayChange = new HashSet<>(MAY_CHANGE);
    DeclaredFlag.in(recipe).stream()
        .filter(declared -> declared.flag().adjustable())
        .forEach(declared -> mayChange.add(declared.component().getName()));
    if (existing.stream().flatMap(run -> run.names().stream()).noneMatch(Stored::isTrained)) {
      mayChange.addAll(List.of("recipe", "trees")); // Nothing that was trained can be lost yet.
    }
    existing
        .filter(RunSettings::isNeural)
        .filter(run -> Objects.equals(RunSettings.of(run).recipe().attention(), recipe.attention()))
        .ifPresent(_ -> mayChange.add("recipe.attention")); // As migrated, it is the same.
    // Faults in the text are found before a folder records it, and before hours of training.
    (existing.isEmpty() ? corpus.splits() : corpus.heldOut())
        .forEach(CorpusSplit::requireSentences);
    return RunFolder.openForTraining(folder, settings, mayChange, settings::resuming);
  }

  /** The model to fine-tune, if there is one. */
  private @Nullable Checkpoint start() {
    boolean adapted = recipe.schedule().trainedParts().lora().rank() > 0;
    if (device.weightType().isInteger() && !adapted) {
      throw new InputException(
          "weights in --precision "
              + device.weightType().label()
              + " cannot be trained: add --lora-rank");
    }
    if (adapted && (parent == null || recipe.bidirectionalUpdates() > 0)) {
      throw new InputException(
          "--lora-rank needs --finetune-from-model, and does not go with --bidirectional-updates");
    }
    if (parent == null) {
      return null;
    }
    var folder = new ModelFolder(parent);
    Checkpoint start = folder.openFor(corpus.languages(), recipe.model());
    start = recipe.prompt().isEmpty() ? start : start.withPrompt(recipe.prompt());
    if (!start.weights().areFinished()) {
      throw new RunException(
          parent
              + " has no finished model yet; to fine-tune its best checkpoint, export that first");
    }
    boolean translates = !start.spec().settings().decoderOnly();
    if (recipe.plainText() ? !start.spec().shape().isLanguageModel() : !translates) {
      throw new InputException(
          parent
              + (translates
                  ? " has an encoder, so --system lm cannot train it"
                  : " has learnt plain text, so only --system lm can train it"));
    }
    ModelSettings kept = start.spec().settings().withDropout(recipe.model().dropout());
    // A run of format 1 stores no config of its published parent, but has the same stacks.
    boolean described = kept.config().isPresent() == recipe.model().config().isPresent();
    if (described
        ? !kept.equals(recipe.model())
        : !kept.shape().decoder().equals(recipe.model().shape().decoder())) {
      throw new InputException(
          "fine-tuning keeps the model's sizes, and may change only its dropout");
    }
    boolean templateEncoder = recipe.templates() != null && !matchesGoInPrompt(start);
    if (kept.shape().isLanguageModel() && (templateEncoder || recipe.bidirectionalUpdates() > 0)) {
      throw new InputException(
          "a language model has no encoder, so it takes no --bidirectional-updates, and no"
              + " --template-source but memory");
    }
    if (adapted && templateEncoder) {
      throw new InputException(
          "--lora-rank trains no template encoder, so st-nmt needs a model with a prompt, and"
              + " --template-source memory");
    }
    Recipe earlier = folder.recipe(corpus.languages());
    if (recipe.merges() != earlier.merges() || recipe.vocabulary() != earlier.vocabulary()) {
      throw new InputException(
          "fine-tuning keeps the vocabulary, so leave out --merges and --vocabulary");
    }
    boolean tokenized = start.codec().tokenized();
    if (tokenized != corpus.languages().tokenized()) {
      throw new InputException(
          "the run to fine-tune was trained " + (tokenized ? "with" : "without") + " --tokenized");
    }
    return matchesGoInPrompt(start) ? start.withExamplesInPrompt() : start;
  }

  private boolean matchesGoInPrompt(Checkpoint start) {
    return Retrieval.goInPrompt(recipe.templateSources(), start.codec().vocabulary());
  }
}
