package trellis.kernels.cuda.foreign;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.util.stream.Collectors.joining;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import trellis.kernels.foreign.NativeLibrary;

/** cuBLASLt's matrix products, in its own column-major terms. Numbers are those of cublasLt.h. */
public final class CublasLt implements AutoCloseable {
  /** Epilogues. */
  public static final int PLAIN = 1, RELU = 2, BIAS = 4, BIAS_GRADIENT_OF_B = 512;

  /** Element types, and the type of the sums. */
  public static final int F32 = 0, BF16 = 14, E4M3 = 28, E5M2 = 29, COMPUTE_32F = 68;

  private static final int TRANSPOSE_A = 3, TRANSPOSE_B = 4, EPILOGUE = 7, BIAS_POINTER = 8;
  private static final int SCALE_OF_A = 17, SCALE_OF_B = 18, FAST_SUMS = 25;
  private static final int MAX_WORKSPACE = 1, REDUCTION_SCHEMES = 3, ALIGNMENT_A = 5;
  private static final int ALIGNMENT_D = 8;
  private static final int BATCH_COUNT = 5, BATCH_STRIDE = 6;
  private static final int REDUCE_IN_COMPUTE_TYPE = 2;
  private static final long HEURISTIC_BYTES = 96, HEURISTIC_WORKSPACE = 64, HEURISTIC_STATE = 72;
  private static final String GET_SETTING = "cublasLtMatmulAlgoConfigGetAttribute";
  private static final int ID = 0, SPLITS = 2, FIRST_SHORT_SETTING = 7, SETTINGS = 9;

  /** A column-major operand as it is stored. Its address must be a multiple of 16. */
  public record Layout(
      int type, int rows, int columns, int leading, boolean transposed, int count) {
    /** One matrix, and not a stack of them. */
    public Layout(int type, int rows, int columns, int leading, boolean transposed) {
      this(type, rows, columns, leading, transposed, 1);
    }
  }

  /** The device addresses of one call. Those that it has no use for are 0. */
  public record Addresses(
      long a,
      long b,
      long d,
      long bias,
      long scaleOfA,
      long scaleOfB,
      long workspace,
      long stream) {}

  /** Computes {@code d = op(a) op(b)}, plus the old d if it accumulates. */
  public interface Call {
    void run(Addresses addresses, boolean accumulate);
  }

  /**
   * One way to multiply.
   *
   * @param name all its settings, such as its tile
   * @param splits how many parts it cuts the depth into
   */
  public record Algorithm(String name, int id, int splits, long workspaceBytes, Call call) {}

  private final NativeLibrary library;
  private final long handle;
  private final Arena arena = Arena.ofAuto();
  private final MemorySegment one = arena.allocateFrom(JAVA_FLOAT, 1f);
  private final MemorySegment zero = arena.allocateFrom(JAVA_FLOAT, 0f);
  private final MemorySegment value = arena.allocate(JAVA_LONG);
  private final Deque<Runnable> cleanUp = new ArrayDeque<>();

  public CublasLt(int driverMajor) {
    this.library = Toolkit.load("cublasLt", "nvidia-cublas", driverMajor);
    this.handle = own("cublasLt");
  }

  /** Such as 130100 for 13.1.0. */
  public int version() {
    return library.status("cublasLtGetVersion");
  }

  /** The soname or path that was loaded. */
  public String location() {
    return library.location();
  }

