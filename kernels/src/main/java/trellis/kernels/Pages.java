package trellis.kernels;

import static trellis.kernels.DataType.I32;

import java.util.List;

/**
 * Where each slot of a search keeps its keys and values, among the rows of a cache that all slots
 * share. A slot owns some neighbouring hypotheses, its beam, and a log that only grows: first its
 * prompt, and then one entry for each hypothesis at each step. So the b-th hypothesis writes step g
 * at the index {@code prompt + g * beam + b}.
 *
 * <p>The log is cut into pages of {@link #SIZE} entries. Slots may share a page that lies wholly
 * inside their prompts.
 *
 * @param table I32 [slots, any]: page p of a slot's log is the cache's rows from {@code table(slot,
 *     p) * SIZE}. Pages that a slot has not reached may be negative
 * @param prompts I32 [1, slots]: the length of each slot's prompt
 * @param drafts whether a slot's rows are instead successive tokens of one hypothesis. Step g then
 *     lies at {@code prompt + g}, as with a beam of 1, and no ancestors are read
 */
public record Pages(Matrix table, Matrix prompts, boolean drafts) {
  /** The entries in a page. */
  public static final int SIZE = 64;

  public Pages {
    Require.matrix("the page table", table, I32, Math.max(1, table.rows()), table.columns());
    Require.matrix("the prompts' lengths", prompts, I32, 1, table.rows());
  }

  public Pages(Matrix table, Matrix prompts) {
    this(table, prompts, false);
  }

  /** The same logs, for a step that reads a draft in each slot. */
  public Pages forDrafts() {
    return new Pages(table, prompts, true);
  }

  /**
   * Adds the length of its slot's prompt to each row's step, which gives its position. Idle rows
   * stay at -1. All are I32 vectors.
   */
  public record Positions(Matrix steps, Matrix prompts, Matrix out) implements Op {
    public Positions {
      Require.matrix("the steps", steps, I32, 1, out.columns());
      Require.alike("the positions", steps, out);
      Require.matrix("the prompts' lengths", prompts, I32, 1, Math.max(1, prompts.columns()));
      if (steps.columns() % prompts.columns() != 0) {
        throw new IllegalArgumentException(prompts + " cannot be the slots of " + steps);
      }
    }

    @Override
    public List<Matrix> workingOperands() {
      return List.of();
    }

    @Override
    public List<Matrix> changedIndices() {
      return List.of(out);
    }
  }

  public int slots() {
    return table.rows();
  }

  /** The most entries that a slot's log can have. */
  public long capacity() {
    return (long) table.columns() * SIZE;
  }
}
