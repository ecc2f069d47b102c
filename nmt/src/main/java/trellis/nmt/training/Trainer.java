package trellis.nmt.training;

import static java.util.Locale.ROOT;

import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import trellis.engine.AdamW;
import trellis.engine.HostTensor;
import trellis.engine.ranks.Ranks;
import trellis.nmt.Monitor;
import trellis.nmt.checkpoint.Stored;
import trellis.nmt.checkpoint.StoredWeights;
import trellis.nmt.data.Batcher;
import trellis.nmt.data.Seeds;
import trellis.nmt.model.Transformer;
import trellis.nmt.training.Updater.Losses;
import trellis.pipeline.progress.ProgressLog;
import trellis.runs.RunFolder;
import trellis.text.InputException;

/**
 * Trains one model in a run folder: it validates, stops early, saves, and resumes bit for bit.
 * Ranks take the same updates, and so hold the same weights; the writer alone validates and saves
 * them.
 */
public final class Trainer implements AutoCloseable {
  private static final long LOOK_NANOS = Duration.ofMillis(500).toNanos();
  private static final long SAVE_NANOS =
      Duration.ofSeconds(Long.getLong("trellis.saveSeconds", 300)).toNanos();
  private static final int MAX_SKIPPED_IN_A_ROW = 20;

  /**
   * Searching the validation set costs far more than its loss, so it gets this share of the time.
   */
  private static final double EVALUATION_SHARE = 0.03;

  private final Transformer model;
  private final TrainingJob job;
  private final Schedule schedule;
  private final Monitor monitor;
  private final RunFolder run;
  private final Ranks ranks;
  private final AdamW optimizer;
  private final Updater updater;
  private final Checkpoints checkpoints;
  private TrainingState state;
  private Losses sinceValidation = Losses.NONE;
  private long lastLook;
  private long nanosSinceValidation;
  private long nextEvaluation;
  private int skipped;

  /**
   * Takes the memory that training needs.
   *
   * @throws trellis.kernels.DeviceException if a batch does not fit
   */
  public Trainer(Transformer model, TrainingJob job, RunFolder run, Ranks ranks, Monitor monitor) {
    this.model = model;
    this.job = job;
    this.schedule = job.schedule();
    this.monitor = monitor;
    this.run = run;
    this.ranks = ranks;
    checkpoints = new Checkpoints(run, job.phase(), job.train().size());
    state = checkpoints.saved();
    model.device().adoptChoices(state.tuning());
    optimizer = Updater.optimizerFor(model, schedule);
    updater =
        MemoryCheck.updaterThatFits(
            model, optimizer, schedule, List.of(job.train(), job.valid()), monitor::log);
    updater.shareWith(ranks);
  }

  /**
   * Trains to the end, and returns the weights that validate best. Ranks other than the writer get
   * no weights.
   *
   * @throws Monitor.Stopped if the monitor asked for that
   */
  public Map<String, HostTensor> train() {
    start();
    if (!isOver() && !updater.checkOverlap(job.train())) {
      monitor.log(
          model.device().name()
              + " gives other gradients when its streams overlap, so training uses one");
    }
    Batcher batcher =
        Batcher.shuffled(job.train(), updater.capacity(), job.seed(), state.position());
    try (ProgressLog.Task task =
        monitor.begin(
            "Training the " + job.phase(),
            Math.min(state.update(), schedule.maxUpdate()),
            schedule.maxUpdate())) {
      long lastSave = System.nanoTime();
      lastLook = lastSave;
      int first = state.update() + 1;
      while (!isOver()) {
        int update = state.update() + 1;
        updater.update(
            () -> batcher.next(ranks),
            job.objective(model, update),
            schedule.rate(update),
            batch -> Seeds.DROPOUT.at(job.seed(), update, batch).nextLong());
        state = state.after(update, batcher.position());
        boolean stopping = ranks.any(monitor.shouldStop());
        boolean saving = stopping || ranks.any(System.nanoTime() - lastSave >= SAVE_NANOS);
        if (update == first
            || saving
            || schedule.validatesAt(update)
            || ranks.any(System.nanoTime() - lastLook >= LOOK_NANOS)) {
          look(task, update == first);
        }
        if (schedule.validatesAt(update)) {
          validate();
        }
        if (saving || isOver()) {
          save();
          lastSave = System.nanoTime();
        }
        if (stopping) {
          throw new Monitor.Stopped(update);
        }
      }
    }
    if (skipped >= state.update()) {
      throw diverged("no gradient was finite, so every update was skipped");
    }
    if (!state.recent().contains(state.update())) {
      // It was stopped between two validations, and its limit lowered to there.
      validate();
      save();
    }
    return ranks.isWriter() ? chooseFinalWeights() : Map.of();
  }

  /** Takes a few updates that are not saved, and times the operations of the last. */
  public UpdateProfile profile() {
    start();
    Batcher batcher =
        Batcher.shuffled(job.train(), updater.capacity(), job.seed(), state.position());
    return updater.profile(batcher::next, Objective.fullest(model), schedule.rate(1));
  }

