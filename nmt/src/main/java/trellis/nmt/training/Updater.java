package trellis.nmt.training;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntToLongFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import trellis.engine.AdamW;
import trellis.engine.GradientBuckets;
import trellis.engine.Tape;
import trellis.engine.Tensor;
import trellis.engine.Workspace;
import trellis.engine.layers.CrossEntropy;
import trellis.engine.ranks.Ranks;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.Elementwise;
import trellis.kernels.Loss;
import trellis.kernels.Matrix;
import trellis.nmt.data.Batch;
import trellis.nmt.data.Batcher;
import trellis.nmt.data.Capacity;
import trellis.nmt.data.Example;
import trellis.nmt.data.Examples;
import trellis.nmt.model.Transformer;

/**
 * Takes a model's updates. Each kind of pass is captured once, so that an update is one replay for
 * each batch and one for the optimiser, with no allocation and no wait.
 */
public final class Updater implements AutoCloseable {
  /** Mean losses for each target token, in nats, over {@code tokens} of them. */
  public record Losses(double smoothed, double negativeLogLikelihood, long tokens) {
    static final Losses NONE = new Losses(0, 0, 0);

    Losses plus(Losses other) {
      double share = other.tokens / (double) Math.max(1, tokens + other.tokens);
      return new Losses(
          smoothed + share * (other.smoothed - smoothed),
          negativeLogLikelihood + share * (other.negativeLogLikelihood - negativeLogLikelihood),
          tokens + other.tokens);
    }

    Losses overAll(Ranks ranks) {
      double[] sums = ranks.sum(smoothed * tokens, negativeLogLikelihood * tokens, (double) tokens);
      double all = Math.max(1, sums[2]);
      return new Losses(sums[0] / all, sums[1] / all, (long) sums[2]);
    }
  }

  /** The first ones warm the caches, the clocks and the JIT. */
  private static final int PROFILED_UPDATES = 4;

  /** Large enough to hide the network's latency, and small enough to leave early. */
  private static final long BUCKET_BYTES = 16 << 20;

  private enum Kind {
    FIRST_BATCH,
    LATER_BATCH,
    STEP,
    VALIDATION
  }

  /** A {@code summed} pass adds the other ranks' gradients to its own. */
  private record Pass(Kind kind, Objective objective, boolean summed) {
    Pass(Kind kind, Objective objective) {
      this(kind, objective, false);
    }
  }

  private final Transformer model;
  private final Device device;
  private final Schedule schedule;
  private final Capacity capacity;
  private final int copies;
  private final AdamW optimizer;
  private final Workspace workspace;
  private final Batch batch;
  private final Matrix totals;
  private final Map<Pass, Device.Replay> replays = new HashMap<>();
  private Ranks ranks = Ranks.ALONE;
  private boolean overlaps = true;
  private long bucketBytes;
  private long rowsInTotals;

  public Updater(Transformer model, AdamW optimizer, Schedule schedule, Capacity capacity) {
    this(model, optimizer, schedule, capacity, new Workspace(model.device()));
  }

  Updater(
      Transformer model,
      AdamW optimizer,
      Schedule schedule,
      Capacity capacity,
      Workspace workspace) {
    this.model = model;
    this.device = model.device();
    this.optimizer = optimizer;
    this.schedule = schedule;
    this.capacity = capacity;
    copies = schedule.consistency() > 0 ? 2 : 1;
    this.workspace = workspace;
    batch = new Batch(model, capacity, copies == 2);
    totals = device.allocate(DataType.F32, 1, 2);
    device.run(new Elementwise.Zero(totals));
  }

  /** An optimiser with a schedule's settings. */
  public static AdamW optimizerFor(Transformer model, Schedule schedule) {
    return new AdamW(model.parameters(), schedule.optimizer());
  }

  /** Makes each update one of all the ranks' batches. Call it before the first. */
  public void shareWith(Ranks others) {
    shareWith(others, BUCKET_BYTES);
  }

  void shareWith(Ranks others, long bytesOfBucket) {
    ranks = others;
    bucketBytes = bytesOfBucket;
  }

  /**
   * Takes all the memory that updates will need, and changes no weight.
   *
   * @throws trellis.kernels.DeviceException.OutOfMemory if a batch does not fit
   */
  public void reserveMemory() {
    Runnable largest = replay(Kind.FIRST_BATCH, Objective.fullest(model));
    if (!device.plansEachShape()) { // The CPU allocates as it runs.
      batch.load(List.of(), 0);
      model.parameters().dryRun(largest);
    }
  }

