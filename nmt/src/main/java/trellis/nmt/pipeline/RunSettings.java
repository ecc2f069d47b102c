package trellis.nmt.pipeline;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import trellis.nmt.checkpoint.Checkpoint;
import trellis.nmt.checkpoint.CorpusFacts;
import trellis.nmt.checkpoint.LanguageChoice;
import trellis.nmt.checkpoint.MergedWeights;
import trellis.nmt.checkpoint.ModelSpec;
import trellis.nmt.checkpoint.OutputRules;
import trellis.nmt.checkpoint.Retrieval;
import trellis.nmt.checkpoint.Stored;
import trellis.nmt.checkpoint.StoredWeights;
import trellis.nmt.checkpoint.TextCodec;
import trellis.nmt.training.Checkpoints;
import trellis.pipeline.corpus.Languages;
import trellis.pipeline.stages.SharedRun;
import trellis.runs.Added;
import trellis.runs.RunException;
import trellis.runs.RunFolder;
import trellis.text.InputException;
import trellis.text.subword.Vocabulary;

/**
 * What a neural run's folder records of it.
 *
 * @param system {@code transformer}, {@code st-nmt} or {@code lm}
 * @param checksums of its data, and of the model that it started from
 * @param precision that it trains in; empty if that was not recorded
 * @param ranks how many processes add their batches to an update
 * @param earlier the other settings that it has trained with, oldest first
 */
public record RunSettings(
    String system,
    String sourceLang,
    String targetLang,
    boolean tokenized,
    Map<String, Map<String, String>> checksums,
    Recipe recipe,
    @Added(before = "") String precision,
    @Added(before = "1") int ranks,
    @Added(before = "[]") List<Stint> earlier) {
  public static final String TRANSFORMER = "transformer";
  public static final String ST_NMT = "st-nmt";
  public static final String LM = "lm";
  static final String PARENT = "parent";

  /**
   * A stretch of training, and those settings of it that shape an update and yet may change.
   *
   * @param until how many updates each model had by its end
   */
  public record Stint(
      Map<String, Integer> until, int maxTokens, int updateFreq, String precision, int ranks) {}

  /** The settings of a neural run or exported model. */
  public static RunSettings of(RunFolder run) {
    if (!isNeural(run)) {
      throw new RunException(run.path() + " is not a neural run");
    }
    return run.settings(RunSettings.class, RunMigration::apply);
  }

  static boolean isNeural(RunFolder run) {
    return Set.of(TRANSFORMER, ST_NMT, LM).contains(run.settings().path("system").asText());
  }

  /** The recipe of the run of this system that a folder holds, if it holds one. */
  public static @Nullable Recipe recipeIn(Path folder, String system) {
    return SharedRun.existing(folder)
        .filter(run -> run.settings().path("system").asText().equals(system))
        .map(run -> of(run).recipe())
        .orElse(null);
  }

  /** Whether a run of any system started from another model. */
  static boolean hasParent(RunFolder run) {
    return run.settings().path("checksums").has(PARENT);
  }

  /** The model in a run or an exported folder. An unfinished run gives its best checkpoint. */
  public static Checkpoint checkpointOf(RunFolder run) {
    return checkpointOf(run, LanguageChoice.NONE);
  }

  static Checkpoint checkpointOf(RunFolder run, LanguageChoice asked) {
    RunSettings settings = of(run);
    Recipe recipe = settings.recipe;
    var weights = new StoredWeights(run, "model");
    weights.requireName();
    CorpusFacts facts = run.readJson(Stored.CORPUS_FACTS, CorpusFacts.class);
    Vocabulary vocabulary = run.read(Stored.VOCABULARY, Vocabulary::read);
    return new Checkpoint(
        run.path(),
        new ModelSpec(
            recipe.model(),
            recipe.attention(),
            facts.longestSource(),
            facts.lengthRatio(),
            recipe.lengthLimit(),
            OutputRules.OWN),
        TextCodec.of(
            vocabulary,
            new Languages(settings.sourceLang, settings.targetLang, settings.tokenized),
            asked),
        recipe.schedule().lora().rank() == 0
            ? weights
            : new MergedWeights(
                new StoredWeights(run, Stored.BASE), weights, recipe.schedule().lora()),
        recipe.predictedTemplates() == null ? null : new StoredWeights(run, "predictor"),
        recipe.search(),
        recipe.templates() != null && recipe.templates().retrieves()
            ? new Retrieval(
                run,
                recipe.templateSources(),
                Retrieval.goInPrompt(recipe.templateSources(), vocabulary))
            : null);
  }

  /**
   * These settings, as they go on from a run's: what it has trained with so far stays on record.
   */
  RunSettings resuming(RunFolder run) {
    Map<String, Integer> updates = Checkpoints.updatesOf(run);
    if (updates.isEmpty()) {
      return this;
    }
    RunSettings old = of(run);
    int most = mostUpdates(updates);
    if (most > recipe.schedule().maxUpdate()) {
      throw new InputException(
          "--max-update must be at least %d, the updates that %s has trained already; for fewer, choose another folder"
              .formatted(most, run.path()));
    }
    boolean finished =
        run.has(Stored.MODEL) && updates.getOrDefault("model", 0) == recipe.schedule().maxUpdate();
    RunSettings now = finished ? old : this;
    List<Stint> stints = new ArrayList<>(old.earlier);
    if (stints.isEmpty() || !stints.getLast().until().equals(updates)) {
      stints.add(old.stint(updates, old));
    }
    stints.remove(stint(updates, now));
    return new RunSettings(
        system,
        sourceLang,
        targetLang,
        tokenized,
        checksums,
        recipe,
        now.precision,
        now.ranks,
        stints);
  }

  /** Without the checksums of its data, for an export. */
  public RunSettings withoutData() {
    var lineage = new TreeMap<>(checksums);
    lineage.keySet().retainAll(Set.of(PARENT));
    return new RunSettings(
        system, sourceLang, targetLang, tokenized, lineage, recipe, precision, ranks, earlier);
  }

  /** Training in both directions has a limit of its own. */
  private static int mostUpdates(Map<String, Integer> updates) {
    return updates.entrySet().stream()
        .filter(phase -> !phase.getKey().equals(ModelStages.PRETRAINED))
        .mapToInt(Map.Entry::getValue)
        .max()
        .orElse(0);
  }

  private Stint stint(Map<String, Integer> until, RunSettings hardware) {
    return new Stint(
        until,
        recipe.schedule().maxTokens(),
        recipe.schedule().updateFreq(),
        hardware.precision,
        hardware.ranks);
  }

  /** Whether another run's models are this one's too, wherever their stages' keys are equal. */
  boolean mayBorrowModelsOf(Path folder) {
    try {
      RunFolder run = RunFolder.openReadOnly(folder);
      RunSettings other = of(run);
      return earlier.isEmpty()
          && other.earlier.isEmpty()
          && other.precision.equals(precision)
          && other.ranks == ranks
          && mostUpdates(Checkpoints.updatesOf(run)) <= recipe.schedule().maxUpdate();
    } catch (RunException statisticalOrDamaged) {
      return false;
    }
  }
}
