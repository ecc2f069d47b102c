package trellis.kernels.cuda.attention;

import java.util.Map;
import trellis.kernels.Sequences;
import trellis.kernels.cuda.Grid;
import trellis.kernels.cuda.KernelSource;
import trellis.kernels.cuda.runtime.Card;

/**
 * The compile-time settings of a tensor-core attention kernel, as attention_passes.cuh names them.
 *
 * @param warps the warps that share a head
 * @param warpRows the queries or keys that each of them owns
 * @param step the rows of the other side that stream past at once
 * @param stages the buffers for those
 * @param teams the heads in a block
 * @param blocks how many blocks must fit a multiprocessor's registers; 0 leaves it to the compiler
 */
record AttentionTiling(
    int headSize, int warps, int warpRows, int step, int stages, int teams, int blocks) {
  AttentionTiling {
    if (warps < 1 || teams < 1 || warpRows < 1 || step < 1) {
      throw new IllegalArgumentException("WARPS, TEAMS, WARP_ROWS and STEP must be positive");
    }
  }

  /** The tile that most of the sequences in so many rows fit: 16, 32 or 64. */
  static int sentenceTile(Sequences sequences, int rows) {
    return sequences.maxLength() <= 16 ? 16 : typicalLength(sequences, rows) <= 32 ? 32 : 64;
  }

  /** The host knows no lengths, but batches fill their rows closely. */
  static int typicalLength(Sequences sequences, int rows) {
    return Math.min(sequences.maxLength(), rows / Math.max(1, sequences.count()));
  }

  static AttentionTiling forSentences(int headSize, int heads, int tile, int step) {
    int teams = 1;
    while (2 * teams * tile * headSize <= 2048
        && 2 * teams * tile <= 64
        && heads % (2 * teams) == 0) {
      teams *= 2;
    }
    // At the other sizes the compiler would spill a few registers to fit one more block.
    int blocks = headSize == 32 || headSize == 64 || headSize == 128 ? 0 : 1;
    return new AttentionTiling(headSize, tile / 16, 16, step, 1, teams, blocks);
  }

  // The long tiles are the largest that leave no register to spill: reads of shared memory bound
  // these kernels, and a larger tile does more products for each.
  static AttentionTiling forLongForward(int headSize) {
    if (headSize > 128) {
      return new AttentionTiling(headSize, 4, 16, 32, 2, 1, 1);
    }
    return new AttentionTiling(headSize, 4, 32, headSize <= 64 ? 64 : 32, 2, 1, 0);
  }

  static AttentionTiling forLongQueries(int headSize) {
    if (headSize > 128) {
      return new AttentionTiling(headSize, 4, 16, 16, 2, 1, 1);
    }
    return new AttentionTiling(headSize, 4, 32, 32, 2, 1, 0);
  }

  static AttentionTiling forLongKeys(int headSize) {
    if (headSize > 128) {
      return forLongQueries(headSize);
    }
    return new AttentionTiling(
        headSize, 4, headSize <= 64 ? 32 : 16, headSize <= 64 ? 32 : 64, 2, 1, 0);
  }

  /** This tiling, except for the settings that are given by their macros' names. */
  AttentionTiling with(Map<String, Integer> settings) {
    return new AttentionTiling(
        headSize,
        settings.getOrDefault("WARPS", warps),
        settings.getOrDefault("WARP_ROWS", warpRows),
        settings.getOrDefault("STEP", step),
        settings.getOrDefault("STAGES", stages),
        settings.getOrDefault("TEAMS", teams),
        settings.getOrDefault("BLOCKS", blocks));
  }

  /** This tiling with the two sides alike, so that they can take turns as the owned one. */
  AttentionTiling square() {
    return with(Map.of("STEP", tile()));
  }

  AttentionRoutes.Tile route(boolean ownsKeys) {
    return new AttentionRoutes.Tile(ownsKeys, warps, warpRows, step);
  }

  int tile() {
    return warps * warpRows;
  }

  Grid grid(long count, boolean backward) {
    return new Grid(Math.toIntExact(count), 1, 32 * warps * teams, sharedBytes(backward));
  }

  /**
   * Adds the settings to a source.
   *
   * @param oneStep whether no sequence needs a second step, so that the loop can be left out
   */
  KernelSource configure(Card card, KernelSource source, boolean backward, boolean oneStep) {
    if (sharedBytes(backward) > card.sharedBytes()) {
      throw new IllegalArgumentException(
          "these tiles need "
              + (sharedBytes(backward) >> 10)
              + " KB of shared memory, not "
              + (card.sharedBytes() >> 10));
    }
    return source
        .define("WARPS", warps)
        .define("WARP_ROWS", warpRows)
        .define("STEP", step)
        .define("STAGES", stages)
        .define("TEAMS", teams)
        .define("BLOCKS", blocks)
        .define("ONE_STEP", oneStep ? 1 : 0)
        .define("SHARED_BYTES", sharedBytes(backward));
  }

  private int sharedBytes(boolean backward) {
    int columns = Math.ceilDiv(headSize, 16) * 16;
    int pitch = 2 * columns + (columns % 64 == 0 ? 0 : 16);
    int sideRow = 2 * pitch + 2 * Float.BYTES;
    return teams * (tile() * (backward ? sideRow : pitch) + stages * step * sideRow);
  }
}
