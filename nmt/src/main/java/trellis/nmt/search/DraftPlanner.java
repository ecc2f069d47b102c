package trellis.nmt.search;

import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import trellis.kernels.Device;

/**
 * Decides how much of each slot's draft a step checks. Rows cost little while reading the weights
 * takes most of a step, so drafts are long for a few requests, and vanish for many. The choice
 * rests on counts and never on times, so that a search repeats.
 *
 * @param widest the most rows of a slot
 * @param doublingRows about so many rows take as long as reading the weights does
 * @param oneWidth whether a step of another width is costly to prepare
 */
record DraftPlanner(int slots, int widest, int doublingRows, boolean oneWidth) {
  private static final int MOST_ROWS = 128;
  private static final long MOST_LOGITS = 16 << 20;

  /** A guess must beat its row's cost by this much, since its chance is only an estimate. */
  private static final double MARGIN = 0.1;

  /** The fewest tokens for each request that a wider step must promise. */
  private static final double LEAST_GAIN = 0.25;

  /**
   * The rows of one step: for each slot its newest token, its draft, and then -1.
   *
   * @param steps the position of each, or -1
   */
  @SuppressWarnings("ArrayRecordComponent")
  record Plan(int width, int[] tokens, int[] steps) {}

  /** Null if such slots never check drafts. */
  static @Nullable DraftPlanner of(Decoder decoder, Decoder.Shape shape) {
    boolean gpu = decoder.device().kind() == Device.Kind.GPU;
    long rows = Math.min(MOST_ROWS, MOST_LOGITS / decoder.logitColumns());
    int widest = Integer.highestOneBit((int) Math.min(gpu ? 8 : 16, rows / shape.slots()));
    return decoder.checksDrafts() && shape.beam() == 1 && widest >= (gpu ? 4 : 2)
        ? new DraftPlanner(shape.slots(), widest, gpu ? 64 : 8, decoder.device().plansEachShape())
        : null;
  }

  /** Null if a plain step is better. The drafters are those of the busy slots. */
  @Nullable Plan plan(Map<Integer, Drafter> bySlot) {
    int busy = bySlot.size();
    double least = MARGIN + (double) busy / (busy + doublingRows);
    Map<Integer, int[]> drafts = new HashMap<>();
    double expected = 0;
    int longest = 0;
    for (Map.Entry<Integer, Drafter> slot : bySlot.entrySet()) {
      Drafter.Draft draft = slot.getValue().draft(widest - 1, least);
      drafts.put(slot.getKey(), draft.tokens());
      expected += draft.expected();
      longest = Math.max(longest, draft.tokens().length);
    }
    if (longest == 0 || expected < LEAST_GAIN * busy) {
      return null;
    }
    int width = oneWidth ? widest : longest + 1;
    var plan = new Plan(width, new int[slots * width], new int[slots * width]);
    Arrays.fill(plan.tokens(), -1);
    Arrays.fill(plan.steps(), -1);
    bySlot.forEach(
        (slot, drafter) -> {
          int[] draft = Objects.requireNonNull(drafts.get(slot));
          for (int i = 0; i <= draft.length; i++) {
            plan.tokens()[slot * width + i] = i == 0 ? drafter.newest() : draft[i - 1];
            plan.steps()[slot * width + i] = drafter.steps() + i;
          }
        });
    return plan;
  }
}
