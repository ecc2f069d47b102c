package trellis.nmt.search;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.function.IntConsumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import trellis.engine.Workspace;
import trellis.kernels.JobTable;
import trellis.nmt.search.DecoderState.Admitted;

/**
 * A fixed number of jobs in flight, and a line of further ones that have been read ahead. The
 * device fills its free slots from that line. The host looks every few steps, and hands on the
 * results of the jobs that are over.
 */
final class Slots implements AutoCloseable {
  /** Asking a GPU whether it is done idles it for longer than a wasted step takes. */
  private static final int STEPS_BETWEEN_LOOKS = 3;

  /** With a line, the table has room for so many jobs for each slot. */
  private static final int JOBS_OF_SLOT = 8;

  /** So many results make one task for another thread, and are worth reading in vain. */
  private static final int RESULTS_AT_ONCE = 32;

  /**
   * All that makes slots differ.
   *
   * @param hasLine whether jobs may be read before a slot is free
   */
  record Layout(Job.Kind kind, Decoder.Shape shape, boolean hasLine) {}

  /** A job in the device's table. */
  private static final class Entry {
    final int index;
    final Job job;
    final Admitted admitted;
    int slot = -1;
    int steps;

    /** How many of its tokens its listener and its drafter have been told. */
    int told;

    @Nullable Drafter drafter;

    Entry(int index, Job job, Admitted admitted) {
      this.index = index;
      this.job = job;
      this.admitted = admitted;
    }
  }

  private final Layout layout;
  private final boolean asynchronous;
  private final boolean readsIntoSlots;
  private final TokenTables tables;
  private final DeviceSlots device;
  private final JobTable table;
  private final @Nullable DraftPlanner planner;
  private final List<Integer> ends;
  private final Deque<Integer> freeIndices = new ArrayDeque<>();
  private final @Nullable Entry[] byIndex;
  private final Deque<Entry> line = new ArrayDeque<>();
  private final List<Entry> busy = new ArrayList<>();
  private final List<Entry> over = new ArrayList<>();
  private int taken;

  Slots(Layout layout, Decoder decoder, Workspace workspace, TokenTables tables) {
    this.layout = layout;
    this.tables = tables;
    asynchronous = decoder.device().isAsynchronous();
    readsIntoSlots = decoder.readsIntoSlots();
    int jobs = layout.shape().slots() * (layout.hasLine() ? JOBS_OF_SLOT : 1);
    device = new DeviceSlots(decoder, workspace, tables, layout.kind(), layout.shape(), jobs);
    table = new JobTable(jobs);
    planner = DraftPlanner.of(decoder, layout.shape());
    ends = decoder.tokens().ends();
    byIndex = new Entry[jobs];
    IntStream.range(0, jobs).forEach(freeIndices::add);
  }

  Layout layout() {
    return layout;
  }

  long grownBytes() {
    return device.model().grownBytes();
  }

  /** The jobs in the slots and in line. */
  int load() {
    return busy.size() + line.size();
  }

  /** The free slots that no job waits for, or minus the jobs that wait in vain. */
  int vacancies() {
    return layout.shape().slots() - load();
  }

  /** The most jobs that it can admit now. */
  int room() {
    return freeIndices.size();
  }

  void admit(List<Job> jobs) {
    int[] slots = new int[jobs.size()];
    Arrays.fill(slots, DecoderState.NO_SLOT);
    List<Admitted> read =
        device
            .model()
            .admit(
                jobs.stream().map(Job::request).toList(),
                readsIntoSlots ? Arrays.copyOf(idleSlots(), jobs.size()) : slots);
    for (int i = 0; i < jobs.size(); i++) {
      var entry = new Entry(freeIndices.removeFirst(), jobs.get(i), read.get(i));
      Request request = entry.job.request();
      entry.drafter = planner == null ? null : new Drafter(request, ends);
      byIndex[entry.index] = entry;
      line.add(entry);
      table.set(
          entry.index,
          new JobTable.Job(
              entry.admitted.first(),
              entry.admitted.second(),
              entry.admitted.begin(),
              request.minLength(),
              request.maxLength(),
              entry.job.draw(),
              entry.job.seed(),
              request.rules()));
      if (request.rules().mostRepeats() > 0) {
        tables.markRepeatable();
      }
    }
    write();
  }

  private int[] idleSlots() {
    boolean[] held = new boolean[layout.shape().slots()];
    busy.forEach(entry -> held[entry.slot] = true);
    return IntStream.range(0, held.length).filter(slot -> !held[slot]).toArray();
  }

  /** The host knows which slots the device will fill, and so need not look. */
  private void write() {
    device.write(table, line.stream().mapToInt(entry -> entry.index).toArray());
    int[] idle = idleSlots();
    for (taken = 0; taken < idle.length && !line.isEmpty(); taken++) {
      busy.add(line.removeFirst());
      busy.getLast().slot = idle[taken];
    }
  }

  /** Frees the slots and the places in line of the jobs that nobody waits for any more. */
  void dropCancelled() {
    List<Entry> cancelled = live().filter(entry -> entry.job.isCancelled()).toList();
    if (cancelled.isEmpty()) {
      return;
    }
    for (Entry entry : cancelled) {
      device.model().release(entry.admitted);
      forget(entry);
    }
    busy.removeIf(entry -> byIndex[entry.index] == null);
    line.removeIf(entry -> byIndex[entry.index] == null);
    write();
  }

