package trellis.nmt.systems;

import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import trellis.nmt.pipeline.NmtTraining;
import trellis.nmt.pipeline.RunSettings;
import trellis.pipeline.Resources;
import trellis.pipeline.TranslationSystem;
import trellis.pipeline.corpus.TrainingCorpus;
import trellis.pipeline.export.ExportedModel;
import trellis.pipeline.realtext.GuidedTranslator;
import trellis.pipeline.settings.Flags;
import trellis.pipeline.translate.Sentence;
import trellis.runs.RunFolder;
import trellis.text.InputException;

/** A decoder that learns plain text, and is scored by its perplexity. */
public record LanguageModelSystem() implements TranslationSystem {
  public static final String NAME = RunSettings.LM;

  /** What only translation needs. */
  private static final List<String> IDLE_FLAGS =
      List.of(
          "--beam",
          "--lenpen",
          "--bidirectional-updates",
          "--copy",
          "--encoder-layers",
          "--decoder-layers",
          "--vocabulary",
          "--attention-in");

  @Override
  public String name() {
    return NAME;
  }

  @Override
  public boolean usesDevice() {
    return true;
  }

  @Override
  public Set<Sentence.Part> parts() {
    return NeuralSystem.TRANSFORMER.parts();
  }

  @Override
  public boolean learnsFromTrees() {
    return false;
  }

  @Override
  public List<Record> trainDefaults() {
    return List.of(RecipeChoice.NONE, RecipeChoice.NONE.textRecipe(null, Flags.NONE));
  }

  @Override
  public List<Record> translateDefaults() {
    return NeuralSystem.TRANSFORMER.translateDefaults();
  }

  @Override
  public Plan plan(TrainingCorpus corpus, Path folder, String lastStage, Flags flags) {
    for (String flag : IDLE_FLAGS) {
      if (flags.has(flag)) {
        throw new InputException(flag + " does nothing for --system lm");
      }
    }
    RecipeChoice choice = flags.applyTo(RecipeChoice.NONE);
    return new NeuralSystem.NeuralPlan(
        corpus,
        folder,
        TranslationSystem.stage(NmtTraining.Stage.class, lastStage),
        choice.textRecipe(RunSettings.recipeIn(folder, NAME), flags),
        choice.parent());
  }

  /** Only a published model has a prompt to translate under. */
  @Override
  public GuidedTranslator open(List<Path> models, int nbest, Flags flags, Resources resources) {
    if (RunSettings.of(RunFolder.openReadOnly(models.getFirst())).recipe().model().decoderOnly()) {
      throw new InputException(
          models.getFirst()
              + " has learnt plain text, and does not translate: use generate or perplexity");
    }
    return NeuralSystem.TRANSFORMER.open(models, nbest, flags, resources);
  }

  @Override
  public ExportedModel export(RunFolder run) {
    return NeuralSystem.TRANSFORMER.export(run);
  }
}
