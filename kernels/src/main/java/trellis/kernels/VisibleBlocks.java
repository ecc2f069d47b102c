package trellis.kernels;

/**
 * The blocks of keys that each query may see, as NSA and MoBA choose them. Block n holds a
 * sequence's keys from {@code n * size}. A causal mask and a window still apply inside a block.
 *
 * <p>Kernels skip the blocks that no query of a tile lists, so neighbouring queries should agree.
 *
 * @param lists I32 [query rows, count * length]: each query has one or more lists, each for an
 *     equal run of neighbouring heads. A list is in any order, and negative numbers fill it up
 * @param length the numbers in one list
 * @param size the keys in one block
 */
public record VisibleBlocks(Matrix lists, int length, int size) {
  public VisibleBlocks {
    if (length < 1 || size < 1 || lists.columns() == 0 || lists.columns() % length != 0) {
      throw new IllegalArgumentException(
          lists + " does not hold lists of " + length + " blocks of " + size + " keys");
    }
    Require.matrix("the lists of blocks", lists, DataType.I32, lists.rows(), lists.columns());
  }

  /** How many lists each query has. */
  public int count() {
    return lists.columns() / length;
  }
}