  private Stream<Entry> live() {
    return Stream.concat(busy.stream(), line.stream());
  }

  private void forget(Entry entry) {
    table.clear(entry.index);
    byIndex[entry.index] = null;
    freeIndices.add(entry.index);
  }

  /** Takes up to so many steps, and hands on what has been found. */
  void advance(int mostSteps) {
    if (load() > 0) {
      boolean streams = live().anyMatch(entry -> entry.job.listener() != null);
      DraftPlanner.Plan plan = plan();
      if (plan != null) {
        reserve(plan.width());
        device.run(plan);
      } else {
        int steps = asynchronous && !streams ? Math.min(mostSteps, stepsUntilLook()) : 1;
        reserve(steps);
        device.run(steps, !line.isEmpty());
      }
      look();
      if ((streams || planner != null) && !busy.isEmpty()) {
        tellNewTokens();
      }
    }
    // Each read idles a GPU, so a file's results wait until there are many.
    if (!(asynchronous && layout.hasLine())
        || over.size() >= layout.shape().slots()
        || load() == 0) {
      harvest();
    }
  }

  private DraftPlanner.@Nullable Plan plan() {
    return planner == null
        ? null
        : planner.plan(
            busy.stream()
                .collect(
                    Collectors.toMap(
                        entry -> entry.slot, entry -> Objects.requireNonNull(entry.drafter))));
  }

  private void reserve(int steps) {
    if (readsIntoSlots) {
      for (Entry entry : busy) {
        int most = entry.job.request().maxLength();
        device.model().reserve(entry.slot, Math.min(most, entry.steps + steps));
      }
    }
  }

  /** There is nothing to see before some job can end, nor anything to do after all must have. */
  private int stepsUntilLook() {
    int earliest = Integer.MAX_VALUE;
    int latest = line.isEmpty() ? 1 : Integer.MAX_VALUE;
    for (Entry entry : busy) {
      earliest = Math.min(earliest, entry.job.request().minLength() - entry.steps);
      latest = Math.max(latest, entry.job.request().maxLength() - entry.steps);
    }
    return Math.min(latest, Math.max(earliest, STEPS_BETWEEN_LOOKS));
  }

  private void look() {
    DeviceSlots.Progress progress = device.progress();
    for (; taken < progress.taken(); taken++) {
      busy.add(line.removeFirst());
    }
    busy.forEach(entry -> entry.slot = -1);
    for (int slot = 0; slot < progress.jobs().length; slot++) {
      if (progress.jobs()[slot] >= 0) {
        Entry entry = Objects.requireNonNull(byIndex[progress.jobs()[slot]]);
        entry.slot = slot;
        entry.steps = progress.steps()[slot];
      }
    }
    for (Entry entry : busy) {
      if (entry.slot < 0) {
        device.model().release(entry.admitted);
        over.add(entry);
      }
    }
    busy.removeIf(entry -> entry.slot < 0);
  }

  /** A job with a listener or a drafter has one row, whose tokens are final. */
  private void tellNewTokens() {
    int[] history = device.history();
    for (Entry entry : busy) {
      while (entry.told < entry.steps) {
        int token = history[entry.slot * layout.shape().maxLength() + entry.told + 1];
        if (entry.drafter != null) {
          entry.drafter.add(token);
        }
        tell(entry, token);
      }
    }
  }

  /** A job can end in the step that checks its last draft. */
  private static void tellRest(Entry entry, FinishedJobs found) {
    if (entry.job.listener() != null) {
      found.of(entry.index, 1).stream()
          .flatMapToInt(best -> IntStream.of(best.ids()).skip(entry.told))
          .forEach(token -> tell(entry, token));
    }
  }

  private static void tell(Entry entry, int token) {
    entry.told++;
    IntConsumer listener = entry.job.listener();
    try {
      if (listener != null && !entry.job.isCancelled()) {
        listener.accept(token);
      }
    } catch (RuntimeException e) {
      entry.job.fail(e);
    }
  }

  private void harvest() {
    over.sort(Comparator.comparingInt(entry -> entry.index));
    for (int first = 0, end = 1; first < over.size(); first = end++) {
      while (end < over.size()
          && over.get(end).index - over.get(end - 1).index <= RESULTS_AT_ONCE) {
        end++;
      }
      int firstIndex = over.get(first).index;
      FinishedJobs found = device.finished(firstIndex, over.get(end - 1).index + 1 - firstIndex);
      over.subList(first, end).forEach(entry -> tellRest(entry, found));
      handOn(over.subList(first, end), found);
    }
    over.forEach(this::forget);
    over.clear();
  }

  /** Only the jobs of a line are sure to share a batch. */
  private void handOn(List<Entry> entries, FinishedJobs found) {
    int size = layout.hasLine() ? RESULTS_AT_ONCE : 1;
    for (int first = 0; first < entries.size(); first += size) {
      List<Entry> some =
          List.copyOf(entries.subList(first, Math.min(entries.size(), first + size)));
      some.getFirst()
          .job
          .complete(
              () -> some.forEach(e -> e.job.result().complete(found.of(e.index, e.job.nbest()))));
    }
  }

  /** Fails all its jobs. It can then only be closed. */
  void fail(Throwable failure) {
    Stream.concat(live(), over.stream()).forEach(entry -> entry.job.fail(failure));
    live().forEach(entry -> device.model().release(entry.admitted));
  }

  @Override
  public void close() {
    device.close();
  }
}
