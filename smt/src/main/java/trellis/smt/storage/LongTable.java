package trellis.smt.storage;

import it.unimi.dsi.fastutil.HashCommon;
import java.io.IOException;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * A memory-mapped hash table from longs to longs. A key lies beside its value, so a look-up costs
 * one cache miss. Zero is neither a key nor a value. Many threads may read it while none writes.
 */
public final class LongTable {
  /** What {@link #get} gives for a key that is not there. */
  public static final long ABSENT = 0;

  private static final int SLOT = 4;
  private static final double FULLEST = 0.7;

  /** Takes a table's entries. */
  public interface Visitor {
    void accept(long key, long value);
  }

  private final @Nullable Workspace workspace;
  private MappedInts slots;
  private long capacity;
  private long size;

  /** An empty table, which grows past {@code expected} entries if it must. */
  public LongTable(long expected, Workspace workspace) {
    this(MappedInts.zeros(SLOT * (expected * 5 / 3 + 16), workspace), workspace);
  }

  private LongTable(MappedInts slots, @Nullable Workspace workspace) {
    this.slots = slots;
    this.capacity = slots.length() / SLOT;
    this.workspace = workspace;
  }

  /** Maps a saved table, for reading. */
  public static LongTable open(Path path) throws IOException {
    var table = new LongTable(MappedInts.open(path), null);
    // A look-up ends only at its key or at an empty slot.
    for (long slot = 0; slot < table.capacity; slot++) {
      if (table.slots.getLong(SLOT * slot) == 0) {
        return table;
      }
    }
    throw MappedInts.damaged(path);
  }

  public void save(Path path) throws IOException {
    slots.save(path, slots.length());
  }

  /** Two ints as a key or a value. */
  public static long pair(int high, int low) {
    return (long) high << 32 | (low & 0xffffffffL);
  }

  public static int high(long pair) {
    return (int) (pair >>> 32);
  }

  public static int low(long pair) {
    return (int) pair;
  }

  public long get(long key) {
    return slots.getLong(find(key) + 2);
  }

  public void put(long key, long value) {
    if (size >= FULLEST * capacity) {
      grow();
    }
    long at = find(key);
    if (slots.getLong(at) == 0) {
      slots.setLong(at, key);
      size++;
    }
    slots.setLong(at + 2, value);
  }

  /** Visits the entries, in an order that depends only on how the table was filled. */
  public void forEach(Visitor visitor) {
    for (long at = 0; at < SLOT * capacity; at += SLOT) {
      long key = slots.getLong(at);
      if (key != 0) {
        visitor.accept(key, slots.getLong(at + 2));
      }
    }
  }

  /** Where the key lies, or the empty slot where it would. */
  private long find(long key) {
    long slot = Math.unsignedMultiplyHigh(HashCommon.murmurHash3(key), capacity);
    while (true) {
      long found = slots.getLong(SLOT * slot);
      if (found == key || found == 0) {
        return SLOT * slot;
      }
      if (++slot == capacity) {
        slot = 0;
      }
    }
  }

  private void grow() {
    if (workspace == null) {
      throw new IllegalStateException("a saved table is read-only");
    }
    var larger = new LongTable(capacity * 5 / 4, workspace);
    forEach(larger::put);
    slots = larger.slots;
    capacity = larger.capacity;
  }
}
