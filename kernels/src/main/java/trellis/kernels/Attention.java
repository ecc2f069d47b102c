package trellis.kernels;

import static trellis.kernels.DataType.F32;
import static trellis.kernels.DataType.I32;

import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Multi-head scaled dot-product attention over ragged batches. Head h is the columns from {@code h
 * * headSize}. Head sizes are the multiples of 8 up to 256. Operands may be column slices.
 *
 * <p>Keys and values may have fewer heads than queries, as the keys' width says. Each is then
 * shared by a group of neighbouring query heads. The heads of the values, and so those of the
 * output, may be narrower than the keys'.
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
    return size > 0 && size <= 256 && size % 8 == 0;
  }

  /**
   * What a variant's hooks read.
   *
   * @param parameters how many learned numbers each head has
   * @param random whether it draws random numbers in training
   * @param data how many numbers each token has
   */
  record Needs(int parameters, boolean random, int data) {
    public Needs(int parameters, boolean random) {
      this(parameters, random, 0);
    }

    /** Throws if a pass lacks the parameters or the data. */
    public void requireIn(Pass pass) {
      Extras extras = Extras.orNone(pass.extras());
      require(parameters, extras.parameters(), " learned numbers for each head");
      require(data, extras.data(), " numbers of data for each token, in a whole pass");
    }

    private static void require(int count, @Nullable Matrix given, String what) {
      if (count > 0 && (given == null || given.columns() != count)) {
        throw new IllegalArgumentException("this attention needs " + count + what);
      }
    }
  }

  /**
   * The inputs that plain attention does without.
   *
   * @param parameters for a variant's hooks: F32 [heads, {@link Needs#parameters}]
   * @param key for them in training, as a {@link Dropout}'s, and so is {@code site}
   * @param bias F32 [heads, buckets], if the {@link Scoring} has buckets
   * @param data for the hooks: F32 [key rows, {@link Needs#data}]. A query reads the row of the key
   *     at its own position
   */
  record Extras(
      @Nullable Matrix parameters,
      @Nullable Matrix key,
      int site,
      @Nullable Matrix bias,
      @Nullable Matrix data,
      @Nullable VisibleBlocks blocks) {
    /** No further input. */
    public static final Extras NONE = new Extras(null, null, 0);

    public Extras {
      Require.matrix("the random key", key, I32, 1, 2);
    }

    public Extras(@Nullable Matrix parameters, @Nullable Matrix key, int site) {
      this(parameters, key, site, null, null, null);
    }

    public static Extras orNone(@Nullable Extras extras) {
      return extras == null ? NONE : extras;
    }

    public Extras withBias(@Nullable Matrix newBias) {
      return new Extras(parameters, key, site, newBias, data, blocks);
    }

    public Extras withData(@Nullable Matrix newData) {
      return new Extras(parameters, key, site, bias, newData, blocks);
    }

    public Extras withBlocks(@Nullable VisibleBlocks newBlocks) {
      return new Extras(parameters, key, site, bias, data, newBlocks);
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

  /** A pass over whole sequences. */
  sealed interface WholePass extends Pass {
    Layout layout();

    @Override
    default @Nullable Extras extras() {
      return layout().extras();
    }

    @Override
    default List<IndexRule> indexRules() {
      return AttentionChecks.bounds(layout(), in(), /* keysPacked= */ !(this instanceof Forward));
    }
  }

  /**
   * Query sequence i attends to key sequence i. A query with no keys gives zeros.
   *
   * <p>Queries are packed, and so are keys where there is a backward pass. Rows after the last
   * sequence are filler: they may hold anything, and their outputs and gradients are zeros.
   *
   * <p>Keys have the positions 0, 1, 2 and so on. So do queries, except that under a causal mask
   * the last query has the last key's position: 2 queries on 6 keys are at 4 and 5.
   *
   * @param causal whether a query sees only the keys up to its own position
   * @param positions I32 [1, query rows]: other positions for the queries. Under a causal mask, a
   *     window or a relative bias, those of a sequence count up by one
   */
  record Layout(
      Sequences queries,
      Sequences keys,
      int heads,
      boolean causal,
      @Nullable Matrix positions,
      @Nullable Extras extras,
      Scoring scoring) {
    public Layout {
      if (queries.count() != keys.count()) {
        throw new IllegalArgumentException("queries and keys must have equally many sequences");
      }
      if (heads < 1) {
        throw new IllegalArgumentException("attention cannot have " + heads + " heads");
      }
      AttentionChecks.parameters(extras, heads);
    }

    public Layout(
        Sequences queries,
        Sequences keys,
        int heads,
        boolean causal,
        @Nullable Matrix positions,
        @Nullable Extras extras) {
      this(queries, keys, heads, causal, positions, extras, Scoring.PLAIN);
    }

    public Layout(
        Sequences queries, Sequences keys, int heads, boolean causal, @Nullable Matrix positions) {
      this(queries, keys, heads, causal, positions, null);
    }

    public Layout(Sequences queries, Sequences keys, int heads, boolean causal) {
      this(queries, keys, heads, causal, null);
    }

    public Layout with(@Nullable Extras newExtras) {
      return new Layout(queries, keys, heads, causal, positions, newExtras, scoring);
    }

    public Layout with(Scoring newScoring) {
      return new Layout(queries, keys, heads, causal, positions, extras, newScoring);
    }

    /** Whether masks or biases must allow for a first query that is not at position 0. */
    public boolean isShifted() {
      return positions == null
          ? causal && !queries.equals(keys)
          : causal || scoring.readsPositions();
    }
  }

  /**
   * Queries [query rows, width], and keys and values with a row for each key; or their gradients.
   */
  record Operands(Matrix q, Matrix k, Matrix v) {
    /** How many query heads share each head of keys and values. */
    public int headsPerKey() {
      return q.columns() / k.columns();
    }

    /** The columns of the output. */
    public int outputWidth() {
      return k.columns() == 0 ? 0 : v.columns() * headsPerKey();
    }
  }

  /**
   * The keys and values of growing hypotheses, one for each row of a step. Nothing in it is ever
   * moved: a hypothesis finds its past through its ancestors.
   *
   * <p>With pages, a slot's hypotheses also see its prompt, whose length adds to their positions. A
   * row may then see keys that others add in the same step, as the tokens of a draft do.
   *
   * @param keys a row for each entry. Without pages, what row r added at position t lies at {@code
   *     t * rows + r}. With them, the type may also be BF16 or FP8, which clips at ±448
   * @param values like {@code keys}
   * @param positions I32 [1, rows]: the position that each row adds now, or -1 if it is idle
   * @param ancestors I32 [rows, maxLength]: the row that added each earlier position
   */
  record Cache(
      Matrix keys, Matrix values, Matrix positions, Matrix ancestors, @Nullable Pages pages) {
    public Cache(Matrix keys, Matrix values, Matrix positions, Matrix ancestors) {
      this(keys, values, positions, ancestors, null);
    }
  }

  /**
   * Computes {@code out} [query rows, output width].
   *
   * @param statistics F32 [query rows, heads], for whatever the backward pass wants remembered
   */
  record Forward(Layout layout, Operands in, Matrix out, Matrix statistics) implements WholePass {
    public Forward {
      AttentionChecks.whole(layout, in, out);
      Require.matrix("the statistics", statistics, F32, out.rows(), layout.heads());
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
      implements WholePass {
    public Backward {
      AttentionChecks.whole(layout, in, out);
      Require.alike("dOut", out, dOut);
      Require.alike("dQ", in.q(), gradients.q());
      Require.alike("dK", in.k(), gradients.k());
      Require.alike("dV", in.v(), gradients.v());
      Require.matrix("the statistics", statistics, F32, out.rows(), layout.heads());
      Require.matrix("the scratch", scratch, F32, out.rows(), layout.heads());
      for (Matrix gradient : List.of(gradients.q(), gradients.k(), gradients.v())) {
        Require.apart("a gradient", gradient, in.q(), in.k(), in.v(), out, dOut);
      }
    }
  }

  /** The {@link Extras} that can be learned. */
  enum Learned {
    PARAMETERS,
    BIAS,
    DATA
  }

  /** Computes the F32 gradient of one of the extras, or adds to it. */
  record ParameterGradient(
      Layout layout, Operands in, Matrix dOut, Matrix gradient, boolean accumulate, Learned of)
      implements WholePass {
    public ParameterGradient {
      AttentionChecks.whole(layout, in, dOut);
      Extras extras = Extras.orNone(layout.extras());
      Matrix learned =
          switch (of) {
            case PARAMETERS -> extras.parameters();
            case BIAS -> extras.bias();
            case DATA -> extras.data();
          };
      if (learned == null) {
        throw withoutParameters();
      }
      Require.alike("the gradient", learned, gradient);
    }

    /** The gradient of a variant's parameters. */
    public ParameterGradient(
        Layout layout, Operands in, Matrix dOut, Matrix gradient, boolean accumulate) {
      this(layout, in, dOut, gradient, accumulate, Learned.PARAMETERS);
    }

    /** What attention says to this pass if it reads no such input. */
    public static IllegalArgumentException withoutParameters() {
      return new IllegalArgumentException("this attention has no learned parameters");
    }
  }

  /**
   * One step of causal self-attention: adds each row's key and value to the cache, and attends to
   * them and to the row's past. Idle rows give zeros.
   */
  record Step(
      Operands in, int heads, Cache cache, Matrix out, @Nullable Extras extras, Scoring scoring)
      implements Pass {
    public Step {
      AttentionChecks.operands(in, heads, out);
      AttentionChecks.parameters(extras, heads);
      AttentionChecks.bias(scoring, extras, heads);
      AttentionChecks.cache(cache, in);
      if (extras != null && (extras.data() != null || extras.blocks() != null)) {
        throw new IllegalArgumentException("a step takes neither tokens' data nor lists of blocks");
      }
    }

    public Step(Operands in, int heads, Cache cache, Matrix out, @Nullable Extras extras) {
      this(in, heads, cache, out, extras, Scoring.PLAIN);
    }

    public Step(Operands in, int heads, Cache cache, Matrix out) {
      this(in, heads, cache, out, null);
    }

    @Override
    public List<IndexRule> indexRules() {
      Pages pages = cache.pages();
      int entries = cache.keys().rows();
      if (pages != null) {
        return List.of(
            new AttentionChecks.PagedPast(
                cache.positions(), cache.ancestors(), pages, entries / Pages.SIZE));
      }
      int length = Math.min(cache.ancestors().columns(), entries / Math.max(1, out.rows()));
      return List.of(new IndexRules.Past(cache.positions(), cache.ancestors(), length));
    }
  }

  /**
   * Some rows of a cache's keys and values.
   *
   * @param written I32 [1, new keys]: the row that each new key goes to; negative for none
   * @param read I32 [1, key rows]: the row that each key comes from; negative for none
   * @param copied like {@code read}: a further row that each key then goes to. Null if none does
   */
  record Entries(Matrix keys, Matrix values, Matrix written, Matrix read, @Nullable Matrix copied) {
    public Entries(Matrix keys, Matrix values, Matrix written, Matrix read) {
      this(keys, values, written, read, null);
    }

    /** Where the keys that were read are stored again, if any are. */
    public Optional<Entries> copies() {
      return Optional.ofNullable(copied).map(rows -> new Entries(keys, values, rows, read));
    }
  }

  /**
   * Reads a chunk of some prompts. It stores the chunk's keys and values in a cache, fills those of
   * {@code pass} from that cache, and runs that pass.
   *
   * @param newKeys a row for each query, and so has {@code newValues}
   */
  record Prefill(Forward pass, Matrix newKeys, Matrix newValues, Entries cache) implements Pass {
    public Prefill {
      Operands in = pass.in();
      Require.matrix("the new keys", newKeys, in.k().type(), in.q().rows(), in.k().columns());
      Require.matrix("the new values", newValues, in.v().type(), in.q().rows(), in.v().columns());
      AttentionChecks.storage(cache.keys(), cache.values(), newKeys, newValues);
      Require.matrix("the written entries", cache.written(), I32, 1, in.q().rows());
      Require.matrix("the read entries", cache.read(), I32, 1, in.k().rows());
      Require.matrix("the copied entries", cache.copied(), I32, 1, in.k().rows());
    }

    @Override
    public Operands in() {
      return pass.in();
    }

    @Override
    public @Nullable Extras extras() {
      return pass.extras();
    }

    @Override
    public List<IndexRule> indexRules() {
      Stream<IndexRule> entries =
          Stream.concat(Stream.of(cache.written(), cache.read()), Stream.ofNullable(cache.copied()))
              .map(rows -> new KnownInts.Below("entry", rows, cache.keys().rows()));
      return Stream.concat(pass.indexRules().stream(), entries).toList();
    }
  }
}
