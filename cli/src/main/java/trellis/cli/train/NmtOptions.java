package trellis.cli.train;

import static java.util.Objects.requireNonNullElse;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import trellis.cli.options.SearchOptions;
import trellis.kernels.cuda.AttentionVariant;
import trellis.nmt.model.ModelShape;
import trellis.nmt.pipeline.AttentionChoice;
import trellis.nmt.pipeline.Preset;
import trellis.nmt.pipeline.Recipe;
import trellis.nmt.pipeline.RunSettings;
import trellis.nmt.pipeline.TemplateSettings;
import trellis.nmt.training.Schedule;
import trellis.parsing.DepthRule;
import trellis.runs.RunFolder;
import trellis.text.InputException;

/** The options of {@code train} that make a neural run's recipe. */
final class NmtOptions {
  @Option(
      names = "--preset",
      paramLabel = "tiny|small|base|big",
      description = "Sizes and schedule, which the other flags change one by one. Default: tiny.")
  @Nullable Preset preset;

  @Option(
      names = "--finetune-from-model",
      paramLabel = "RUN",
      description = "Start from this run's vocabulary and weights.")
  @Nullable Path parent;

  @Option(names = "--merges", paramLabel = "N", description = "Joint BPE merges.")
  @Nullable Integer merges;

  @Option(
      names = "--max-length",
      paramLabel = "N",
      description =
          "Leave out pairs with more pieces on a side. Default: 250, or 100 words for tat"
              + " and phrase.")
  @Nullable Integer maxLength;

  @Option(
      names = "--layers",
      paramLabel = "N",
      description = "Layers of each encoder and of the decoder.")
  @Nullable Integer layers;

  @Option(names = "--embed-dim", paramLabel = "N", description = "The model's width.")
  @Nullable Integer width;

  @Option(names = "--ffn-dim", paramLabel = "N", description = "The feed-forward networks' width.")
  @Nullable Integer feedForward;

  @Option(names = "--heads", paramLabel = "N", description = "Attention heads.")
  @Nullable Integer heads;

  @Option(names = "--dropout", paramLabel = "P", description = "Dropout rate.")
  @Nullable Float dropout;

  @Option(names = "--pre-norm", description = "Normalise before each sublayer, not after it.")
  @Nullable Boolean preNorm;

  @Option(
      names = "--attention",
      paramLabel = "NAME|FILE",
      description = "A variant of attention, as in 'trellis bench attention'. Default: standard.")
  @Nullable String attention;

  @Option(
      names = "--attention-in",
      split = ",",
      paramLabel = "encoder|decoder|cross",
      description = "Default: all for a kernel; encoder,decoder for a change of scores.")
  List<AttentionChoice.Site> attentionSites = new ArrayList<>();

  @Option(
      names = "--max-update",
      paramLabel = "N",
      description = "Updates of each model that the run trains.")
  @Nullable Integer maxUpdate;

  @Option(names = "--max-tokens", paramLabel = "N", description = "Bounds each side of a batch.")
  @Nullable Integer maxTokens;

  @Option(names = "--update-freq", paramLabel = "N", description = "Batches in one update.")
  @Nullable Integer updateFreq;

  @Option(names = "--lr", paramLabel = "X", description = "Peak learning rate.")
  @Nullable Float lr;

  @Option(names = "--warmup-updates", paramLabel = "N", description = "Updates until the peak.")
  @Nullable Integer warmupUpdates;

  @Option(names = "--label-smoothing", paramLabel = "P", description = "Default: 0.1.")
  @Nullable Float labelSmoothing;

  @Option(names = "--weight-decay", paramLabel = "X", description = "Default: 0.0001.")
  @Nullable Float weightDecay;

  @Option(names = "--clip-norm", paramLabel = "X", description = "Default: 0, for no clipping.")
  @Nullable Float clipNorm;

  @Option(
      names = "--consistency",
      paramLabel = "X",
      description = "Weight of the R-Drop loss between two dropout passes. Default: 0.")
  @Nullable Float consistency;

  @Option(
      names = "--bidirectional-updates",
      paramLabel = "N",
      description = "First train this long in both directions. Default: 0.")
  @Nullable Integer bidirectionalUpdates;

  @Option(
      names = "--validate-interval-updates",
      paramLabel = "N",
      description = "Default: a fortieth of --max-update, at most 1,000.")
  @Nullable Integer validateInterval;

  @Option(
      names = "--patience",
      paramLabel = "N",
      description = "Stop after N validations with no better loss; 0 never does. Default: 10.")
  @Nullable Integer patience;

  @Option(names = "--seed", paramLabel = "N", description = "Default: 1.")
  @Nullable Long seed;

  @Option(
      names = "--alpha",
      paramLabel = "P",
      description = "st-nmt: share of updates on the source alone. Default: 0.5.")
  @Nullable Double alpha;

