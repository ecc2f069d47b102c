package trellis.nmt.systems;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import trellis.nmt.Monitor;
import trellis.nmt.checkpoint.Checkpoint;
import trellis.nmt.checkpoint.LanguageChoice;
import trellis.nmt.checkpoint.MergedWeights;
import trellis.nmt.checkpoint.Retrieval;
import trellis.nmt.checkpoint.Stored;
import trellis.nmt.checkpoint.StoredWeights;
import trellis.nmt.pipeline.ModelFolder;
import trellis.nmt.pipeline.NmtTraining;
import trellis.nmt.pipeline.Recipe;
import trellis.nmt.pipeline.RunSettings;
import trellis.nmt.pipeline.TranslateSettings;
import trellis.nmt.retrieval.Ranking;
import trellis.nmt.search.SearchSettings;
import trellis.nmt.training.UpdateProfile;
import trellis.nmt.translate.NeuralTranslator;
import trellis.pipeline.Resources;
import trellis.pipeline.TranslationSystem;
import trellis.pipeline.corpus.Languages;
import trellis.pipeline.corpus.TrainingCorpus;
import trellis.pipeline.export.ExportedModel;
import trellis.pipeline.realtext.GuidedTranslator;
import trellis.pipeline.results.RunResults;
import trellis.pipeline.settings.Flags;
import trellis.pipeline.translate.Sentence;
import trellis.runs.RunFolder;

/** The Transformer, without soft templates or with them. */
public record NeuralSystem(boolean templates) implements TranslationSystem {
  public static final NeuralSystem TRANSFORMER = new NeuralSystem(false);
  public static final NeuralSystem ST_NMT = new NeuralSystem(true);

  /** A neural run that is about to be trained. */
  public record NeuralPlan(
      TrainingCorpus corpus,
      Path folder,
      NmtTraining.Stage last,
      Recipe recipe,
      @Nullable Path parent)
      implements Plan {
    @Override
    public Optional<RunResults> train(Resources resources, List<Path> siblings) {
      return training(resources).run(folder, last, siblings);
    }

    /** Trains nothing, but times the operations of one update. */
    public UpdateProfile profile(Resources resources) {
      return training(resources).profile(folder);
    }

    private NmtTraining training(Resources resources) {
      Monitor monitor = Monitor.of(resources.progress(), resources.shouldStop());
      return new NmtTraining(
          corpus,
          recipe,
          parent,
          resources.device().get(),
          resources.threads(),
          monitor,
          resources.ranks());
    }
  }

  @Override
  public String name() {
    return templates ? RunSettings.ST_NMT : RunSettings.TRANSFORMER;
  }

  @Override
  public boolean usesDevice() {
    return true;
  }

  @Override
  public Set<Sentence.Part> parts() {
    return NeuralTranslator.parts(templates);
  }

  @Override
  public boolean learnsFromTrees() {
    return templates;
  }

  @Override
  public List<Record> trainDefaults() {
    return List.of(
        RecipeChoice.NONE,
        RecipeChoice.NONE.recipe(templates, null, new Languages("", "", false), Flags.NONE));
  }

  @Override
  public List<Record> translateDefaults() {
    return List.of(TranslateSettings.DEFAULT, SamplingFlags.DEFAULT, LanguageChoice.NONE);
  }

  @Override
  public NeuralPlan plan(TrainingCorpus corpus, Path folder, String lastStage, Flags flags) {
    RecipeChoice choice = flags.applyTo(RecipeChoice.NONE);
    Recipe resumed = RunSettings.recipeIn(folder, name());
    return new NeuralPlan(
        corpus,
        folder,
        TranslationSystem.stage(NmtTraining.Stage.class, lastStage),
        choice.recipe(templates, resumed, corpus.languages(), flags),
        choice.parent());
  }

  @Override
  public GuidedTranslator open(List<Path> models, int nbest, Flags flags, Resources resources) {
    LanguageChoice languages = flags.applyTo(LanguageChoice.NONE);
    List<Checkpoint> members =
        models.stream().map(path -> new ModelFolder(path).open(languages)).toList();
    SearchSettings search = SamplingFlags.search(members.getFirst().search(), nbest, flags);
    TranslateSettings settings = flags.applyTo(TranslateSettings.DEFAULT).withSearch(search);
    for (Checkpoint member : members) {
      if (!member.weights().areFinished()) {
        resources.progress().log("Training is unfinished; using " + member.weights());
      }
    }
    return settings.open(members, resources);
  }

  @Override
  public ExportedModel export(RunFolder run) {
    return export(run, /* withMemory= */ false);
  }

  @Override
  public Optional<ExportedModel> exportWithMemory(RunFolder run) {
    return Optional.ofNullable(RunSettings.checkpointOf(run).retrieval())
        .filter(Retrieval::holdsMemory)
        .map(_ -> export(run, /* withMemory= */ true));
  }

  private static ExportedModel export(RunFolder run, boolean withMemory) {
    Checkpoint model = RunSettings.checkpointOf(run);
    Retrieval retrieval = model.retrieval();

    return new ExportedModel(
        RunSettings.of(run).withoutData(),
        outputs -> {
          for (String name : List.of(Stored.VOCABULARY, Stored.CORPUS_FACTS)) {
            Files.copy(run.file(name), outputs.file(name));
          }
          if (run.has(Ranking.FILE)) {
            Files.copy(run.file(Ranking.FILE), outputs.file(Ranking.FILE));
          }
          if (retrieval != null) {
            retrieval.copy(withMemory, outputs);
          }
          List<String> phases = new ArrayList<>(List.of("model"));
          if (model.predictor() != null) {
            phases.add("predictor");
          }
          if (model.weights() instanceof MergedWeights) {
            phases.add(Stored.BASE);
          }
          for (String phase : phases) {
            var weights = new StoredWeights(run, phase);
            Path copy = outputs.file(Stored.weights(weights.phase()));
            weights.read(file -> copy(file, copy));
          }
        },
        (model.weights().areFinished() ? "" : "It is the best checkpoint of an unfinished run. ")
            + (retrieval == null ? "It holds no sentence of its corpus, but its" : "Its")
            + " vocabulary shows the frequent words, and a model can repeat what it has learnt by"
            + " heart."
            + (retrieval == null ? "" : retrieval.reveals(withMemory)));
  }

  /** Unchecked, so that the run that is being read does not take the blame for a full disk. */
  private static Path copy(Path from, Path to) {
    try {
      return Files.copy(from, to, StandardCopyOption.REPLACE_EXISTING);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
