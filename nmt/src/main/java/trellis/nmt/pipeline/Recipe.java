package trellis.nmt.pipeline;

import java.util.List;
import org.jspecify.annotations.Nullable;
import trellis.nmt.checkpoint.AttentionChoice;
import trellis.nmt.checkpoint.ModelSettings;
import trellis.nmt.checkpoint.TemplateSource;
import trellis.nmt.encoding.VocabularyKind;
import trellis.nmt.search.SearchSettings;
import trellis.nmt.training.Schedule;
import trellis.runs.Added;
import trellis.text.InputException;
import trellis.text.settings.Flag;
import trellis.text.settings.Ranges;

/**
 * Every setting of a neural run.
 *
 * @param merges of the joint BPE
 * @param maxLength a training pair with more pieces on either side is left out
 * @param templates null for the plain Transformer
 * @param bidirectionalUpdates how long to train in both directions first
 * @param attention null for standard attention
 * @param plainText whether it trains a language model on text, and not a translator on pairs
 * @param prompt the text of the prompt file to train under; empty for the parent's own
 */
public record Recipe(
    @Flag(name = "--merges", help = "Joint BPE merges.", min = 0, max = 250_000) int merges,
    @Flag(
            name = "--max-length",
            help = "Leave out pairs with more pieces on a side. For lm, the tokens of a window.",
            min = 1,
            max = ModelSettings.LONGEST_CONTEXT)
        int maxLength,
    ModelSettings model,
    Schedule schedule,
    @Nullable TemplateSettings templates,
    @Flag(
            name = "--bidirectional-updates",
            help = "First train this long in both directions.",
            min = 0)
        int bidirectionalUpdates,
    SearchSettings search,
    @Flag(name = "--seed", help = "Of every random choice.") long seed,
    @Nullable AttentionChoice attention,
    @Flag(name = "--vocabulary", help = "With sentencepiece, 'export --format hf' is exact.")
        @Added(before = "BPE")
        VocabularyKind vocabulary,
    @Added(before = "false") boolean plainText,
    @Added(before = "") String prompt) {
  private static final int LONGEST_SENTENCE = 1000;

  public Recipe {
    Ranges.check(
        Recipe.class,
        merges,
        maxLength,
        model,
        schedule,
        templates,
        bidirectionalUpdates,
        search,
        seed,
        attention,
        vocabulary,
        plainText,
        prompt);
    if (!plainText && maxLength > LONGEST_SENTENCE) {
      throw new InputException("--max-length must be from 1 to " + LONGEST_SENTENCE);
    }
  }

  /** A recipe with standard attention and Trellis's own BPE. */
  public Recipe(
      int merges,
      int maxLength,
      ModelSettings model,
      Schedule schedule,
      @Nullable TemplateSettings templates,
      int bidirectionalUpdates,
      SearchSettings search,
      long seed) {
    this(
        merges,
        maxLength,
        model,
        schedule,
        templates,
        bidirectionalUpdates,
        search,
        seed,
        null,
        VocabularyKind.BPE,
        false,
        "");
  }

  /** With these in place of the parts that no flag sets. */
  public Recipe with(
      @Nullable TemplateSettings templates, @Nullable AttentionChoice attention, String prompt) {
    return new Recipe(
        merges,
        maxLength,
        model,
        schedule,
        templates,
        bidirectionalUpdates,
        search,
        seed,
        attention,
        vocabulary,
        plainText,
        prompt);
  }

  /** For another model, which is searched in its own way. */
  public Recipe with(ModelSettings model, SearchSettings search) {
    return new Recipe(
        merges,
        maxLength,
        model,
        schedule,
        templates,
        bidirectionalUpdates,
        search,
        seed,
        attention,
        vocabulary,
        plainText,
        prompt);
  }

  /** The same for a language model that learns plain text. */
  public Recipe forText() {
    ModelSettings decoder = model.config().isPresent() ? model : model.withoutEncoder();
    return new Recipe(
        merges,
        maxLength,
        decoder,
        schedule,
        null,
        0,
        search,
        seed,
        attention,
        vocabulary,
        true,
        "");
  }

  List<TemplateSource> templateSources() {
    return templates == null ? List.of() : templates.sources();
  }

  /** The settings of its templates, if they are predicted, in whole or in part. */
  @Nullable TemplateSettings predictedTemplates() {
    return templates != null && templates.predicts() ? templates : null;
  }

  /** The most pieces of a sentence that is trained on. A batch must hold its end token too. */
  int lengthLimit() {
    return Math.min(maxLength, schedule.maxTokens() - 1);
  }
}
