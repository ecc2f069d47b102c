package trellis.kernels.cuda.attention;

import trellis.kernels.Attention.Entries;
import trellis.kernels.Attention.Operands;
import trellis.kernels.Attention.Prefill;
import trellis.kernels.Attention.Step;
import trellis.kernels.DataType;
import trellis.kernels.Matrix;
import trellis.kernels.Pages;
import trellis.kernels.cuda.Grid;
import trellis.kernels.cuda.KernelSource;
import trellis.kernels.cuda.runtime.CudaContext;
import trellis.kernels.cuda.runtime.CudaMemory;

/**
 * Launches the kernels of a paged cache: attention_decode.cu and attention_prefill.cu.
 *
 * @param attention has the device, the hooks, and the setting SPLITS
 */
record PagedAttention(CudaAttention attention) {
  private static final int WARPS = 4;
  private static final int COPYING_THREADS = 256;
  private static final int MERGING_THREADS = 256;

  /** With twice the blocks that fit at once, a long slot's need not wait for a short slot's. */
  private static final int WAVES = 2;

  /** A block should have some runs of keys for each warp, at least when its slot is full. */
  private static final int LEAST_KEYS_PER_BLOCK = 256;

  private static final int MAX_SPLITS = 256;

  void step(Step op, Pages pages) {
    CudaContext device = attention.device();
    int size = op.in().q().columns() / op.heads();
    int valueSize = op.out().columns() / op.heads();
    int queries = op.out().rows() / pages.slots() * op.in().headsPerKey();
    int rows = tileRows(queries, size);
    // As many as leave no register to spill.
    int resident =
        size > 128 || (size > 64 && rows > 8) || device.precision() == DataType.F32 ? 2 : 3;
    int keyHeads = op.heads() / op.in().headsPerKey();
    int tiles = Math.multiplyExact(pages.slots() * keyHeads, Math.ceilDiv(queries, rows));
    if (tiles == 0) {
      return;
    }
    int window = op.scoring().window();
    long keys = window > 0 ? Math.min(window, pages.capacity()) : pages.capacity();
    int wanted = WAVES * resident * device.card().multiprocessors() / tiles;
    int most = Math.clamp(keys / LEAST_KEYS_PER_BLOCK, 1, MAX_SPLITS);
    int splits = attention.settings().getOrDefault("SPLITS", Math.clamp(wanted, 1, most));
    KernelSource source =
        attention
            .source("decode", AttentionMacros.of(op))
            .define("ROWS", rows)
            .define("SPLITS", splits)
            .define("DECODE_WARPS", WARPS)
            .define("DECODE_BLOCKS", resident);
    int heads = op.out().rows() * op.heads();
    Matrix partial =
        splits == 1
            ? null
            : AttentionScratch.PARTS.words(device, (long) heads * splits, valueSize + 2);
    device
        .kernel(source, "attention_decode")
        .launch(new Grid(tiles, splits, 32 * WARPS, 0), op, partial);
    if (splits > 1) {
      device
          .kernel(source, "attention_decode_merge")
          .launch(new Grid(heads, Math.ceilDiv(valueSize, 32), MERGING_THREADS, 0), op, partial);
    }
  }

  private int tileRows(int queries, int headSize) {
    if (attention.device().precision() == DataType.F32) {
      return Math.min(queries, 4);
    }
    return queries > 8 && headSize <= 128 ? 16 : 8;
  }

  /** Stores a chunk's keys and values, and loads all those that its pass reads. */
  void exchange(Prefill op) {
    Operands in = op.in();
    copy("attention_store_entries", op.newKeys(), op.newValues(), op.cache());
    copy("attention_load_entries", in.k(), in.v(), op.cache());
    op.cache()
        .copies()
        .ifPresent(copies -> copy("attention_store_entries", in.k(), in.v(), copies));
  }

  /** As {@link Pages.Positions}. */
  void positions(Matrix steps, Matrix prompts, Matrix out) {
    attention
        .device()
        .kernel(source(attention.device().precision()), "attention_positions")
        .launch(Grid.covering(steps.size(), COPYING_THREADS, COPYING_THREADS), steps, prompts, out);
  }

  private static KernelSource source(DataType stored) {
    return KernelSource.builtIn("attention_prefill.cu")
        .define("HEAD_SIZE", CudaMemory.VECTOR)
        .define("ATTENTION_STORED", AttentionMacros.storedType(stored));
  }

  private void copy(String kernel, Matrix keys, Matrix values, Entries cache) {
    CudaMemory.requireVectors(keys, values, cache.keys(), cache.values());
    KernelSource source = source(cache.keys().type());
    Grid grid = Grid.covering(keys.size() / CudaMemory.VECTOR, COPYING_THREADS, COPYING_THREADS);
    attention.device().kernel(source, kernel).launch(grid, keys, values, cache);
  }
}
