package trellis.bench.attention;

import java.util.Arrays;
import java.util.stream.IntStream;
import trellis.kernels.Device;
import trellis.kernels.VisibleBlocks;

/** The host's copy of {@link VisibleBlocks} that have one list for each query. */
final class BlockLists {
  private final int[] lists;
  private final int length;
  private final int size;

  BlockLists(Device device, VisibleBlocks blocks) {
    lists = device.readInts(blocks.lists());
    length = blocks.length();
    size = blocks.size();
  }

  private IntStream of(int row) {
    return Arrays.stream(lists, row * length, (row + 1) * length).filter(block -> block >= 0);
  }

  /** Hides those of a query's first {@code keys} scores that lie in no block of its list. */
  void hide(int row, double[] scores, int keys) {
    for (int start = 0; start < keys; start += size) {
      int block = start / size;
      if (of(row).noneMatch(listed -> listed == block)) {
        Arrays.fill(scores, start, Math.min(keys, start + size), Double.NEGATIVE_INFINITY);
      }
    }
  }

  /** The share of the first sequence's scores that the lists leave. */
  double visibleShare(int tokens, boolean causal) {
    double all = 0;
    double left = 0;
    for (int i = 0; i < tokens; i++) {
      int seen = causal ? i + 1 : tokens;
      all += seen;
      left += of(i).map(block -> Math.clamp(seen - block * size, 0, size)).sum();
    }
    return left / all;
  }
}
