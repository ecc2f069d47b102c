package trellis.kernels;

import static trellis.kernels.DataType.F32;
import static trellis.kernels.DataType.I32;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Multi-head scaled dot-product attention over ragged batches. Head h is the columns from {@code h
 * * headSize}. Head sizes are the multiples of 16 up to 128, and of 32 up to 256. Operands may be
 * column slices.
 *
 * <p>Keys and values may have fewer heads than queries, as their width says. Each is then shared by
 * a group of neighbouring query heads.
 */
public interface Attention {
  /** Runs a pass with this implementation's kernels: a device's own, or a variant's. */
  void run(Pass pass);

  /** What this implementation wants in the {@link Extras} of each pass. */
  default Needs needs() {
    return new Needs(0, false);
  }

  /** How many rows a block of a user's kernel owns, or 0 for the built-in kernels. */
  default int tile() {
    return 0;
  }

  /** Whether a head may have some size. */
  static boolean isHeadSize(int size) {
    return size > 0 && size <= 256 && size % (size > 128 ? 32 : 16) == 0;
  }

  /**
   * What a variant's hooks read.
   *
   * @param parameters how many learned numbers each head has
   * @param random whether it draws random numbers in training
   */
  record Needs(int parameters, boolean random) {
    /** Throws if a pass lacks the parameters. */
    public void requireIn(Pass pass) {
      Extras extras = pass.extras();
      Matrix given = extras == null ? null : extras.parameters();
      if (parameters > 0 && (given == null || given.columns() != parameters)) {
        throw new IllegalArgumentException(
            "this attention needs " + parameters + " learned numbers for each head");
      }
    }
  }

  /**
   * The inputs that only a variant's hooks read.
   *
   * @param parameters F32 [heads, {@link Needs#parameters}]
   * @param key in training, as a {@link Dropout}'s, and so is {@code site}
   */
  record Extras(@Nullable Matrix parameters, @Nullable Matrix key, int site) {
    public Extras {
      Require.matrix("the random key", key, I32, 1, 2);
    }
  }

  /** The operations of attention. */
  sealed interface Pass extends Op {
    Operands in();

    @Nullable Extras extras();