  @Option(
      names = "--depth-ratio",
      paramLabel = "X",
      description = "st-nmt: template depth for each source word (lambda). Default: 0.15.")
  @Nullable Double depthRatio;

  @Option(names = "--min-depth", paramLabel = "N", description = "st-nmt: default 4.")
  @Nullable Integer minDepth;

  @Option(names = "--max-depth", paramLabel = "N", description = "st-nmt: default 10.")
  @Nullable Integer maxDepth;

  @Option(
      names = "--top-k",
      paramLabel = "K",
      description = "st-nmt: train on the K best predicted templates. Default: 1.")
  @Nullable Integer topK;

  @Option(
      names = "--held-out",
      description = "st-nmt: predict each half of the training set with a model of the other.")
  @Nullable Boolean heldOut;

  @Option(
      names = "--reference-share",
      paramLabel = "P",
      description = "st-nmt: share of sentences trained on their reference's template.")
  @Nullable Double referenceShare;

  @Option(
      names = "--noised-share",
      paramLabel = "P",
      description = "st-nmt: share trained on such a template with errors put in.")
  @Nullable Double noisedShare;

  @Mixin SearchOptions search = new SearchOptions();

  @Nullable RunFolder parentRun() {
    return parent == null ? null : RunFolder.openReadOnly(parent);
  }

  /** The preset's recipe, or that of the run to fine-tune, with the given flags in place. */
  Recipe recipe(boolean templates) {
    RunFolder earlier = parentRun();
    Recipe base =
        preset == null && earlier != null
            ? RunSettings.ofFinished(earlier).recipe()
            : requireNonNullElse(preset, Preset.TINY).recipe();
    return new Recipe(
        requireNonNullElse(
            merges, (earlier == null ? base : RunSettings.ofFinished(earlier).recipe()).merges()),
        requireNonNullElse(maxLength, base.maxLength()),
        shape(base.model()),
        schedule(base.schedule()),
        templates
            ? templates(requireNonNullElse(base.templates(), TemplateSettings.DEFAULT))
            : null,
        requireNonNullElse(bidirectionalUpdates, 0),
        search.over(base.search(), 1),
        requireNonNullElse(seed, base.seed()),
        attention(earlier));
  }

  private @Nullable AttentionChoice attention(@Nullable RunFolder earlier) {
    if (attention != null) {
      AttentionVariant variant = AttentionChoice.find(attention);
      return variant.equals(AttentionVariant.STANDARD)
          ? null
          : new AttentionChoice(variant, attentionSites);
    }
    if (!attentionSites.isEmpty()) {
      throw new InputException("--attention-in needs --attention");
    }
    // Code is never taken over from another run, which may be a stranger's.
    AttentionChoice inherited =
        earlier == null ? null : RunSettings.ofFinished(earlier).recipe().attention();
    if (inherited != null && inherited.changesScores()) {
      throw new InputException(
          "the run to fine-tune was trained with --attention "
              + inherited.variant().name()
              + ": give that again, or --attention standard");
    }
    return null;
  }

  private ModelShape shape(ModelShape base) {
    return new ModelShape(
        requireNonNullElse(layers, base.layers()),
        requireNonNullElse(width, base.width()),
        requireNonNullElse(feedForward, base.feedForward()),
        requireNonNullElse(heads, base.heads()),
        requireNonNullElse(dropout, base.dropout()),
        requireNonNullElse(preNorm, base.preNorm()));
  }

  private Schedule schedule(Schedule base) {
    return new Schedule(
        requireNonNullElse(maxUpdate, base.maxUpdate()),
        requireNonNullElse(maxTokens, base.maxTokens()),
        requireNonNullElse(updateFreq, base.updateFreq()),
        requireNonNullElse(lr, base.lr()),
        requireNonNullElse(warmupUpdates, base.warmupUpdates()),
        requireNonNullElse(labelSmoothing, base.labelSmoothing()),
        requireNonNullElse(weightDecay, base.weightDecay()),
        requireNonNullElse(clipNorm, base.clipNorm()),
        requireNonNullElse(consistency, base.consistency()),
        requireNonNullElse(validateInterval, base.validateInterval()),
        requireNonNullElse(patience, base.patience()));
  }

  private TemplateSettings templates(TemplateSettings base) {
    DepthRule rule = base.depth();
    return new TemplateSettings(
        new DepthRule(
            requireNonNullElse(depthRatio, rule.ratio()),
            requireNonNullElse(minDepth, rule.min()),
            requireNonNullElse(maxDepth, rule.max())),
        requireNonNullElse(alpha, base.alpha()),
        requireNonNullElse(topK, base.topK()),
        requireNonNullElse(heldOut, base.heldOut()),
        requireNonNullElse(referenceShare, base.referenceShare()),
        requireNonNullElse(noisedShare, base.noisedShare()));
  }
}
