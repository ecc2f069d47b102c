package trellis.nmt.training;

import trellis.kernels.Optimizer;
import trellis.nmt.model.TrainedParts;
import trellis.runs.Added;
import trellis.text.settings.Flag;
import trellis.text.settings.Ranges;

/** How a model is trained. */
public record Schedule(
    @Flag(
            name = "--max-update",
            help = "Updates of each model that the run trains.",
            min = 1,
            adjustable = true)
        int maxUpdate,
    @Flag(
            name = "--max-tokens",
            help = "Bounds each side of a batch.",
            min = 2,
            max = 1 << 18,
            adjustable = true)
        int maxTokens,
    @Flag(name = "--update-freq", help = "Batches in one update.", min = 1, adjustable = true)
        int updateFreq,
    @Flag(name = "--lr", help = "Peak learning rate.", above = 0, below = Double.POSITIVE_INFINITY)
        float lr,
    @Flag(name = "--warmup-updates", help = "Updates until the peak.", min = 1) int warmupUpdates,
    @Flag(
            name = "--label-smoothing",
            label = "P",
            help = "Share of each target that is spread over all pieces.",
            min = 0,
            below = 1)
        float labelSmoothing,
    @Flag(name = "--weight-decay", help = "AdamW's decay.", min = 0) float weightDecay,
    @Flag(name = "--clip-norm", help = "The gradient's greatest norm; 0 for no clipping.", min = 0)
        float clipNorm,
    @Flag(
            name = "--consistency",
            help = "Weight of the R-Drop loss between two dropout passes.",
            min = 0)
        float consistency,
    @Flag(
            name = "--validate-interval-updates",
            help = "0 for a fortieth of --max-update, at most 1,000.",
            min = 0,
            adjustable = true)
        int validateInterval,
    @Flag(
            name = "--patience",
            help = "Stop after N validations with no better loss; 0 never does.",
            min = 0,
            adjustable = true)
        int patience,
    @Flag(
            name = "--average-checkpoints",
            help =
                "Try the mean of the last N checkpoints as the model; 1 keeps the best one alone.",
            min = 1,
            max = TrainingState.AVERAGED,
            adjustable = true)
        @Added(before = "10")
        int averaged,
    @Flag(
            name = "--lr-scheduler",
            help =
                "How the rate falls after the warm-up. Cosine and linear reach 0 after"
                    + " --max-update.")
        @Added(before = "INVERSE_SQRT")
        Decline decline,
    @Added(before = "{}") TrainedParts.Lora lora,
    @Added(before = "{}") TrainedParts.Scales scales) {
  /** How the rate falls. */
  public enum Decline {
    INVERSE_SQRT,
    COSINE,
    LINEAR
  }

  public Schedule {
    Ranges.check(
        Schedule.class,
        maxUpdate,
        maxTokens,
        updateFreq,
        lr,
        warmupUpdates,
        labelSmoothing,
        weightDecay,
        clipNorm,
        consistency,
        validateInterval,
        patience,
        averaged,
        decline,
        lora,
        scales);
  }

  /** With the default averaging. */
  public Schedule(
      int maxUpdate,
      int maxTokens,
      int updateFreq,
      float lr,
      int warmupUpdates,
      float labelSmoothing,
      float weightDecay,
      float clipNorm,
      float consistency,
      int validateInterval,
      int patience) {
    this(
        maxUpdate,
        maxTokens,
        updateFreq,
        lr,
        warmupUpdates,
        labelSmoothing,
        weightDecay,
        clipNorm,
        consistency,
        validateInterval,
        patience,
        TrainingState.AVERAGED,
        Decline.INVERSE_SQRT,
        TrainedParts.Lora.NONE,
        TrainedParts.Scales.EVEN);
  }

  /** Rises linearly, and then falls. Updates count from 1. */
  public float rate(int update) {
    double done = Math.min(1, (update - warmupUpdates) / (maxUpdate + 1.0 - warmupUpdates));
    double share =
        update <= warmupUpdates
            ? (double) update / warmupUpdates
            : switch (decline) {
              case INVERSE_SQRT -> Math.sqrt((double) warmupUpdates / update);
              case COSINE -> (1 + StrictMath.cos(Math.PI * done)) / 2;
              case LINEAR -> 1 - done;
            };
    return (float) (lr * share);
  }

  public TrainedParts trainedParts() {
    return new TrainedParts(lora, scales);
  }

  /** Whether the model is validated, and a checkpoint kept, after this update. */
  boolean validatesAt(int update) {
    return update % interval() == 0 || update == maxUpdate;
  }

  private int interval() {
    return validateInterval > 0 ? validateInterval : Math.clamp(maxUpdate / 40, 1, 1000);
  }

  /** Unless the interval was given, validates at least every so many updates. */
  public Schedule validatingEvery(int updates) {
    return validateInterval > 0 ? this : with(maxUpdate, Math.min(updates, interval()));
  }

  Optimizer.Settings optimizer() {
    return new Optimizer.Settings(0.9f, 0.98f, 1e-8f, weightDecay, clipNorm);
  }

  /** The same schedule for another number of updates. */
  public Schedule lasting(int updates) {
    return with(updates, validateInterval);
  }

  private Schedule with(int updates, int interval) {
    return new Schedule(
        updates,
        maxTokens,
        updateFreq,
        lr,
        warmupUpdates,
        labelSmoothing,
        weightDecay,
        clipNorm,
        consistency,
        interval,
        patience,
        averaged,
        decline,
        lora,
        scales);
  }
}
