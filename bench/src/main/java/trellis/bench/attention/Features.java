package trellis.bench.attention;

import trellis.text.InputException;

/**
 * What sets a shape apart from attention over whole, dense sequences.
 *
 * @param queries if not 0, only this many of each sequence's last tokens attend, to a paged cache
 * @param fp8 whether that cache stores FP8
 * @param blocks if not 0, each query sees only this many blocks of {@link #BLOCK_SIZE} keys
 */
public record Features(int queries, boolean fp8, int blocks) {
  public static final Features NONE = new Features(0, false, 0);
  static final int BLOCK_SIZE = 64;
  private static final int MAX_QUERIES = 16;
  private static final int MAX_BLOCKS = 256;

  public Features {
    if (queries < 0 || queries > MAX_QUERIES || blocks < 0 || blocks > MAX_BLOCKS) {
      throw new InputException(
          "a shape may decode up to %s queries, and list up to %s blocks"
              .formatted(MAX_QUERIES, MAX_BLOCKS));
    }
    if (queries == 0 ? fp8 : blocks > 0) {
      throw new InputException(
          fp8 && queries == 0 ? "+fp8 needs +decode" : "+decode takes no +blocks");
    }
  }

  boolean decodes() {
    return queries > 0;
  }

  /** As the end of a shape, such as {@code +decode=4+fp8}. */
  @Override
  public String toString() {
    return (queries == 0 ? "" : queries == 1 ? "+decode" : "+decode=" + queries)
        + (fp8 ? "+fp8" : "")
        + (blocks == 0 ? "" : "+blocks=" + blocks);
  }
}
