package trellis.smt.storage;

import it.unimi.dsi.fastutil.HashCommon;
import it.unimi.dsi.fastutil.ints.IntArrayList;
import java.util.Arrays;

/** Numbers distinct int sequences from 0, in order of arrival, with no object for each. */
public final class SequenceIds {
  private final IntArrayList contents = new IntArrayList();
  private final IntArrayList starts = IntArrayList.of(0);

  /** Each slot holds a hash and, below it, an id plus one. */
  private long[] slots = new long[64];

  /** A 64-bit hash of {@code values[from, to)}. */
  public static long hash(int[] values, int from, int to) {
    long hash = 1L + to - from;
    for (int i = from; i < to; i++) {
      hash = Long.rotateLeft(hash * 0x9e3779b97f4a7c15L, 29) + values[i];
    }
    return HashCommon.murmurHash3(hash);
  }

  /** The id of {@code values[from, to)}, which is {@link #size} if they are new. */
  public int intern(int[] values, int from, int to) {
    int hash = (int) hash(values, from, to);
    int mask = slots.length - 1;
    int slot = hash & mask;
    for (; slots[slot] != 0; slot = (slot + 1) & mask) {
      int id = LongTable.low(slots[slot]) - 1;
      if (LongTable.high(slots[slot]) == hash
          && Arrays.equals(contents(), start(id), end(id), values, from, to)) {
        return id;
      }
    }
    contents.addElements(contents.size(), values, from, to - from);
    starts.add(contents.size());
    slots[slot] = LongTable.pair(hash, size());
    if (2 * size() > slots.length) {
      grow();
    }
    return size() - 1;
  }

  public int size() {
    return starts.size() - 1;
  }

  /** All the sequences, end to end. Valid until the next {@link #intern}. */
  public int[] contents() {
    return contents.elements();
  }

  public int start(int id) {
    return starts.getInt(id);
  }

  public int end(int id) {
    return starts.getInt(id + 1);
  }

  private void grow() {
    long[] old = slots;
    slots = new long[4 * old.length];
    int mask = slots.length - 1;
    for (long entry : old) {
      if (entry != 0) {
        int slot = LongTable.high(entry) & mask;
        while (slots[slot] != 0) {
          slot = (slot + 1) & mask;
        }
        slots[slot] = entry;
      }
    }
  }
}
