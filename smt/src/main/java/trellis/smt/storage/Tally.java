package trellis.smt.storage;

import it.unimi.dsi.fastutil.ints.IntArrayList;
import it.unimi.dsi.fastutil.longs.LongArrayList;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import trellis.text.Disk;

/**
 * Counts records, which are int sequences, in bounded memory. A record's head names its group.
 * Records are dealt to partitions by the hash of their head and spilled to disk; each partition is
 * then counted by itself, and holds whole groups. Nothing is sorted, so time is linear.
 */
public final class Tally implements AutoCloseable {
  /** Sized so that a partition's hash tables stay in cache. */
  private static final long PARTITION_INTS = 1 << 19;

  private static final int MOST_PARTITIONS = 4096;
  private static final int BLOCK_INTS = 1 << 12;

  private final FileChannel spill;
  private final IntArrayList[] buffers;

  /** For each partition, the position and the length in ints of each spilled block. */
  private final LongArrayList[] blocks;

  private final Path scratch;
  private long spilledBytes;

  /** {@code expectedInts} is a rough guess at the records' total length. */
  public Tally(long expectedInts, Workspace workspace) {
    int partitions = Math.clamp(expectedInts / PARTITION_INTS, 1, MOST_PARTITIONS);
    scratch = workspace.scratch();
    spill = workspace.scratchFile();
    buffers = new IntArrayList[partitions];
    blocks = new LongArrayList[partitions];
    for (int p = 0; p < partitions; p++) {
      buffers[p] = new IntArrayList();
      blocks[p] = new LongArrayList();
    }
  }

  /** Counts {@code values[from, to)} once. Its first {@code headLength} ints name its group. */
  public void add(int[] values, int from, int to, int headLength) {
    long hash = SequenceIds.hash(values, from, from + headLength);
    int partition = (int) Math.unsignedMultiplyHigh(hash, buffers.length);
    IntArrayList buffer = buffers[partition];
    buffer.add(to - from);
    buffer.add(headLength);
    buffer.addElements(buffer.size(), values, from, to - from);
    if (buffer.size() >= BLOCK_INTS) {
      spill(partition);
    }
  }

  public int partitions() {
    return buffers.length;
  }

  /** Counts one partition. Threads may do so side by side, once all records are added. */
  public Counts count(int partition) {
    var counts = new Counts();
    LongArrayList spilled = blocks[partition];
    for (int b = 0; b < spilled.size(); b += 2) {
      int[] block = read(spilled.getLong(b), (int) spilled.getLong(b + 1));
      counts.addAll(block, block.length);
    }
    counts.addAll(buffers[partition].elements(), buffers[partition].size());
    counts.arrange();
    return counts;
  }

  private void spill(int partition) {
    IntArrayList buffer = buffers[partition];
    ByteBuffer bytes = ByteBuffer.allocate(4 * buffer.size()).order(ByteOrder.nativeOrder());
    bytes.asIntBuffer().put(buffer.elements(), 0, buffer.size());
    blocks[partition].add(spilledBytes);
    blocks[partition].add(buffer.size());
    try {
      while (bytes.hasRemaining()) {
        spilledBytes += spill.write(bytes, spilledBytes);
      }
    } catch (IOException e) {
      throw Disk.failure(scratch, e);
    }
    buffer.clear();
  }

  private int[] read(long position, int length) {
    ByteBuffer bytes = ByteBuffer.allocate(4 * length).order(ByteOrder.nativeOrder());
    try {
      while (bytes.hasRemaining()) {
        if (spill.read(bytes, position + bytes.position()) < 0) {
          throw new EOFException("a temporary file was cut short");
        }
      }
    } catch (IOException e) {
      throw Disk.failure(scratch, e);
    }
    var block = new int[length];
    bytes.flip().asIntBuffer().get(block);
    return block;
  }

  @Override
  public void close() {
    try {
      spill.close();
    } catch (IOException e) {
      throw Disk.failure(scratch, e);
    }
  }

  /** A partition's distinct records, numbered so that each group is a run of them. */
  public static final class Counts {
    private final SequenceIds records = new SequenceIds();
    private final SequenceIds heads = new SequenceIds();
    private final IntArrayList groupOfId = new IntArrayList();
    private final IntArrayList countOfId = new IntArrayList();
    private int[] groupStarts = {};
    private int[] ids = {};

    private Counts() {}

    private void addAll(int[] block, int length) {
      for (int at = 0; at < length; at += 2 + block[at]) {
        int from = at + 2;
        int id = records.intern(block, from, from + block[at]);
        if (id == countOfId.size()) {
          countOfId.add(0);
          groupOfId.add(heads.intern(block, from, from + block[at + 1]));
        }
        countOfId.elements()[id]++;
      }
    }

    private void arrange() {
      groupStarts = new int[groups() + 2];
      for (int id = 0; id < size(); id++) {
        groupStarts[groupOfId.getInt(id) + 2]++;
      }
      for (int g = 2; g < groupStarts.length; g++) {
        groupStarts[g] += groupStarts[g - 1];
      }
      ids = new int[size()];
      for (int id = 0; id < size(); id++) {
        ids[groupStarts[groupOfId.getInt(id) + 1]++] = id;
      }
    }

    public int size() {
      return records.size();
    }

    public int groups() {
      return heads.size();
    }

    /** The group's first record. The next group's is its end. */
    public int first(int group) {
      return groupStarts[group];
    }

    public int count(int record) {
      return countOfId.getInt(ids[record]);
    }

    /** The array in which {@link #start} and {@link #end} locate a record. */
    public int[] contents() {
      return records.contents();
    }

    public int start(int record) {
      return records.start(ids[record]);
    }

    public int end(int record) {
      return records.end(ids[record]);
    }
  }
}
