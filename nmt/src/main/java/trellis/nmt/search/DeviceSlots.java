package trellis.nmt.search;

import static trellis.kernels.DataType.F32;
import static trellis.kernels.DataType.I32;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import trellis.engine.Tape;
import trellis.engine.Workspace;
import trellis.kernels.Beams;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.Elementwise;
import trellis.kernels.JobTable;
import trellis.kernels.Matrix;

/** The device's side of some {@link Slots}: their memory, and their captured step. */
final class DeviceSlots implements AutoCloseable {
  private static final int FIRST_RULES = 4096;

  /**
   * What the host learns when it looks at the slots.
   *
   * @param jobs each slot's, or -1
   * @param steps how many its job has taken
   * @param taken how many jobs have left the line since it was written
   */
  @SuppressWarnings("ArrayRecordComponent")
  record Progress(int[] jobs, int[] steps, int taken) {}

  private final Device device;
  private final Decoder decoder;
  private final Workspace workspace;
  private final TokenTables tables;
  private final Beams.Settings settings;
  private final List<Matrix> allocated = new ArrayList<>();
  private final Beams.State beams;
  private final Beams.Results results;
  private final DecoderState model;
  private Beams.Queue queue;
  private Beams.Admit admit;

  /** By the rows of a slot's draft, or 0 for the plain step. */
  private final Map<Integer, Device.Replay> steps = new HashMap<>();

  /** By those rows too: I32 [2, rows] tokens and their positions. */
  private final Map<Integer, Matrix> drafts = new HashMap<>();

  private int capturedVersion;

  DeviceSlots(
      Decoder decoder,
      Workspace workspace,
      TokenTables tables,
      Job.Kind kind,
      Decoder.Shape shape,
      int jobs) {
    device = decoder.device();
    this.decoder = decoder;
    this.workspace = workspace;
    this.tables = tables;
    settings = tables.settings(kind);
    try {
      queue = tables.queue(allocate(I32, jobs, JobTable.COLUMNS), allocate(I32, 1, FIRST_RULES));
      beams = Beams.State.of(settings, shape.slots(), shape.maxLength(), this::allocate);
      results = Beams.Results.of(settings, jobs, shape.maxLength(), this::allocate);
      admit = new Beams.Admit(settings, queue, beams, results);
      device.run(new Elementwise.Zero(beams.slots()));
      model = decoder.open(shape, workspace);
    } catch (RuntimeException e) {
      allocated.forEach(matrix -> matrix.buffer().close());
      throw e;
    }
  }

  private Matrix allocate(DataType type, int rows, int columns) {
    allocated.add(device.allocate(type, rows, columns));
    return allocated.getLast();
  }

  DecoderState model() {
    return model;
  }

  /** Replaces the jobs and their line, and fills the idle slots from it. */
  void write(JobTable jobs, int[] line) {
    if (jobs.rulesLength() > queue.rules().columns()) {
      queue = tables.queue(queue.jobs(), allocate(I32, 1, 4 * jobs.rulesLength()));
      admit = new Beams.Admit(settings, queue, beams, results);
      forgetSteps();
    }
    jobs.writeTo(queue, beams, line, device);
    device.run(admit);
  }

  /** If it {@code refills}, a slot whose job ends takes the next in line with no help. */
  void run(int count, boolean refills) {
    Device.Replay captured = captured(0, beams.tokens(), this::step);
    for (int i = 0; i < count; i++) {
      captured.run();
      if (refills) {
        device.run(admit);
      }
    }
  }

  /** Takes one step, and in each slot one more for each token of its draft that proves right. */
  void run(DraftPlanner.Plan plan) {
    Matrix rows = drafts.computeIfAbsent(plan.width(), _ -> allocate(I32, 2, plan.tokens().length));
    device.write(
        rows, IntStream.concat(IntStream.of(plan.tokens()), IntStream.of(plan.steps())).toArray());
    captured(
            plan.width(),
            rows.rows(0, 1),
            () -> stepDrafts(rows.rows(0, 1), rows.rows(1, 1), plan.width()))
        .run();
  }

  private Device.Replay captured(int width, Matrix tokens, Runnable work) {
    if (capturedVersion != model.version()) {
      forgetSteps();
      capturedVersion = model.version();
    }
    return steps.computeIfAbsent(
        width, _ -> device.captureInference(() -> device.sparingIdleRows(tokens, work)));
  }

  private void stepDrafts(Matrix tokens, Matrix positions, int width) {
    try (Tape tape = Tape.inference(workspace)) {
      int slots = beams.tokens().columns();
      int columns = decoder.logitColumns();
      Matrix logits = tape.newMatrix(F32, slots * width, columns);
      model.stepDrafts(tape, beams, tokens, positions, logits);
      device.section("beams");
      for (int i = 0; i < width; i++) {
        var guess =
            new Beams.Guess(
                tokens.reshape(slots, width).columns(i, 1),
                positions.reshape(slots, width).columns(i, 1));
        Matrix ofGuess = logits.reshape(slots, width * columns).columns(i * columns, columns);
        device.run(new Beams.Advance(settings, queue, beams, results, ofGuess, guess));
      }
    }
  }

  private void step() {
    try (Tape tape = Tape.inference(workspace)) {
      Matrix logits = tape.newMatrix(F32, beams.tokens().columns(), decoder.logitColumns());
      model.step(tape, beams, logits);
      device.section("beams");
      device.run(new Beams.Advance(settings, queue, beams, results, logits));
    }
  }

  Progress progress() {
    int slots = beams.slots().columns();
    int[] rows = device.readInts(beams.slots().rows(Beams.JOB, Beams.TAKEN + 1 - Beams.JOB));
    int steps = (Beams.STEP - Beams.JOB) * slots;
    return new Progress(
        Arrays.copyOf(rows, slots),
        Arrays.copyOfRange(rows, steps, steps + slots),
        rows[(Beams.TAKEN - Beams.JOB) * slots]);
  }

  /** For a beam of 1: [slots, maxLength] the token at each position, from the begin token on. */
  int[] history() {
    return device.readInts(beams.history());
  }

  FinishedJobs finished(int firstJob, int jobs) {
    return FinishedJobs.read(device, settings, results, firstJob, jobs);
  }

  private void forgetSteps() {
    steps.values().forEach(Device.Replay::close);
    steps.clear();
  }

  @Override
  public void close() {
    forgetSteps();
    model.close();
    allocated.forEach(matrix -> matrix.buffer().close());
  }
}
