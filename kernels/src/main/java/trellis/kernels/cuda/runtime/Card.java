package trellis.kernels.cuda.runtime;

/**
 * What the driver says of a card.
 *
 * @param capability such as 90 for sm_90
 * @param sharedBytes the most shared memory that a block can have
 * @param driverMajor the newest CUDA release that the driver runs
 */
public record Card(
    String name,
    int capability,
    int multiprocessors,
    int cacheBytes,
    int sharedBytes,
    int driverMajor) {}
