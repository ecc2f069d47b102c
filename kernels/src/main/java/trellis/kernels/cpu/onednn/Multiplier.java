package trellis.kernels.cpu.onednn;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.util.LinkedHashMap;
import java.util.SequencedMap;
import trellis.kernels.foreign.NativeLibrary;

/** Runs oneDNN's products on the calling thread, for one thread at a time. */
public final class Multiplier implements AutoCloseable {
  private static final int IN_ORDER = 1;
  private static final int KEPT_KERNELS = 512;

  // Of a, b, c and the scratch memory.
  private static final int[] ROLES = {1, 33, 17, 80};
  private static final int[] QUERIES = {129, OneDnn.QUERY_WEIGHTS, 133, 136};

  private final OneDnn dnnl;
  private final NativeLibrary library;
  private final MemorySegment setAddress;
  private final MemorySegment execute;
  private final long stream;
  private final SequencedMap<Problem, Kernel> kernels = new LinkedHashMap<>(64, 0.75f, true);
  private MemorySegment scratch = allocate(64);

  public Multiplier(OneDnn dnnl) {
    this.dnnl = dnnl;
    library = dnnl.library();
    setAddress = library.symbol("dnnl_memory_set_data_handle");
    execute = library.symbol("dnnl_primitive_execute");
    stream = library.create("dnnl_stream_create", dnnl.engine(), IN_ORDER);
  }

  /** Zeros that oneDNN can use, which live for as long as they can be reached. */
  public static MemorySegment allocate(long bytes) {
    return Arena.ofAuto().allocate(bytes, 64);
  }

  /** Each operand starts its segment. */
  public void multiply(Problem problem, MemorySegment a, MemorySegment b, MemorySegment c) {
    Kernel kernel = kernels.get(problem);
    if (kernel == null) {
      kernel = new Kernel(problem);
      kernels.put(problem, kernel);
      if (kernels.size() > KEPT_KERNELS) {
        kernels.pollFirstEntry().getValue().close();
      }
    }
    if (scratch.byteSize() < kernel.bytes[3]) {
      scratch = allocate(kernel.bytes[3]);
    }
    kernel.bind(0, a);
    kernel.bind(1, b);
    kernel.bind(2, c);
    kernel.bind(3, scratch);
    dnnl.keepToThisThread();
    try {
      require(
          NativeLibrary.status(
              execute, kernel.primitive, stream, ROLES.length, kernel.arguments.address()));
    } finally {
      Reference.reachabilityFence(a);
      Reference.reachabilityFence(b);
      Reference.reachabilityFence(c);
    }
  }

  private static void require(int status) {
    if (status != 0) {
      throw new IllegalStateException("a product of oneDNN failed with status " + status);
    }
  }

  @Override
  public void close() {
    kernels.values().forEach(Kernel::close);
    kernels.clear();
    library.call("dnnl_stream_destroy", stream);
  }

  /** A compiled primitive, with a memory object for each operand. */
  private final class Kernel {
    final long primitive;
    final long[] memories = new long[ROLES.length];
    final long[] addresses = new long[ROLES.length];
    final int[] bytes = new int[ROLES.length];
    final MemorySegment arguments = allocate(2L * ROLES.length * Long.BYTES);

    Kernel(Problem problem) {
      long plan = dnnl.plan(problem);
      primitive = library.create("dnnl_primitive_create", plan);
      for (int i = 0; i < ROLES.length; i++) {
        long descriptor = dnnl.query(plan, QUERIES[i]);
        bytes[i] = library.status("dnnl_memory_desc_get_size", descriptor);
        memories[i] = library.create("dnnl_memory_create", descriptor, dnnl.engine(), 0);
        arguments.setAtIndex(JAVA_LONG, 2L * i, ROLES[i]);
        arguments.setAtIndex(JAVA_LONG, 2L * i + 1, memories[i]);
      }
      library.call("dnnl_primitive_desc_destroy", plan);
    }

    void bind(int operand, MemorySegment memory) {
      if (memory.byteSize() < bytes[operand]) {
        throw new IllegalArgumentException("an operand is smaller than its product needs");
      }
      if (addresses[operand] != memory.address()) {
        addresses[operand] = memory.address();
        require(NativeLibrary.status(setAddress, memories[operand], memory.address()));
      }
    }

    void close() {
      for (long memory : memories) {
        library.call("dnnl_memory_destroy", memory);
      }
      library.call("dnnl_primitive_destroy", primitive);
    }
  }
}
