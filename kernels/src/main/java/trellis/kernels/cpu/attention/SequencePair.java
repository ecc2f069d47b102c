package trellis.kernels.cpu.attention;

/**
 * The rows of one sequence of queries, and those of its keys.
 *
 * @param offset the first query's position
 */
record SequencePair(int firstQuery, int queries, int firstKey, int keys, int offset) {
  /**
   * Some queries of a head, with those of the keys from one position up to another that they see.
   */
  ScoreRules.Tile tile(
      ScoreRules rules, int head, int first, int count, int lanes, int from, int to) {
    int position = offset + first;
    int begin = Math.max(from, rules.firstKey(position));
    int end = Math.min(to, rules.keysEnd(position + count - 1, keys));
    return new ScoreRules.Tile(
        head,
        firstQuery + first,
        position,
        count,
        lanes,
        Math.min(begin, end),
        Math.max(0, end - begin));
  }
}
