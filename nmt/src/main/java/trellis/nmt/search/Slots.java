package trellis.nmt.search;

import static trellis.kernels.DataType.F32;
import static trellis.kernels.DataType.I32;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.stream.IntStream;
import trellis.engine.Tape;
import trellis.engine.Tensor;
import trellis.engine.Workspace;
import trellis.kernels.Beams;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.JobTable;
import trellis.kernels.Matrix;
import trellis.kernels.Sequences;
import trellis.nmt.model.Decoding;
import trellis.nmt.model.Memory;
import trellis.nmt.model.Tokens;

/** A fixed number of sentences in flight: their state on the device, and their captured step. */
final class Slots implements AutoCloseable {
  /** How many sentences pass through a slot in one go. */
  static final int ROUNDS = 16;

  /**
   * All that a captured step depends on.
   *
   * @param longestTemplate 0 to search without templates
   */
  record Shape(int slots, int maxLength, int longestSource, int longestTemplate) {}

  private final Device device;
  private final Shape shape;
  private final Beams.Settings settings;
  private final List<Matrix> allocated = new ArrayList<>();
  private final Beams.Queue queue;
  private final Beams.State state;
  private final Beams.Results results;
  private final Sequences rowsOfSlots;
  private final Device.Replay step;

  Slots(
      Shape shape,
      Beams.Settings settings,
      RuleMemory rules,
      List<EnsembleMember> members,
      Workspace workspace) {
    this.device = workspace.device();
    this.shape = shape;
    this.settings = settings;
    int jobs = shape.slots() * ROUNDS;
    queue = rules.queue(allocate(I32, jobs, JobTable.COLUMNS));
    state = Beams.State.of(settings, shape.slots(), shape.maxLength(), this::allocate);
    results = Beams.Results.of(settings, jobs, shape.maxLength(), this::allocate);
    Matrix offsets = allocate(I32, 1, shape.slots() + 1);
    device.write(
        offsets, IntStream.rangeClosed(0, shape.slots()).map(s -> s * settings.beam()).toArray());
    rowsOfSlots = Sequences.packed(offsets, settings.beam());
    step =
        device.captureInference(
            () -> device.sparingIdleRows(state.tokens(), () -> step(members, workspace)));
  }

  private Matrix allocate(DataType type, int rows, int columns) {
    allocated.add(device.allocate(type, rows, columns));
    return allocated.getLast();
  }

  // An ensemble's logits are the mean of its members', so its distribution is their geometric mean.
  private void step(List<EnsembleMember> members, Workspace workspace) {
    try (Tape tape = Tape.inference(workspace)) {
      Tokens newest = new Tokens(state.tokens(), state.positions(), rowsOfSlots);
      Matrix logits =
          tape.newMatrix(
              F32,
              /* rows= */ state.tokens().columns(),
              /* columns= */ members.getFirst().model().output().columns());
      for (int i = 0; i < members.size(); i++) {
        EnsembleMember member = members.get(i);
        Memory source = memory(tape, member.source(), JobTable.FIRST_START, shape.longestSource());
        Memory template =
            shape.longestTemplate() > 0 && member.model().takesTemplates()
                ? memory(tape, member.template(), JobTable.SECOND_START, shape.longestTemplate())
                : null;
        Tensor states =
            member
                .model()
                .decode(tape, new Decoding(newest, source, template, member.caches(state)));
        member.model().output().score(states, 1f / members.size(), logits, i > 0);
      }
      device.section("beams");
      device.run(new Beams.Advance(settings, queue, state, results, logits));
    }
  }

  private Memory memory(Tape tape, GrowingMatrix rows, int startRow, int longest) {
    return new Memory(
        tape.view(rows.all()),
        new Sequences(
            state.slots().rows(startRow, 1), state.slots().rows(startRow + 1, 1), longest));
  }

  /**
   * Searches until every job is over.
   *
   * @param jobs one for each of the {@link #ROUNDS} of each slot
   */
  void run(JobTable jobs) {
    jobs.writeTo(queue, device);
    device.run(new Beams.Start(settings, queue, state, results));
    // Asking a GPU whether it is done idles it for longer than a wasted step takes.
    int stepsBetweenLooks = device.isAsynchronous() ? 3 : 1;
    int most = steps(jobs, JobTable.MAX_LENGTH);
    for (int taken = 0, look = steps(jobs, JobTable.MIN_LENGTH); taken < most; ) {
      if (Thread.currentThread().isInterrupted()) {
        throw new CancellationException("the search was interrupted");
      }
      step.run();
      if (++taken >= look && taken < most) {
        if (IntStream.of(device.readInts(state.slots().rows(Beams.JOB, 1)))
            .allMatch(job -> job < 0)) {
          return;
        }
        look = taken + stepsBetweenLooks;
      }
    }
  }

  /** The steps that the busiest slot would take, if each job took as many as one of its columns. */
  private int steps(JobTable jobs, int column) {
    int[] ofSlot = new int[shape.slots()];
    for (int job = 0; job < jobs.count(); job++) {
      ofSlot[job % ofSlot.length] += jobs.get(job, column);
    }
    return IntStream.of(ofSlot).max().orElse(0);
  }

  /** Reads back the results of the first jobs. */
  FinishedJobs finished(int jobs) {
    int rows = jobs * settings.beam();
    return new FinishedJobs(
        settings,
        shape.maxLength(),
        device.readInts(results.tokens().rows(0, rows)),
        device.readInts(results.lengths().columns(0, rows)),
        device.readFloats(results.scores().columns(0, rows)));
  }

  @Override
  public void close() {
    step.close();
    allocated.forEach(matrix -> matrix.buffer().close());
  }
}
