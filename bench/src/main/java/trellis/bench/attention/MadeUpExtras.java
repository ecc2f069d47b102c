package trellis.bench.attention;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import trellis.bench.checks.Transfers;
import trellis.bench.kernels.AttentionBatch;
import trellis.kernels.Attention.Extras;
import trellis.kernels.Attention.Needs;
import trellis.kernels.DataType;
import trellis.kernels.Matrix;
import trellis.kernels.VisibleBlocks;

/**
 * Makes the inputs that hooks and sparse attention read, for one batch.
 *
 * @param filler how many rows the operands have after the last sequence
 */
record MadeUpExtras(AttentionBatch batch, int filler, Transfers transfers, RandomGenerator random) {
  /** Random parameters, since zeros would hide a wrong index, and in training a random key. */
  Extras of(Needs needs, Features features, boolean training) {
    Matrix parameters =
        needs.parameters() == 0
            ? null
            : transfers.put(
                DataType.F32, Transfers.normal(random, batch.heads(), needs.parameters()));
    Matrix key = training ? transfers.ints(random.nextInt(), random.nextInt()) : null;
    return new Extras(parameters, key, 0)
        .withData(needs.data() == 0 ? null : transfers.put(DataType.F32, documents(needs.data())))
        .withBlocks(features.blocks() == 0 ? null : blocks(features.blocks()));
  }

  /**
   * Each column numbers a sequence's documents, which take from a 32nd to a quarter of it. The
   * peers' script cuts the same ones. Numbers start well above 0, so that they also serve as the
   * length of a prefix.
   */
  private double[][] documents(int columns) {
    int[] starts = AttentionBatch.offsets(batch.keys());
    double[][] data = new double[starts[starts.length - 1] + filler][columns];
    int cuts = 0;
    for (int column = 0; column < columns; column++) {
      for (int s = 0; s < batch.keys().size(); s++) {
        int length = batch.keys().get(s);
        for (int start = 0, number = Math.min(length / 3, 40) + 1; start < length; number++) {
          int end = start + length / 32 + 1 + Shape.spread(cuts++, length / 4 - length / 32);
          for (; start < Math.min(end, length); start++) {
            data[starts[s] + start][column] = number;
          }
        }
      }
    }
    return data;
  }

  /** The queries of a block share a list: their own block, the first, and others at random. */
  private VisibleBlocks blocks(int count) {
    int rows = AttentionBatch.total(batch.queries()) + filler;
    int[] lists = new int[rows * count];
    Arrays.fill(lists, -1);
    int row = 0;
    for (int length : batch.queries()) {
      List<Integer> list = new ArrayList<>();
      for (int i = 0; i < length; i++, row++) {
        if (i % Features.BLOCK_SIZE == 0) {
          int own = i / Features.BLOCK_SIZE;
          int choices = batch.causal() ? own + 1 : Math.ceilDiv(length, Features.BLOCK_SIZE);
          list =
              IntStream.concat(IntStream.of(own, 0), random.ints(0, choices))
                  .distinct()
                  .limit(Math.min(count, choices))
                  .boxed()
                  .toList();
        }
        for (int n = 0; n < list.size(); n++) {
          lists[row * count + n] = list.get(n);
        }
      }
    }
    return new VisibleBlocks(
        transfers.ints(lists).reshape(rows, count), count, Features.BLOCK_SIZE);
  }
}
