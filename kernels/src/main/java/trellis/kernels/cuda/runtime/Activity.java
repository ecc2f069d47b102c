package trellis.kernels.cuda.runtime;

/**
 * What the host has asked of a GPU so far.
 *
 * @param launches kernels and products issued outside graphs
 * @param capturedLaunches those put into graphs
 * @param waits times that the host waited for all earlier work
 */
public record Activity(
    long launches,
    long capturedLaunches,
    long graphLaunches,
    long allocations,
    long waits,
    long bytesRead) {}
