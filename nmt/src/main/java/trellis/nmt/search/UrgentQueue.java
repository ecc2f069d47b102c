package trellis.nmt.search;

import java.util.List;
import trellis.nmt.search.Decoder.Shape;

/**
 * Jobs that somebody waits for, in the order of their arrival. Each joins those in flight as soon
 * as a slot is free. The number of slots follows the load: new jobs go to larger or smaller slots,
 * and the old ones run empty.
 */
final class UrgentQueue extends JobQueue {
  /** Bounds the memory, and how many steps share the device. */
  private static final int MOST_ACTIVE = 3;

  /** Slots with this many times the room that is needed waste too much of each step. */
  private static final int MOST_WASTE = 4;

  UrgentQueue(SlotStore store, Job.Kind kind) {
    super(store, kind);
  }

  /** Jobs of very different lengths do not share slots, since a long one leaves room for few. */
  static int lengthClass(Job job) {
    int length = Math.max(job.request().maxLength(), job.rows());
    return length <= 128 ? 0 : length <= 512 ? 1 : 2;
  }

  void add(Job job) {
    waiting.add(job);
  }

  @Override
  void admit() {
    waiting.removeIf(Job::isCancelled);
    if (waiting.isEmpty()) {
      return;
    }
    int load = size();
    List<Job> next = waiting.stream().limit(store.mostSlots(kind.beam())).toList();
    Slots slots = active.stream().filter(s -> suits(s, next, load)).findFirst().orElse(null);
    if (slots == null && active.size() < MOST_ACTIVE) {
      // If others are in flight, more are likely to come.
      int wanted = active.isEmpty() ? load : 2 * SlotStore.powerOfTwo(load);
      Shape shape = store.shapeFor(next, kind.beam(), wanted, /* coarse= */ true);
      if (store.hasRoomFor(shape)) {
        slots = store.take(new Slots.Layout(kind, shape, /* hasLine= */ false));
        active.add(slots);
      }
    }
    if (slots != null && slots.vacancies() > 0) {
      admit(slots, Math.min(next.size(), slots.vacancies()));
    }
  }

  private boolean suits(Slots slots, List<Job> next, int load) {
    Shape shape = slots.layout().shape();
    return shape.slots() >= Math.min(load, store.mostSlots(shape))
        && shape.slots() <= MOST_WASTE * load
        && next.stream().allMatch(job -> fits(job, shape));
  }

  private static boolean fits(Job job, Shape shape) {
    return job.request().maxLength() <= shape.maxLength()
        && job.sourceRows() <= shape.longestSource()
        && job.templateRows() <= shape.longestTemplate();
  }
}