  private void start() {
    if (ranks.isWriter()) {
      run.truncateMetrics(job.phase(), state.update());
      if (run.has(Stored.weights(job.phase())) && !run.has(Stored.finishedAt(job.phase()))) {
        run.writeJson(Stored.finishedAt(job.phase()), state.update()); // A released run lacks it.
      }
    }
    if (state.update() == 0) {
      job.initializer().accept(model);
      return;
    }
    monitor.log("Resuming the " + job.phase() + " after update " + state.update());
    if (!checkpoints.hasOptimizerState()) {
      Map<String, HostTensor> weights = new StoredWeights(run, job.phase()).tensors();
      model.parameters().load(weights);
      if (ranks.isWriter()) {
        checkpoints.keep(state, weights);
      }
      return;
    }
    Map<String, HostTensor> tensors = checkpoints.savedTensors();
    model.parameters().load(tensors);
    optimizer.restore(new AdamW.State(tensors, state.counters()));
    skipped = optimizer.health().skipped();
  }

  private boolean isOver() {
    return state.update() >= schedule.maxUpdate()
        || (schedule.patience() > 0 && state.sinceBest() >= schedule.patience());
  }

  /** Waits for the device, to see how it is doing. */
  private void look(ProgressLog.Task task, boolean first) {
    Losses losses = updater.takeLosses().overAll(ranks);
    long nanos = System.nanoTime() - lastLook;
    lastLook += nanos;
    nanosSinceValidation += nanos;
    sinceValidation = sinceValidation.plus(losses);
    task.status(
        String.format(
            ROOT, "loss %.3f, %,.0f tokens/s", losses.smoothed(), losses.tokens() * 1e9 / nanos));
    task.advanceTo(state.update());
    if (first) {
      monitor.log(
          String.format(
              ROOT,
              "First update of the %s: loss %.3f on %,d tokens; %,d parameters",
              job.phase(),
              losses.smoothed(),
              losses.tokens(),
              model.parameters().count()));
    }
    AdamW.Health health = optimizer.health();
    if (health.skippedInARow() >= MAX_SKIPPED_IN_A_ROW) {
      throw diverged("the last " + health.skippedInARow() + " gradients were not finite");
    }
    if (health.skipped() > skipped) {
      skipped = health.skipped();
      monitor.log("Updates skipped because their gradient was not finite: " + skipped);
    }
  }

  private InputException diverged(String sign) {
    return new InputException(
        "training diverged by update %d: %s. Try a lower --lr, more --warmup-updates, or --pre-norm"
            .formatted(state.update(), sign));
  }

  private void validate() {
    Losses valid = (ranks.isWriter() ? validationLosses() : Losses.NONE).overAll(ranks);
    if (!Double.isFinite(valid.smoothed())) {
      throw diverged("the validation loss is not finite");
    }
    state = state.validated(valid.smoothed());
    if (ranks.isWriter()) {
      record(valid);
    }
    sinceValidation = Losses.NONE;
    nanosSinceValidation = 0;
    lastLook = System.nanoTime();
  }

  private void record(Losses valid) {
    checkpoints.keep(state, model.parameters().snapshot());
    Map<String, Object> metrics = new LinkedHashMap<>();
    if (sinceValidation.tokens() > 0) {
      metrics.put("loss", sinceValidation.smoothed());
    }
    metrics.put("valid_loss", valid.smoothed());
    metrics.put("valid_perplexity", Math.exp(valid.negativeLogLikelihood()));
    metrics.put("epoch", (double) state.position() / job.train().size());
    metrics.put("lr", schedule.rate(state.update()));
    metrics.put("tokens", sinceValidation.tokens());
    metrics.put("tokens_per_s", Math.round(sinceValidation.tokens() * 1e9 / nanosSinceValidation));
    metrics.put("skipped", skipped);
    evaluateIfDue().forEach((name, value) -> metrics.put("valid_" + name, value));
    checkpoints.record(state.update(), metrics);
    monitor.log(
        String.format(
            ROOT,
            "Validation of the %s at update %,d: loss %.3f, perplexity %.2f%s",
            job.phase(),
            state.update(),
            valid.smoothed(),
            Math.exp(valid.negativeLogLikelihood()),
            metrics.get("valid_bleu") instanceof Double bleu
                ? String.format(ROOT, ", BLEU %.2f", bleu)
                : ""));
    if (isOver() && state.update() < schedule.maxUpdate()) {
      monitor.log("Stopping early: no better validation loss since update " + state.best());
    }
  }

  // Not during the warm-up, when a model may never end a sentence and so is slow to search.
  private Map<String, Double> evaluateIfDue() {
    long start = System.nanoTime();
    if (state.update() < Math.min(schedule.warmupUpdates(), schedule.maxUpdate() / 4)
        || (nextEvaluation != 0 && start < nextEvaluation)) {
      return Map.of();
    }
    Map<String, Double> figures = job.evaluation().apply(model);
    nextEvaluation = start + (long) ((System.nanoTime() - start) / EVALUATION_SHARE);
    return figures;
  }

  private Losses validationLosses() {
    return updater.validate(job.valid(), Objective.fullest(model));
  }

  private void save() {
    if (!ranks.isWriter()) {
      return;
    }
    AdamW.State adam = optimizer.state();
    Map<String, HostTensor> tensors = model.parameters().snapshot();
    tensors.putAll(adam.moments());
    state = state.withDevice(adam.counters(), model.device().tunedChoices());
    checkpoints.save(state, tensors);
  }

  private Map<String, HostTensor> chooseFinalWeights() {
    var chosen =
        new Candidates(model, job, checkpoints, () -> validationLosses().smoothed()).best(state);
    monitor.log(
        String.format(
            ROOT,
            "The %s is %s, with a validation loss of %.3f",
            job.phase(),
            chosen.name(),
            chosen.loss()));
    return chosen.weights();
  }

  @Override
  public void close() {
    try (checkpoints;
        optimizer) {
      updater.close();
    }
  }
}
