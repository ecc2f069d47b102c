package trellis.bench.attention;

/** The ways in which a model calls attention. */
public enum Mode {
  /** Each token of a sequence sees all of them. */
  PLAIN("plain"),
  /** Each token sees itself and those before it. */
  CAUSAL("causal"),
  /** Queries see the keys of another sequence, which has a length of its own. */
  CROSS("cross"),
  /** Causal attention in search: a token at a time, against a cache. */
  STEP("step by step"),
  /** Cross-attention in search: each query is a sequence, which is told its position. */
  CROSS_STEP("cross, a query at a time"),
  /** A language model's steps: a few queries against a paged cache. */
  DECODE("decoding");

  final String description;

  Mode(String description) {
    this.description = description;
  }

  boolean isCausal() {
    return this == CAUSAL || this == STEP || this == DECODE;
  }

  boolean isCross() {
    return this == CROSS || this == CROSS_STEP;
  }

  boolean isSearch() {
    return this == STEP || this == CROSS_STEP || this == DECODE;
  }
}