    @Override
    default List<Matrix> workingOperands() {
      return List.of(in().q());
    }
  }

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
      Sequences queries,
      Sequences keys,
      int heads,
      boolean causal,
      @Nullable Matrix positions,
      @Nullable Extras extras) {
    public Layout {
      if (queries.count() != keys.count()) {
        throw new IllegalArgumentException("queries and keys must have equally many sequences");
      }
      if (heads < 1) {
        throw new IllegalArgumentException("attention cannot have " + heads + " heads");
      }
      requireExtras(extras, heads);
    }

    public Layout(
        Sequences queries, Sequences keys, int heads, boolean causal, @Nullable Matrix positions) {
      this(queries, keys, heads, causal, positions, null);
    }

    public Layout with(@Nullable Extras newExtras) {
      return new Layout(queries, keys, heads, causal, positions, newExtras);
    }

    public Layout(Sequences queries, Sequences keys, int heads, boolean causal) {
      this(queries, keys, heads, causal, null);
    }
  }

  /** Queries [query rows, width], and keys and values [key rows, key width]; or their gradients. */
  record Operands(Matrix q, Matrix k, Matrix v) {
    /** How many query heads share each head of keys and values. */
    public int headsPerKey() {
      return q.columns() / k.columns();
    }
  }

  /**
   * The keys and values of growing hypotheses, one for each row of a step. Nothing in it is ever
   * moved: a hypothesis finds its past through its ancestors.
   *
   * @param keys [rows * maxLength, key width]: what row r added at position t lies at {@code t *
   *     rows + r}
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
  record Forward(Layout layout, Operands in, Matrix out, Matrix statistics) implements Pass {
    public Forward {
      requireOperands(in, layout.heads(), out);
      Require.matrix("the statistics", statistics, F32, out.rows(), layout.heads());
      Require.matrix("the positions", layout.positions(), I32, 1, out.rows());
    }

    @Override
    public @Nullable Extras extras() {
      return layout.extras();
    }

    @Override
    public List<IndexRule> indexRules() {
      return bounds(layout, in, /* keysPacked= */ false);
    }
  }

  /**
   * Computes the gradients of q, k and v.
   *
   * @param scratch F32 [query rows, heads]
   */
  record Backward(
      Layout layout,
      Operands in,
      Matrix out,
      Matrix statistics,
      Matrix dOut,
      Operands gradients,
      Matrix scratch)
      implements Pass {
    public Backward {
      requireOperands(in, layout.heads(), out);
      Require.alike("dOut and dQ", out, dOut, gradients.q());
      Require.alike("dK and dV", in.k(), gradients.k(), gradients.v());
      Require.matrix("the statistics", statistics, F32, out.rows(), layout.heads());
      Require.matrix("the scratch", scratch, F32, out.rows(), layout.heads());
      Require.matrix("the positions", layout.positions(), I32, 1, out.rows());
      for (Matrix gradient : List.of(gradients.q(), gradients.k(), gradients.v())) {
        Require.apart("a gradient", gradient, in.q(), in.k(), in.v(), out, dOut);
      }
    }

    @Override
    public @Nullable Extras extras() {
      return layout.extras();
    }

    @Override
    public List<IndexRule> indexRules() {
      return bounds(layout, in, /* keysPacked= */ true);
    }
  }

  /** Computes the F32 gradient of a variant's learned parameters, or adds to it. */
  record ParameterGradient(
      Layout layout, Operands in, Matrix dOut, Matrix gradient, boolean accumulate)
      implements Pass {
    public ParameterGradient {
      requireOperands(in, layout.heads(), dOut);
      Require.matrix("the positions", layout.positions(), I32, 1, dOut.rows());
      Require.matrix("the gradient", gradient, F32, layout.heads(), gradient.columns());
    }

    /** What standard attention says to this pass. */
    public static IllegalArgumentException withoutParameters() {
      return new IllegalArgumentException("this attention has no learned parameters");
    }

    @Override
    public @Nullable Extras extras() {
      return layout.extras();
    }

    @Override
    public List<IndexRule> indexRules() {
      return bounds(layout, in, /* keysPacked= */ true);
    }
  }

  /**
   * One step of causal self-attention: adds each row's key and value to the cache, and attends to
   * them and to the row's past. Idle rows give zeros.
   */
  record Step(Operands in, int heads, Cache cache, Matrix out, @Nullable Extras extras)
      implements Pass {
    public Step {
      int rows = out.rows();
      requireOperands(in, heads, out);
      requireExtras(extras, heads);
      Require.matrix("the new keys", in.k(), out.type(), rows, in.k().columns());
      Require.matrix("the cache", cache.keys(), out.type(), cache.keys().rows(), in.k().columns());
      Require.alike("the cache", cache.keys(), cache.values());
      Require.matrix("the positions", cache.positions(), I32, 1, rows);
      Require.matrix("the ancestors", cache.ancestors(), I32, rows, cache.ancestors().columns());
    }

    public Step(Operands in, int heads, Cache cache, Matrix out) {
      this(in, heads, cache, out, null);
    }

    @Override
    public List<IndexRule> indexRules() {
      int held = cache.keys().rows() / Math.max(1, out.rows());
      int length = Math.min(cache.ancestors().columns(), held);
      return List.of(new IndexRules.Past(cache.positions(), cache.ancestors(), length));
    }
  }

  private static List<IndexRule> bounds(Layout layout, Operands in, boolean keysPacked) {
    return List.of(
        new IndexRules.Bounds("query", layout.queries(), in.q().rows(), true),
        new IndexRules.Bounds("key", layout.keys(), in.k().rows(), keysPacked));
  }

  private static void requireExtras(@Nullable Extras extras, int heads) {
    Matrix parameters = extras == null ? null : extras.parameters();
    if (parameters != null) {
      Require.matrix("the learned parameters", parameters, F32, heads, parameters.columns());
    }
  }

  private static void requireOperands(Operands in, int heads, Matrix out) {
    int width = in.q().columns();
    if (heads < 1 || width % heads != 0 || !isHeadSize(width / heads)) {
      throw new IllegalArgumentException(
          "a head's size must be a multiple of 16 up to 128, or of 32 up to 256, but "
              + heads
              + " heads share "
              + width
              + " columns");
    }
    Require.alike("the queries and the output", in.q(), out);
    int keyWidth = in.k().columns();
    if (keyWidth == 0 || keyWidth % (width / heads) != 0 || width % keyWidth != 0) {
      throw new IllegalArgumentException(
          "the keys must have a number of heads of %d that divides %d, but are %s"
              .formatted(width / heads, heads, in.k()));
    }
    Require.matrix("the keys", in.k(), out.type(), in.k().rows(), keyWidth);
    Require.alike("the values", in.k(), in.v());
    Require.apart("the output", out, in.q(), in.k(), in.v());
  }
}
