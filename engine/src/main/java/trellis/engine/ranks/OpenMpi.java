package trellis.engine.ranks;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;
import trellis.kernels.DeviceException;
import trellis.kernels.foreign.NativeLibrary;

/**
 * The world communicator of Open MPI 3 to 5, whose handles are the addresses of its symbols. A
 * failed call ends the job, which is MPI's default. Only the thread that made this may use it.
 */
final class OpenMpi {
  private static final long IN_PLACE = 1;
  private static final int THREAD_FUNNELED = 1;
  private static final int MAX_PROCESSOR_NAME = 256;
  private static final long SPIN_NANOS = 20_000_000;
  private static final long NAP_NANOS = 500_000;

  /**
   * The JVM raises and handles SIGSEGV as it runs. Open MPI and its transports would take that
   * signal over, to print a backtrace and exit.
   */
  private static final Map<String, String> LEAVE_SIGNALS_ALONE =
      Map.of(
          "OMPI_MCA_opal_signal", "",
          "UCX_ERROR_SIGNALS", "",
          "IPATH_NO_BACKTRACE", "1",
          "HFI_NO_BACKTRACE", "1");

  private final NativeLibrary library;
  private final MemorySegment world;
  private final int rank;
  private final int size;
  private @Nullable Thread caller = Thread.currentThread();
  private MemorySegment floats = MemorySegment.NULL;

  OpenMpi() {
    try (Arena arena = Arena.ofConfined()) {
      library = load();
      world = library.symbol("ompi_mpi_comm_world");
      MemorySegment result = arena.allocate(JAVA_INT);
      library.call("MPI_Initialized", result);
      if (result.get(JAVA_INT, 0) != 0) {
        throw new IllegalStateException("a process can join its ranks only once");
      }
      library.call("MPI_Init_thread", 0, 0, THREAD_FUNNELED, result);
      library.call("MPI_Comm_rank", world, result);
      rank = result.get(JAVA_INT, 0);
      library.call("MPI_Comm_size", world, result);
      size = result.get(JAVA_INT, 0);
    }
  }

  static NativeLibrary load() {
    try (Arena arena = Arena.ofConfined()) {
      NativeLibrary libc = load("libc.so.6");
      LEAVE_SIGNALS_ALONE.forEach(
          (name, value) ->
              libc.call("setenv", arena.allocateFrom(name), arena.allocateFrom(value), 1));
      return load(MpiInstallation.library());
    }
  }

  private static NativeLibrary load(String soname) {
    return NativeLibrary.load(soname)
        .orElseThrow(
            () ->
                new DeviceException(
                    soname
                        + " was not found: several ranks need Linux and Open MPI. Install it"
                        + " (openmpi-bin), or add its folder to LD_LIBRARY_PATH"));
  }

  int rank() {
    return rank;
  }

  int size() {
    return size;
  }

  String host() {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment name = arena.allocate(MAX_PROCESSOR_NAME + 1);
      call("MPI_Get_processor_name", name, arena.allocate(JAVA_INT));
      return name.getString(0);
    }
  }

  double[] sum(double[] values) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment sums = arena.allocateFrom(JAVA_DOUBLE, values);
      sumInPlace(sums, values.length, "ompi_mpi_double");
      return sums.toArray(JAVA_DOUBLE);
    }
  }

  void sumInPlace(float[] values) {
    if (floats.byteSize() < (long) Float.BYTES * values.length) {
      floats = Arena.ofAuto().allocate(JAVA_FLOAT, values.length);
    }
    MemorySegment.copy(values, 0, floats, JAVA_FLOAT, 0, values.length);
    sumInPlace(floats, values.length, "ompi_mpi_float");
    MemorySegment.copy(floats, JAVA_FLOAT, 0, values, 0, values.length);
  }

  private void sumInPlace(MemorySegment values, int count, String type) {
    MemorySegment sum = library.symbol("ompi_mpi_op_sum");
    call("MPI_Allreduce", IN_PLACE, values, count, library.symbol(type), sum, world);
  }

  List<byte[]> allGather(byte[] mine) {
    awaitAll();
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment ints = library.symbol("ompi_mpi_int");
      MemorySegment lengths = arena.allocate(JAVA_INT, size);
      MemorySegment length = arena.allocateFrom(JAVA_INT, mine.length);
      call("MPI_Allgather", length, 1, ints, lengths, 1, ints, world);
      int[] starts = new int[size + 1];
      for (int i = 0; i < size; i++) {
        starts[i + 1] = Math.addExact(starts[i], lengths.getAtIndex(JAVA_INT, i));
      }
      MemorySegment bytes = library.symbol("ompi_mpi_byte");
      MemorySegment all = arena.allocate(starts[size]);
      MemorySegment sent = arena.allocateFrom(JAVA_BYTE, mine);
      MemorySegment places = arena.allocateFrom(JAVA_INT, starts);
      call("MPI_Allgatherv", sent, mine.length, bytes, all, lengths, places, bytes, world);
      List<byte[]> parts = new ArrayList<>(size);
      for (int i = 0; i < size; i++) {
        parts.add(all.asSlice(starts[i], starts[i + 1] - starts[i]).toArray(JAVA_BYTE));
      }
      return parts;
    }
  }

  /** MPI's own waits spin, which would take the cores from a rank that is working alone. */
  private void awaitAll() {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment request = arena.allocate(ADDRESS);
      MemorySegment done = arena.allocate(JAVA_INT);
      call("MPI_Ibarrier", world, request);
      for (long start = System.nanoTime(); done.get(JAVA_INT, 0) == 0; ) {
        if (System.nanoTime() - start > SPIN_NANOS) {
          LockSupport.parkNanos(NAP_NANOS);
        }
        call("MPI_Test", request, done, MemorySegment.NULL);
      }
    }
  }

  void finish() {
    awaitAll();
    call("MPI_Finalize");
    caller = null;
  }

  // MPI's own answer to either misuse would be to end the process.
  private void call(String function, Object... arguments) {
    if (!Thread.currentThread().equals(caller)) {
      throw new IllegalStateException(
          caller == null
              ? "this rank has finished"
              : "only the thread that joined the ranks may use them");
    }
    library.call(function, arguments);
  }

  /** Ends every rank's process, this one's too. */
  void abort(int exitCode) {
    library.call("MPI_Abort", world, exitCode);
  }
}
