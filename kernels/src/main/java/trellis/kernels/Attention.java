package trellis.kernels;

import org.jspecify.annotations.Nullable;

/**
 * Multi-head scaled dot-product attention over ragged batches. Head h is the columns from {@code h
 * * headSize}, and head sizes are the multiples of 16 up to 128. Operands may be column slices.
 */
public interface Attention {
  /**
   * Query sequence i attends to key sequence i. A query with no keys gives zeros.
   *
   * <p>Queries are packed, and so are keys where there is a backward pass. Rows after the last
   * sequence are filler: they may hold anything, and their outputs and gradients are zeros.
   *
   * @param causal whether query j of a sequence sees only keys 0 to j
   * @param positions I32 [1, query rows]: each query's position in its sentence, where that is not
   *     its place in its sequence, as in search. Only variants of attention read it
   */
  record Layout(
      Sequences queries, Sequences keys, int heads, boolean causal, @Nullable Matrix positions) {
    public Layout {
      if (queries.count() != keys.count()) {
        throw new IllegalArgumentException("queries and keys must have equally many sequences");
      }
      if (heads < 1) {
        throw new IllegalArgumentException("attention cannot have " + heads + " heads");
      }
    }

    public Layout(Sequences queries, Sequences keys, int heads, boolean causal) {
      this(queries, keys, heads, causal, null);
    }
  }

  /** Queries [query rows, width], and keys and values [key rows, width]; or their gradients. */
  record Operands(Matrix q, Matrix k, Matrix v) {}

  /**
   * The keys and values of growing hypotheses, one for each row of a step. Nothing in it is ever
   * moved: a hypothesis finds its past through its ancestors.
   *
   * @param keys [rows * maxLength, width]: what row r added at position t lies at {@code t * rows +
   *     r}
   * @param values like {@code keys}
   * @param positions I32 [1, rows]: the position that each row adds now, or -1 if it is idle
   * @param ancestors I32 [rows, maxLength]: the row that added each earlier position
   */
  record Cache(Matrix keys, Matrix values, Matrix positions, Matrix ancestors) {}

  /**
   * Computes {@code out} [query rows, width].
   *
   * @param statistics F32 [query rows, heads], for whatever the backward pass wants remembered
   */
  void forward(Layout layout, Operands in, Matrix out, Matrix statistics);

  /**
   * Computes the gradients of q, k and v.
   *
   * @param scratch F32 [query rows, heads]
   */
  void backward(
      Layout layout,
      Operands in,
      Matrix out,
      Matrix statistics,
      Matrix dOut,
      Operands gradients,
      Matrix scratch);

  /**
   * One step of causal self-attention: adds each row's key and value to the cache, and attends to
   * them and to the row's past. Idle rows give zeros.
   */
  void step(Operands in, int heads, Cache cache, Matrix out);
}
