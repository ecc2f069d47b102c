package trellis.nmt.search;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;

/** Jobs of one kind on their way through {@link Slots}, a turn at a time. */
abstract sealed class JobQueue permits BulkQueue, UrgentQueue {
  final SlotStore store;
  final Job.Kind kind;
  final Deque<Job> waiting = new ArrayDeque<>();
  final List<Slots> active = new ArrayList<>();

  JobQueue(SlotStore store, Job.Kind kind) {
    this.store = store;
    this.kind = kind;
  }

  /** Moves waiting jobs into the active slots, and may make more of those active. */
  abstract void admit();

  /** How many jobs are not over yet. */
  final int size() {
    return waiting.size() + active.stream().mapToInt(Slots::load).sum();
  }

  final boolean isEmpty() {
    return waiting.isEmpty() && active.isEmpty();
  }

  /** Admits jobs, and takes up to so many steps. If the device fails, so do all the jobs. */
  final void turn(int mostSteps) {
    try {
      active.forEach(Slots::dropCancelled);
      admit();
      for (Slots slots : List.copyOf(active)) {
        slots.advance(mostSteps);
        if (slots.load() == 0) {
          active.remove(slots);
          store.giveBack(slots);
        }
      }
    } catch (RuntimeException | Error failure) {
      fail(failure);
    }
  }

  /** Admits the first waiting jobs. They leave the queue only once the slots have them. */
  final void admit(Slots slots, int count) {
    slots.admit(waiting.stream().limit(count).toList());
    for (int i = 0; i < count; i++) {
      waiting.removeFirst();
    }
  }

  final void fail(Throwable failure) {
    List<Slots> failed = List.copyOf(active);
    active.clear();
    waiting.forEach(job -> job.fail(failure));
    waiting.clear();
    for (Slots slots : failed) {
      slots.fail(failure);
      store.discard(slots);
    }
  }
}
