package trellis.nmt.checkpoint;

/**
 * What encoding found in the training set.
 *
 * @param pairs those that are trained on
 * @param empty those left out for an empty side
 * @param tooLong those left out for their length
 * @param longestSource in pieces
 * @param lengthRatio target pieces for each source piece
 */
public record CorpusFacts(
    long pairs, long empty, long tooLong, int longestSource, double lengthRatio) {}
