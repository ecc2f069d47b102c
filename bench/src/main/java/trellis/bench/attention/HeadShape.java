package trellis.bench.attention;

import java.util.List;
import trellis.bench.kernels.AttentionBatch;
import trellis.kernels.Attention;
import trellis.text.InputException;

/** {@code count} heads of queries, which share {@code ofKeys} heads of keys and values. */
public record HeadShape(int count, int ofKeys, int size, int valueSize) {
  private static final int MAX_COUNT = 256;

  public HeadShape {
    if (!Attention.isHeadSize(size) || !Attention.isHeadSize(valueSize) || valueSize > size) {
      throw new InputException(
          "a head's size must be a multiple of 8 up to 256, and its values no wider, not "
              + (valueSize == size ? size : size + ":" + valueSize));
    }
    if (count < 1 || count > MAX_COUNT) {
      throw new InputException("a shape may have 1 to " + MAX_COUNT + " heads");
    }
    if (ofKeys < 1 || count % ofKeys != 0) {
      throw new InputException(count + " heads cannot share " + ofKeys + " heads of keys");
    }
  }

  /** With values as wide as keys. */
  public HeadShape(int count, int ofKeys, int size) {
    this(count, ofKeys, size, size);
  }

  static HeadShape of(AttentionBatch batch) {
    return new HeadShape(batch.heads(), batch.keyHeads(), batch.headSize(), batch.valueSize());
  }

  /** Heads of the same kind, in another number of groups. */
  HeadShape inGroups(int groups) {
    int perGroup = count / ofKeys;
    int fitting = Math.min(groups, MAX_COUNT / perGroup);
    return new HeadShape(fitting * perGroup, fitting, size, valueSize);
  }

  AttentionBatch batch(List<Integer> queries, List<Integer> keys, boolean causal) {
    return new AttentionBatch(
        List.copyOf(queries), List.copyOf(keys), count, ofKeys, size, valueSize, causal);
  }

  /** Such as {@code 8x64}, or {@code 8:2x192:128}. */
  @Override
  public String toString() {
    return count
        + (ofKeys == count ? "" : ":" + ofKeys)
        + "x"
        + size
        + (valueSize == size ? "" : ":" + valueSize);
  }
}
