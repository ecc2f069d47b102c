package trellis.kernels.cpu.onednn;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static trellis.kernels.cpu.onednn.Problem.Order.BY_COLUMNS;
import static trellis.kernels.cpu.onednn.Problem.Order.BY_ROWS;
import static trellis.kernels.cpu.onednn.Problem.Order.PACKED;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongFunction;
import trellis.kernels.foreign.CacheFolder;
import trellis.kernels.foreign.NativeLibrary;

/** The loaded library, which describes products. A {@link Multiplier} runs them. */
public final class OneDnn {
  private static final int CPU = 1;
  private static final int BF16 = 2, F32 = 3, S32 = 4, S8 = 5, U8 = 6;
  private static final int ANY_LAYOUT = 1;
  private static final int CALLERS_SCRATCH = 1;
  private static final int INFERENCE = 96;
  private static final int DIRECT = 1;
  private static final int QUERY_KERNEL = 8;
  static final int QUERY_WEIGHTS = 131;

  /** Weights are laid out as is best for so many rows, and serve any number. */
  private static final int USUAL_ROWS = 32;

  /** OpenMP may bind the thread that loads it to one core, so that thread is one of its own. */
  private static final CompletableFuture<Optional<OneDnn>> LOADING = new CompletableFuture<>();

  static {
    LOADING.completeAsync(
        () -> Installation.load(CacheFolder.of("onednn")).map(OneDnn::new),
        work -> Thread.ofPlatform().daemon().start(work));
  }

  private final NativeLibrary library;
  private final MemorySegment setThreads;
  private final long engine;
  private final long attributes;
  private final Map<Problem, Packing> packings = new HashMap<>();

  private OneDnn(NativeLibrary library) {
    this.library = library;
    setThreads = library.symbol("omp_set_num_threads");
    keepToThisThread();
    engine = library.create("dnnl_engine_create", CPU, 0);
    attributes = library.create("dnnl_primitive_attr_create");
    library.call("dnnl_primitive_attr_set_scratchpad_mode", attributes, CALLERS_SCRATCH);
  }

  /** The library, if this host can load it. */
  public static Optional<OneDnn> get() {
    return LOADING.join();
  }

  /** Whether this processor has a kernel for a method. Its stand-ins are slower than Java. */
  public boolean hasKernel(Method method) {
    var usual = new Problem(method, USUAL_ROWS, 512, 512, BY_ROWS, PACKED);
    try {
      String kernel =
          inspect(
              usual,
              plan ->
                  MemorySegment.ofAddress(query(plan, QUERY_KERNEL))
                      .reinterpret(Integer.MAX_VALUE)
                      .getString(0));
      return (kernel.startsWith("brg") || kernel.startsWith("jit"))
          && packing(method, 512, 512).bytes() > 0;
    } catch (IllegalStateException unimplemented) {
      return false;
    }
  }

  /** How weights of a shape must lie, to be a problem's packed factor. */
  public synchronized Packing packing(Method method, int outputs, int inputs) {
    return packings.computeIfAbsent(
        new Problem(method, USUAL_ROWS, inputs, outputs, BY_ROWS, PACKED),
        usual ->
            inspect(
                usual,
                plan -> {
                  long chosen = query(plan, QUERY_WEIGHTS);
                  var packing =
                      new Packing(library, library.create("dnnl_memory_desc_clone", chosen), usual);
                  if (!packing.keepsWords()) {
                    throw new IllegalStateException("oneDNN chose an unknown layout for " + usual);
                  }
                  return packing;
                }));
  }

  /** Looks at the plan that oneDNN makes when it may choose the weights' layout. */
  private <T> T inspect(Problem problem, LongFunction<T> look) {
    long plan = plan(problem, 0);
    try {
      return look.apply(plan);
    } finally {
      library.call("dnnl_primitive_desc_destroy", plan);
    }
  }

  /** A new primitive descriptor, which is the caller's to destroy. */
  long plan(Problem p) {
    return plan(
        p, p.right() == PACKED ? packing(p.method(), p.columns(), p.depth()).descriptor() : 0);
  }

  private long plan(Problem p, long packed) {
    keepToThisThread();
    boolean bytes = p.method() != Method.BF16_MATMUL;
    try (Arena arena = Arena.ofConfined()) {
      long a = dense(p, arena, bytes ? U8 : BF16, p.rows(), p.depth(), p.left());
      long b = packed != 0 ? library.create("dnnl_memory_desc_clone", packed) : right(p, arena);
      long c = dense(p, arena, bytes ? S32 : F32, p.rows(), p.columns(), BY_ROWS);
      try {
        if (p.method() != Method.INT8_CONVOLUTION) {
          return library.create(
              "dnnl_matmul_primitive_desc_create", engine, a, b, 0, c, attributes);
        }
        MemorySegment one = longs(arena, 1);
        MemorySegment none = longs(arena, 0);
        return library.create(
            "dnnl_convolution_forward_primitive_desc_create",
            new Object[] {
              engine, INFERENCE, DIRECT, a, b, 0, c, one, none, none, none, attributes
            });
      } finally {
        for (long descriptor : new long[] {a, b, c}) {
          library.call("dnnl_memory_desc_destroy", descriptor);
        }
      }
    }
  }

  private long right(Problem p, Arena arena) {
    int type = p.method() == Method.BF16_MATMUL ? BF16 : S8;
    if (p.right() != PACKED) {
      return dense(p, arena, type, p.depth(), p.columns(), p.right());
    }
    long[] sizes =
        p.method() == Method.INT8_CONVOLUTION
            ? new long[] {p.columns(), p.depth(), 1}
            : new long[] {p.depth(), p.columns()};
    return library.create(
        "dnnl_memory_desc_create_with_tag", sizes.length, longs(arena, sizes), type, ANY_LAYOUT);
  }

  /** To a convolution, a matrix is one image whose channels are the columns. */
  private long dense(Problem p, Arena arena, int type, int rows, int columns, Problem.Order order) {
    boolean image = p.method() == Method.INT8_CONVOLUTION;
    long[] sizes = image ? new long[] {1, columns, rows} : new long[] {rows, columns};
    long[] strides =
        image
            ? new long[] {(long) rows * columns, 1, columns}
            : order == BY_COLUMNS ? new long[] {1, rows} : new long[] {columns, 1};
    return library.create(
        "dnnl_memory_desc_create_with_strides",
        sizes.length,
        longs(arena, sizes),
        type,
        longs(arena, strides));
  }

  private static MemorySegment longs(Arena arena, long... values) {
    return arena.allocateFrom(JAVA_LONG, values);
  }

  long query(long plan, int what) {
    return library.query("dnnl_primitive_desc_query", plan, what, 0);
  }

  /** Trellis shares work among its own threads, so oneDNN must start none. */
  void keepToThisThread() {
    NativeLibrary.status(setThreads, 1);
  }

  NativeLibrary library() {
    return library;
  }

  long engine() {
    return engine;
  }
}