  /**
   * Checks that this device computes the same gradients with its operations overlapped as with one
   * at a time, and if not, overlaps none from now on. It changes no weight. Call it before the
   * first update.
   *
   * @return whether they were the same
   */
  boolean checkOverlap(Examples examples) {
    if (device.lanes().count() == 1) {
      return true;
    }
    Pass pass = new Pass(Kind.FIRST_BATCH, Objective.fullest(model));
    batch.load(Batcher.inOrder(examples, capacity).next(), 0);
    try (Device.Replay inOrder = device.captureInOrder(() -> run(pass, null))) {
      overlaps = new GradientCheck(model.parameters()).agree(inOrder, replay(pass));
    }
    if (!overlaps) {
      replays.values().forEach(Device.Replay::close);
      replays.clear();
    }
    device.run(new Elementwise.Zero(totals));
    return overlaps;
  }

  /**
   * Takes one update, without waiting for it.
   *
   * @param batches is asked for as many as the schedule accumulates
   * @param dropoutSeeds gives each batch its seed, by its place among all the ranks' batches
   */
  public void update(
      Supplier<List<Example>> batches,
      Objective objective,
      float rate,
      IntToLongFunction dropoutSeeds) {
    long rows = 0;
    for (int i = 0; i < schedule.updateFreq(); i++) {
      rows +=
          batch.load(batches.get(), dropoutSeeds.applyAsLong(i * ranks.count() + ranks.index()));
      boolean summed = ranks.count() > 1 && i == schedule.updateFreq() - 1;
      replay(new Pass(i == 0 ? Kind.FIRST_BATCH : Kind.LATER_BATCH, objective, summed)).run();
    }
    rowsInTotals += rows;
    optimizer.prepare(rate, 1f / (float) ranks.sum((double) rows)[0]);
    replay(Kind.STEP, objective).run();
  }

  /** Takes a few updates of one batch each, and times every operation of the last. */
  public UpdateProfile profile(Supplier<List<Example>> batches, Objective objective, float rate) {
    List<Device.Timing> timings = List.of();
    for (int i = 0; i < PROFILED_UPDATES; i++) {
      int rows = batch.load(batches.get(), i);
      rowsInTotals += rows;
      optimizer.prepare(rate, 1f / rows);
      timings =
          device.profile(
              () -> {
                run(new Pass(Kind.FIRST_BATCH, objective), null);
                run(new Pass(Kind.STEP, objective), null);
              });
    }
    return new UpdateProfile(device.name(), timings, device.memory().peak());
  }

  Capacity capacity() {
    return capacity;
  }

  /** Waits for the device, and returns the losses since the last call. */
  public Losses takeLosses() {
    float[] sums = device.readFloats(totals);
    device.run(new Elementwise.Zero(totals));
    double rows = Math.max(1, rowsInTotals);
    Losses losses = new Losses(sums[0] / rows, sums[1] / rows, rowsInTotals / copies);
    rowsInTotals = 0;
    return losses;
  }

  /** The losses on a set, with no dropout. Any training losses must have been taken. */
  public Losses validate(Examples examples, Objective objective) {
    Batcher batcher = Batcher.inOrder(examples, capacity);
    for (List<Example> next = batcher.next(); !next.isEmpty(); next = batcher.next()) {
      rowsInTotals += batch.load(next, 0);
      replay(Kind.VALIDATION, objective).run();
    }
    return takeLosses();
  }

  private Runnable replay(Kind kind, Objective objective) {
    return replay(new Pass(kind, objective));
  }

  private Runnable replay(Pass pass) {
    return replays.computeIfAbsent(pass, this::capture);
  }

  private Device.Replay capture(Pass pass) {
    GradientBuckets buckets =
        pass.summed()
            ? new GradientBuckets(
                device.lanes(), pass.objective().groups(model), ranks::sum, bucketBytes)
            : null;
    Runnable work = () -> run(pass, buckets);
    return overlaps ? device.capture(work) : device.captureInOrder(work);
  }

  private void run(Pass pass, @Nullable GradientBuckets buckets) {
    if (pass.kind() == Kind.STEP) {
      optimizer.step(pass.objective().groups(model));
      return;
    }
    try (Tape tape =
        pass.kind() == Kind.VALIDATION
            ? Tape.inference(workspace)
            : Tape.training(workspace, batch.dropoutKey(), pass.kind() == Kind.LATER_BATCH)) {
      if (buckets != null) {
        buckets.follow(tape);
      }

      // Scoped, so that the backward pass can reuse the encoders' memories.
      Tensor states = tape.scoped(() -> pass.objective().states(model, tape, batch), List::of);
      var consistency =
          copies == 2 ? new CrossEntropy.Consistency(batch.twins(), schedule.consistency()) : null;
      device.run(
          new Loss.Total(
              model.loss(schedule.labelSmoothing()).apply(states, batch.expected(), consistency),
              totals));
      if (tape.isTraining()) {
        tape.backward();
      }
      if (buckets != null) {
        buckets.finish();
      }
    }
  }

  @Override
  public void close() {
    replays.values().forEach(Device.Replay::close);
    workspace.close();
    batch.close();
    totals.buffer().close();
  }
}
