package trellis.nmt.search;

import java.util.List;
import trellis.engine.Tape;
import trellis.kernels.Beams;
import trellis.kernels.JobTable;
import trellis.kernels.Matrix;

/** What a {@link Decoder} remembers of the requests in some slots: their sources, and caches. */
public interface DecoderState extends AutoCloseable {
  /** The slot of a request that is read ahead. */
  int NO_SLOT = -1;

  /**
   * A request that has been read.
   *
   * @param begin the token that its first step takes: a start token, or a prompt's last
   * @param first any two numbers, such as where its source's memory lies. A step finds them in rows
   *     0 and 1 of {@link Beams.State#slots}
   * @param second two more, for rows 2 and 3
   */
  record Admitted(int slot, int begin, JobTable.Rows first, JobTable.Rows second) {}

  /**
   * Encodes sources, or reads prompts.
   *
   * @param slots each request's, which is free; all {@link #NO_SLOT} unless {@link
   *     Decoder#readsIntoSlots}
   */
  List<Admitted> admit(List<Request> requests, int[] slots);

  /** Makes room for a slot's request to take so many steps in all. It comes before those steps. */
  default void reserve(int slot, int steps) {}

  /**
   * Fills F32 logits [rows, {@link Decoder#logitColumns}] from each row's newest token. Positions
   * count steps from 0, and an idle row has the token and the position -1. This work is captured.
   */
  void step(Tape tape, Beams.State beams, Matrix logits);

  /**
   * Like {@link #step} with a beam of 1, but each slot has several rows: its newest token, and then
   * guesses at the next ones. What a wrong guess leaves in the cache, a later step overwrites.
   *
   * @param tokens I32 [1, rows], and so are their {@code steps}
   */
  default void stepDrafts(
      Tape tape, Beams.State beams, Matrix tokens, Matrix steps, Matrix logits) {
    throw new UnsupportedOperationException("this decoder checks no drafts");
  }

  /** The memory of a cache that grows with its requests, and stays when they have left. */
  default long grownBytes() {
    return 0;
  }

  /** Changes when memory that a step uses has moved, so that the step is captured again. */
  int version();

  /** Forgets a request that is over or was cancelled, before its slot is given to another. */
  void release(Admitted request);

  @Override
  void close();
}
