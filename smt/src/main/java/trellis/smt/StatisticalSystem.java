package trellis.smt;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import trellis.pipeline.Resources;
import trellis.pipeline.TranslationSystem;
import trellis.pipeline.corpus.InputFile;
import trellis.pipeline.corpus.Languages;
import trellis.pipeline.corpus.TrainingCorpus;
import trellis.pipeline.export.ExportedModel;
import trellis.pipeline.realtext.GuidedTranslator;
import trellis.pipeline.settings.Flags;
import trellis.pipeline.stages.SharedRun;
import trellis.pipeline.translate.Sentence;
import trellis.runs.RunException;
import trellis.runs.RunFolder;
import trellis.smt.search.Feature;
import trellis.smt.storage.Workspace;
import trellis.text.InputException;
import trellis.text.settings.Flag;

/** Tree-to-string templates, or the phrase-based baseline. */
public final class StatisticalSystem implements TranslationSystem {
  public static final StatisticalSystem TAT = new StatisticalSystem(SmtSettings.TAT);
  public static final StatisticalSystem PHRASE = new StatisticalSystem(SmtSettings.PHRASE);

  /** The flags that name further files, or from which settings are derived. */
  private record Choices(
      @Flag(
              name = "--links",
              help = "Your own word links of the training text, which must be --tokenized.")
          @Nullable Path links,
      @Flag(
              name = "--lm-text",
              help = "Target-language text, for one more language model. Repeatable.")
          List<Path> lmTexts,
      @Flag(name = "--lm", help = "One more language model, as ARPA. Repeatable.")
          List<Path> arpaModels,
      @Flag(
              name = "--features",
              label = "NAME",
              help = "Use only these of h1 to h7, default, phrase, rare, parse and distortion.")
          List<String> features,
      @Flag(
              name = "--no-fluency",
              help = "Never edit the output with phrases, even if validation BLEU rises.",
              only = SmtSettings.TAT)
          boolean noFluency) {
    static final Choices NONE = new Choices(null, List.of(), List.of(), List.of(), false);
  }

  private final String name;
  private final Parses parses;

  public StatisticalSystem(String name) {
    this(name, Parses.NONE);
  }

  StatisticalSystem(String name, Parses parses) {
    this.name = name;
    this.parses = parses;
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public boolean usesDevice() {
    return false;
  }

  @Override
  public Set<Sentence.Part> parts() {
    return learnsFromTrees() ? Set.of(Sentence.Part.TREE) : Set.of();
  }

  @Override
  public boolean learnsFromTrees() {
    return name.equals(SmtSettings.TAT);
  }

  @Override
  public List<Record> trainDefaults() {
    return List.of(SmtSettings.of(name, "", "", false), Choices.NONE);
  }

  @Override
  public List<Record> translateDefaults() {
    return List.of(SmtTranslator.Options.BEST);
  }

  @Override
  public Plan plan(TrainingCorpus corpus, Path folder, String lastStage, Flags flags) {
    Choices choices = flags.applyTo(Choices.NONE);
    SmtSettings settings = settings(corpus.languages(), folder, flags, choices);
    SmtPipeline.Stage last = TranslationSystem.stage(SmtPipeline.Stage.class, lastStage);
    var data =
        new SmtData(
            corpus.train(),
            corpus.valid(),
            corpus.test(),
            InputFile.ofNullable(choices.links()),
            choices.lmTexts().stream().map(InputFile::new).toList(),
            choices.arpaModels().stream().map(InputFile::new).toList());
    return (resources, siblings) ->
        SmtPipeline.train(
            settings,
            data,
            parses,
            folder,
            new SmtPipeline.Options(resources.threads(), last, siblings, resources.progress()),
            resources.ranks());
  }

  private SmtSettings settings(Languages languages, Path folder, Flags flags, Choices choices) {
    Optional<SmtSettings> resumed =
        SharedRun.existing(folder)
            .filter(run -> run.settings().path("system").asText().equals(name))
            .map(run -> StoredRun.read(run).smt())
            .filter(stored -> stored.languages().equals(languages));
    SmtSettings base =
        resumed.orElseGet(
            () ->
                SmtSettings.of(
                    name, languages.source(), languages.target(), languages.tokenized()));
    boolean phrases = flags.applyTo(base.training().limits()).phraseLength() > 0;
    SmtSettings.Search old = base.search();
    List<Feature> features = old.features();
    if (!choices.features().isEmpty()) {
      features = choices.features().stream().map(Feature::named).toList();
    } else if (resumed.isEmpty()) {
      features = SmtSettings.defaultFeatures(name, phrases, flags.applyTo(old).forest() > 0);
    }
    boolean fluency = old.fluency() && phrases && !choices.noFluency();
    return flags.applyTo(
        base.with(
            new SmtSettings.Search(
                features, old.beam(), old.forest(), old.forestWords(), fluency)));
  }

  @Override
  public GuidedTranslator open(List<Path> models, int nbest, Flags flags, Resources resources) {
    RunFolder run = RunFolder.openReadOnly(models.getFirst());
    if (models.size() > 1) {
      throw new RunException(run.path() + " is not a neural run, and only those form ensembles");
    }
    var own = new SmtTranslator.Options(0, nbest, false);
    SmtTranslator.Options options = flags.applyTo(own);
    if (flags.has("--beam") && options.beam() == 0) {
      throw new InputException("--beam must be at least 1");
    }
    return new TunedModel(
        run, options, Workspace.temporary(resources.threads(), resources.progress()::log), parses);
  }

  @Override
  public ExportedModel export(RunFolder run) {
    StoredRun stored = StoredRun.readTuned(run);
    SmtSettings.Training training = stored.smt().training();
    return new ExportedModel(
        stored.withoutChecksums(),
        outputs -> {
          for (String file : run.names()) {
            if (file.equals(TunedWeights.FILE) || file.matches("(rules|lm\\d+)/.*")) {
              Files.copy(run.file(file), outputs.file(file));
            }
          }
        },
        ("Its tables are pieces of its training text: every word, the rules and the phrases of up"
             + " to %d words with their counts, and each run of %d target words. Short sentences"
             + " stand in it whole, and longer ones can be pieced together, so share it only as you"
             + " would that text.")
            .formatted(training.limits().phraseLength(), training.lmOrder()));
  }
}
