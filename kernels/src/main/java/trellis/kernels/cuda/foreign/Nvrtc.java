package trellis.kernels.cuda.foreign;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import trellis.kernels.DeviceException;
import trellis.kernels.foreign.NativeLibrary;

/** NVIDIA's run-time compiler. Any thread may call it. */
public final class Nvrtc {
  /** A compiler's output. The image is empty if it failed. */
  @SuppressWarnings("ArrayRecordComponent")
  public record Output(byte[] image, String log) {}

  private final NativeLibrary library;

  /** Finds a compiler that the driver can run, and that knows a card of this capability. */
  public Nvrtc(int driverMajor, int capability) {
    library =
        Toolkit.load("nvrtc", "nvidia-cuda-nvrtc", driverMajor, copy -> knows(copy, capability))
            .orElseThrow(
                () ->
                    new DeviceException(
                        "every NVRTC that was found is too old for this sm_%s card: install a newer CUDA toolkit, and point CUDA_HOME at it"
                            .formatted(capability)));
  }

  private static boolean knows(NativeLibrary library, int capability) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment count = arena.allocate(JAVA_INT);
      library.call("nvrtcGetNumSupportedArchs", count);
      MemorySegment known = arena.allocate(JAVA_INT, count.get(JAVA_INT, 0));
      library.call("nvrtcGetSupportedArchs", known);
      return Arrays.stream(known.toArray(JAVA_INT)).anyMatch(arch -> arch == capability);
    }
  }

  /** Such as "13.0". */
  public String version() {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment major = arena.allocate(JAVA_INT);
      MemorySegment minor = arena.allocate(JAVA_INT);
      library.call("nvrtcVersion", major, minor);
      return major.get(JAVA_INT, 0) + "." + minor.get(JAVA_INT, 0);
    }
  }

  /** Compiles a source to machine code. {@code headers} maps names to their text. */
  public Output compile(
      String name, String source, Map<String, String> headers, List<String> options) {
    return compile(name, source, headers, options, "nvrtcGetCUBIN");
  }

  /** The PTX of a source that is known to compile. */
  public String ptx(String name, String source, Map<String, String> headers, List<String> options) {
    return MemorySegment.ofArray(compile(name, source, headers, options, "nvrtcGetPTX").image())
        .getString(0);
  }

  private Output compile(
      String name,
      String source,
      Map<String, String> headers,
      List<String> options,
      String getter) {
    try (Arena arena = Arena.ofConfined()) {
      long program =
          library.create(
              "nvrtcCreateProgram",
              arena.allocateFrom(source),
              arena.allocateFrom(name),
              headers.size(),
              strings(arena, headers.values()),
              strings(arena, headers.keySet()));
      try {
        int status =
            library.status("nvrtcCompileProgram", program, options.size(), strings(arena, options));
        String log = fetch(arena, program, "nvrtcGetProgramLog").getString(0);
        return new Output(
            status == 0 ? fetch(arena, program, getter).toArray(JAVA_BYTE) : new byte[0], log);
      } finally {
        library.call("nvrtcDestroyProgram", arena.allocateFrom(JAVA_LONG, program));
      }
    }
  }

  private MemorySegment fetch(Arena arena, long program, String getter) {
    MemorySegment size = arena.allocate(JAVA_LONG);
    library.call(getter + "Size", program, size);
    MemorySegment contents = arena.allocate(size.get(JAVA_LONG, 0) + 1);
    library.call(getter, program, contents);
    return contents;
  }

  private static MemorySegment strings(Arena arena, Collection<String> strings) {
    MemorySegment pointers = arena.allocate(ADDRESS, strings.size() + 1L);
    int index = 0;
    for (String string : strings) {
      pointers.setAtIndex(ADDRESS, index++, arena.allocateFrom(string));
    }
    return pointers;
  }
}
