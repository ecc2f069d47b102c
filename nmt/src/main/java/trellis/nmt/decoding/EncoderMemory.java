package trellis.nmt.decoding;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;
import trellis.kernels.Device;
import trellis.kernels.Elementwise;
import trellis.kernels.JobTable.Rows;
import trellis.kernels.Matrix;

/**
 * What the encoders of an ensemble made of the sentences in flight: a row for each token, in a
 * matrix for each member. Sentences may share a block of rows, which is free again when all of them
 * have been released.
 */
final class EncoderMemory implements AutoCloseable {
  private static final class Block {
    final int end;
    int sentences;

    Block(int end, int sentences) {
      this.end = end;
      this.sentences = sentences;
    }
  }

  private final Device device;
  private final List<Matrix> ofMembers = new ArrayList<>();
  private final NavigableMap<Integer, Block> blocks = new TreeMap<>();
  private int version;

  /** With the given number of columns for each member. */
  EncoderMemory(Device device, List<Integer> widths) {
    this.device = device;
    widths.forEach(width -> ofMembers.add(device.allocate(device.precision(), 1, width)));
  }

  Matrix of(int member) {
    return ofMembers.get(member);
  }

  /** Changes when the matrices move. */
  int version() {
    return version;
  }

  /** The first row of a new block, in the first gap that holds it. */
  int take(int rows, int sentences) {
    int start = 0;
    for (Map.Entry<Integer, Block> block : blocks.entrySet()) {
      if (block.getKey() - start >= rows) {
        break;
      }
      start = block.getValue().end;
    }
    int capacity = ofMembers.getFirst().rows();
    if (start + rows > capacity) {
      grow(start, Math.max(start + rows, 2 * capacity));
    }
    blocks.put(start, new Block(start + rows, sentences));
    return start;
  }

  private void grow(int used, int capacity) {
    version++;
    for (int i = 0; i < ofMembers.size(); i++) {
      Matrix old = ofMembers.get(i);
      Matrix larger = device.allocate(old.type(), capacity, old.columns());
      if (used > 0) {
        device.run(new Elementwise.Copy(old.rows(0, used), larger.rows(0, used)));
      }
      ofMembers.set(i, larger);
      old.buffer().close();
    }
  }

  void release(Rows sentence) {
    Map.Entry<Integer, Block> block = Objects.requireNonNull(blocks.floorEntry(sentence.start()));
    if (--block.getValue().sentences == 0) {
      blocks.remove(block.getKey());
    }
  }

  @Override
  public void close() {
    ofMembers.forEach(matrix -> matrix.buffer().close());
  }
}
