package trellis.kernels.cuda.foreign;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.util.Optional;
import trellis.kernels.DeviceException;
import trellis.kernels.foreign.NativeLibrary;

/** NVIDIA's collectives, as {@code nccl.h} declares them. They use the thread's current context. */
public final class Nccl {
  private static final MemoryLayout UNIQUE_ID =
      MemoryLayout.structLayout(MemoryLayout.sequenceLayout(128, JAVA_BYTE));
  private static final int FLOAT32 = 7;
  private static final int SUM = 0;
  private static final int IN_PROGRESS = 7;

  private final NativeLibrary library;

  public Nccl(int driverMajor) {
    library = Toolkit.loadNccl(driverMajor);
  }

  /** Such as "2.28.9". */
  public String version() {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment version = arena.allocate(JAVA_INT);
      call("ncclGetVersion", version);
      int code = version.get(JAVA_INT, 0);
      return code / 10_000 + "." + code / 100 % 100 + "." + code % 100;
    }
  }

  /** Names a new communicator. One rank asks, and tells the others. */
  public byte[] newId() {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment id = arena.allocate(UNIQUE_ID.byteSize(), Long.BYTES);
      call("ncclGetUniqueId", id);
      return id.toArray(JAVA_BYTE);
    }
  }

  /** Waits for all the ranks, and returns this one's communicator. */
  public long join(byte[] id, int rank, int ranks) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment communicator = arena.allocate(ADDRESS);
      String function = "ncclCommInitRank";
      // The id is passed by value.
      var signature = FunctionDescriptor.of(JAVA_INT, ADDRESS, JAVA_INT, UNIQUE_ID, JAVA_INT);
      MemorySegment copy = arena.allocateFrom(JAVA_BYTE, id);
      check(function, (int) library.invoke(function, signature, communicator, ranks, copy, rank));
      return communicator.get(JAVA_LONG, 0);
    }
  }

  /** Queues a sum of floats over the ranks, in place. */
  public void sum(long communicator, long address, long count, long stream) {
    call("ncclAllReduce", address, address, count, FLOAT32, SUM, communicator, stream);
  }

  /** What has gone wrong with queued work, such as a link that failed. Any thread may ask. */
  public Optional<String> failure(long communicator) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment state = arena.allocate(JAVA_INT);
      int status = library.status("ncclCommGetAsyncError", communicator, state);
      int code = status != 0 ? status : state.get(JAVA_INT, 0);
      return code == 0 || code == IN_PROGRESS ? Optional.empty() : Optional.of(describe(code));
    }
  }

  /** It waits until every graph that holds one of the communicator's sums is destroyed. */
  public void leave(long communicator) {
    call("ncclCommDestroy", communicator);
  }

  private void call(String function, Object... arguments) {
    check(function, library.status(function, arguments));
  }

  private void check(String function, int status) {
    if (status != 0) {
      throw new DeviceException(function + " failed: " + describe(status));
    }
  }

  private String describe(int status) {
    return text("ncclGetErrorString", JAVA_INT, status)
        + ". "
        + text("ncclGetLastError", ADDRESS, MemorySegment.NULL);
  }

  private String text(String function, MemoryLayout parameter, Object argument) {
    var text =
        (MemorySegment)
            library.invoke(function, FunctionDescriptor.of(ADDRESS, parameter), argument);
    return text.reinterpret(Long.MAX_VALUE).getString(0);
  }
}
