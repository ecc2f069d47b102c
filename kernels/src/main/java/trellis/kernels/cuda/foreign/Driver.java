package trellis.kernels.cuda.foreign;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Optional;
import trellis.kernels.Matrix;
import trellis.kernels.foreign.NativeLibrary;

/** The driver's library, for what must be known before JCuda loads, and for what JCuda lacks. */
public final class Driver {
  /** The most rows that the copy engine moves at once. */
  public static final int MAX_BOX_ROWS = 256;

  private static final int STUB_LIBRARY = 34;
  private static final int NO_DEVICE = 100;
  private static final int PROGRAMMATIC_STREAM_SERIALIZATION = 6;
  private static final long FAR = 1L << 30, WRAPS_AT_FAR = 1L << 34;
  private static final long LARGE_MATRIX_BYTES = 128 << 10, IS_LARGE_MATRIX = 1L << 21;
  private static final int SWIZZLE_128_BYTES = 3;
  private static final int PROMOTE_128_BYTES = 2;

  private final NativeLibrary library;

  private Driver(NativeLibrary library) {
    this.library = library;
  }

  /** The driver, if one is installed. */
  public static Optional<Driver> find() {
    return NativeLibrary.load("libcuda.so.1").map(Driver::new);
  }

  /** Whether there is a GPU, usable or not. */
  public boolean hasDevice() {
    int status = library.status("cuInit", 0);
    return status != NO_DEVICE && status != STUB_LIBRARY;
  }

  /** How many GPUs it can use: none, if it does not start. */
  public int deviceCount() {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment count = arena.allocate(JAVA_INT);
      boolean known = hasDevice() && library.status("cuDeviceGetCount", count) == 0;
      return known ? count.get(JAVA_INT, 0) : 0;
    }
  }

  /**
   * Describes a matrix to the copy engine, in swizzled boxes that are 128 bytes wide. Needs compute
   * capability 9.0.
   *
   * <p>So that a box can be cut off at any row, and not only at the matrix's end, the rows are
   * three dimensions. Element (x, y, z, FAR) is column x of row {@code z - FAR + y}, where y is
   * below FAR: the last stride is so large that its product wraps around to that offset. With z as
   * the row at which to stop, the engine's own bounds check does the rest. The map's address must
   * stay the matrix's, since a card faults on a box that is cut off if nothing lies there.
   *
   * @param map receives 128 bytes, and is aligned to 64
   */
  public void encodeTensorMap(MemorySegment map, long address, Matrix matrix, int boxRows) {
    int bytes = matrix.type().bytes();
    long pitch = (long) matrix.stride() * bytes;
    int type = // CUtensorMapDataType
        switch (matrix.type()) {
          case I32 -> 3;
          case F32 -> 7;
          case BF16 -> 9;
          case FP8, FP8_WIDE -> 0;
        };
    try (Arena arena = Arena.ofConfined()) {
      library.call(
          "cuTensorMapEncodeTiled",
          map,
          type,
          4,
          address,
          arena.allocateFrom(JAVA_LONG, matrix.columns(), FAR, matrix.rows() + 1L, FAR + 1),
          arena.allocateFrom(JAVA_LONG, pitch, pitch, WRAPS_AT_FAR - pitch),
          arena.allocateFrom(JAVA_INT, 128 / bytes, boxRows, 1, 1),
          arena.allocateFrom(JAVA_INT, 1, 1, 1, 1),
          0,
          SWIZZLE_128_BYTES,
          PROMOTE_128_BYTES,
          0);
    }
    // The driver takes these sizes for a large matrix. CUTLASS clears the same bit of small ones.
    if ((matrix.rows() - 1) * pitch + (long) matrix.columns() * bytes < LARGE_MATRIX_BYTES) {
      map.set(JAVA_LONG, 8, map.get(JAVA_LONG, 8) & ~IS_LARGE_MATRIX);
    }
  }

  /**
   * Launches a kernel that may start while the one before it ends. It must call {@code
   * await_inputs()} before it touches memory. Needs compute capability 9.0.
   *
   * @param sizes the grid's three, the block's three, and the bytes of dynamic shared memory
   */
  public void launchEarly(long function, int[] sizes, long stream, MemorySegment arguments) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment attribute = arena.allocate(72, 8); // CUlaunchAttribute
      attribute.set(JAVA_INT, 0, PROGRAMMATIC_STREAM_SERIALIZATION);
      attribute.set(JAVA_INT, 8, 1);
      MemorySegment config = arena.allocate(56, 8); // CUlaunchConfig
      MemorySegment.copy(sizes, 0, config, JAVA_INT, 0, sizes.length);
      config.set(JAVA_LONG, 32, stream);
      config.set(JAVA_LONG, 40, attribute.address());
      config.set(JAVA_INT, 48, 1);
      library.call("cuLaunchKernelEx", config, function, arguments, 0);
    }
  }
}
