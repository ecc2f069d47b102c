package trellis.nmt.search;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import trellis.nmt.search.Decoder.Shape;

/**
 * Jobs that are all known in advance. They are searched longest first, so that the slots fall idle
 * together, and in an order that depends on nothing but the jobs.
 */
final class BulkQueue extends JobQueue {
  static final Comparator<Job> LONGEST_FIRST =
      Comparator.comparingInt((Job job) -> -job.request().maxLength())
          .thenComparing(job -> job.request().source(), Arrays::compare)
          .thenComparing(job -> job.request().template(), Arrays::compare)
          .thenComparingInt(Job::seed);

  private final boolean readsAhead;
  private boolean started;

  /** Whether the active slots get no more jobs, since the rest are better off in others. */
  private boolean draining;

  private BulkQueue(SlotStore store, List<Job> jobs) {
    super(store, jobs.getFirst().kind());
    readsAhead = !store.decoder().readsIntoSlots();
    waiting.addAll(jobs.stream().sorted(LONGEST_FIRST).toList());
  }

  /** A queue for each kind among some jobs. */
  static List<BulkQueue> of(SlotStore store, List<Job> jobs) {
    return jobs.stream()
        .collect(groupingBy(Job::kind, LinkedHashMap::new, toList()))
        .values()
        .stream()
        .map(ofKind -> new BulkQueue(store, ofKind))
        .toList();
  }

  boolean hasStarted() {
    return started;
  }

  /** Whether it can take a turn, or must wait for other queues to give memory back. */
  boolean isReady() {
    return !active.isEmpty() || waiting.isEmpty() || store.hasRoomFor(bestShape());
  }

  @Override
  void admit() {
    started = true;
    if (!active.isEmpty() && (draining || wanted(active.getFirst()) <= 0)) {
      return;
    }
    waiting.removeIf(Job::isCancelled);
    if (waiting.isEmpty()) {
      return;
    }
    Shape best = bestShape();
    if (active.isEmpty()) {
      active.add(store.take(new Slots.Layout(kind, best, readsAhead)));
    }
    Slots slots = active.getFirst();
    draining = isMuchBetter(best, slots.layout().shape());
    if (!draining) {
      int count = count(slots);
      if (count > 0) {
        admit(slots, count);
      }
    }
  }

  /** A GPU goes on between two looks, and so should find as many jobs in line as it has slots. */
  private int wanted(Slots slots) {
    boolean ahead = readsAhead && store.decoder().device().isAsynchronous();
    return slots.vacancies() + (ahead ? slots.layout().shape().slots() : 0);
  }

  /** Enough to fill the slots, and more while the sources are too few to be read efficiently. */
  private int count(Slots slots) {
    Shape shape = slots.layout().shape();
    long mostRows =
        readsAhead ? Math.min(store.limits().sourceRows(), shape.rows() * shape.maxLength()) : 0;
    int count = 0;
    long rows = 0;
    for (Job job : waiting) {
      rows += job.rows();
      if (count == slots.room() || (count >= Math.max(1, slots.vacancies()) && rows > mostRows)) {
        break;
      }
      count++;
    }
    return count;
  }

  // An idle slot costs as much as a busy one, and the longest job needs its steps anyway. So there
  // are only as many slots as the others can fill for that long.
  private Shape bestShape() {
    long work = 0;
    for (Job job : waiting) {
      work += job.request().maxLength();
    }
    long slots = Math.ceilDiv(work, waiting.getFirst().request().maxLength());
    return store.shapeFor(waiting, kind.beam(), slots, /* coarse= */ false);
  }

  /** Long jobs leave memory for few slots, and need slower kernels. */
  private boolean isMuchBetter(Shape best, Shape present) {
    return 2 * best.slots() >= 3 * present.slots()
        || (4 * best.maxLength() <= present.maxLength() && waiting.size() >= 4 * present.slots());
  }
}