  /** Up to {@code wanted} algorithms, the likeliest to be fast first; none if there is none. */
  public List<Algorithm> algorithms(
      Layout a, Layout b, Layout d, int epilogue, int wanted, long workspaceBytes) {
    long operation = own("cublasLtMatmulDesc", COMPUTE_32F, F32);
    set("cublasLtMatmulDesc", operation, TRANSPOSE_A, a.transposed() ? 1 : 0, 4);
    set("cublasLtMatmulDesc", operation, TRANSPOSE_B, b.transposed() ? 1 : 0, 4);
    set("cublasLtMatmulDesc", operation, EPILOGUE, epilogue, 4);
    if (b.type() == E4M3) { // A forward product. Gradients keep the more exact sums.
      set("cublasLtMatmulDesc", operation, FAST_SUMS, 1, 1);
    }
    long layoutA = layout(a);
    long layoutB = layout(b);
    long layoutD = layout(d);
    MemorySegment found = arena.allocate(wanted * HEURISTIC_BYTES, 8);
    MemorySegment count = arena.allocate(JAVA_INT);
    int status =
        library.status(
            "cublasLtMatmulAlgoGetHeuristic",
            handle,
            operation,
            layoutA,
            layoutB,
            layoutD,
            layoutD,
            preference(d, workspaceBytes),
            wanted,
            found,
            count);
    List<Algorithm> algorithms = new ArrayList<>();
    for (int i = 0; status == 0 && i < count.get(JAVA_INT, 0); i++) {
      MemorySegment heuristic = found.asSlice(i * HEURISTIC_BYTES, HEURISTIC_BYTES);
      if (heuristic.get(JAVA_INT, HEURISTIC_STATE) != 0) {
        continue;
      }
      long needed = heuristic.get(JAVA_LONG, HEURISTIC_WORKSPACE);
      Call call =
          (at, accumulate) -> {
            if (at.bias() != 0) {
              set("cublasLtMatmulDesc", operation, BIAS_POINTER, at.bias(), 8);
            }
            if (at.scaleOfA() != 0) {
              set("cublasLtMatmulDesc", operation, SCALE_OF_A, at.scaleOfA(), 8);
              set("cublasLtMatmulDesc", operation, SCALE_OF_B, at.scaleOfB(), 8);
            }
            library.call(
                "cublasLtMatmul",
                handle,
                operation,
                one,
                at.a(),
                layoutA,
                at.b(),
                layoutB,
                accumulate ? one : zero,
                at.d(),
                layoutD,
                at.d(),
                layoutD,
                heuristic,
                at.workspace(),
                at.workspace() == 0 ? 0 : needed,
                at.stream());
          };
      List<Integer> settings = library.has(GET_SETTING) ? settings(heuristic) : List.of(i, 0, 1);
      String name = settings.stream().map(Object::toString).collect(joining("-"));
      algorithms.add(new Algorithm(name, settings.get(ID), settings.get(SPLITS), needed, call));
    }
    return algorithms;
  }

  private List<Integer> settings(MemorySegment algorithm) {
    List<Integer> settings = new ArrayList<>();
    MemorySegment written = arena.allocate(JAVA_LONG);
    for (int setting = 0; setting < SETTINGS; setting++) {
      value.set(JAVA_LONG, 0, 0);
      int bytes = setting < FIRST_SHORT_SETTING ? 4 : 2;
      library.status(GET_SETTING, algorithm, setting, value, bytes, written);
      settings.add(value.get(JAVA_INT, 0));
    }
    return settings;
  }

  private long preference(Layout d, long workspaceBytes) {
    long preference = own("cublasLtMatmulPreference");
    set("cublasLtMatmulPreference", preference, MAX_WORKSPACE, workspaceBytes, 8);
    if (d.type() != F32) { // Partial sums must not be rounded to bf16.
      set("cublasLtMatmulPreference", preference, REDUCTION_SCHEMES, REDUCE_IN_COMPUTE_TYPE, 4);
    }
    for (int operand = ALIGNMENT_A; operand <= ALIGNMENT_D; operand++) {
      set("cublasLtMatmulPreference", preference, operand, 16, 4);
    }
    return preference;
  }

  private long layout(Layout x) {
    long layout = own("cublasLtMatrixLayout", x.type(), x.rows(), x.columns(), x.leading());
    if (x.count() > 1) {
      set("cublasLtMatrixLayout", layout, BATCH_COUNT, x.count(), 4);
      set("cublasLtMatrixLayout", layout, BATCH_STRIDE, (long) x.columns() * x.leading(), 8);
    }
    return layout;
  }

  private long own(String kind, Object... arguments) {
    long created = library.create(kind + "Create", arguments);
    cleanUp.push(() -> library.status(kind + "Destroy", created));
    return created;
  }

  private void set(String kind, long descriptor, int attribute, long bits, int bytes) {
    value.set(JAVA_LONG, 0, bits);
    library.call(kind + "SetAttribute", descriptor, attribute, value, bytes);
  }

  @Override
  public void close() {
    while (!cleanUp.isEmpty()) {
      cleanUp.pop().run();
    }
  }
}
