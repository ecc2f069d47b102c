package trellis.kernels.cuda;

/** A launch's shape: blocks in two dimensions, each one's threads, and its dynamic shared bytes. */
public record Grid(int blocksX, int blocksY, int threads, int sharedBytes) {
  public Grid {
    if (blocksX < 0
        || blocksY < 0
        || blocksY > 65_535
        || threads < 1
        || threads > 1024
        || sharedBytes < 0) {
      throw new IllegalArgumentException(
          "a grid has up to 65,535 rows of blocks, of 1 to 1,024 threads, unlike "
              + blocksX
              + " x "
              + blocksY
              + " of "
              + threads);
    }
  }

  public static Grid of(int blocks, int threads) {
    return new Grid(blocks, 1, threads, 0);
  }

  /** Enough blocks for {@code items}, where one block takes {@code itemsPerBlock}. */
  public static Grid covering(long items, int itemsPerBlock, int threads) {
    return of(Math.toIntExact(Math.ceilDiv(items, itemsPerBlock)), threads);
  }
}
