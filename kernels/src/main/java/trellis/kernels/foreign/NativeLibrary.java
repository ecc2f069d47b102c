package trellis.kernels.foreign;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import trellis.kernels.DeviceException;

/** A C library whose functions take integers and pointers, and return a status. */
public final class NativeLibrary {
  private static final int MAX_ARGUMENTS = 16;

  // The C calling conventions of x86-64 Linux give every integer or pointer a 64-bit slot, and let
  // a function ignore extra ones. So one stub serves all functions, which spares start-up from
  // generating dozens.
  private static final MethodHandle CALL =
      Linker.nativeLinker()
          .downcallHandle(
              FunctionDescriptor.of(
                  JAVA_INT,
                  Collections.nCopies(MAX_ARGUMENTS, JAVA_LONG).toArray(MemoryLayout[]::new)))
          .asSpreader(long[].class, MAX_ARGUMENTS);

  private final String location;
  private final SymbolLookup symbols;

  private NativeLibrary(String location, SymbolLookup symbols) {
    this.location = location;
    this.symbols = symbols;
  }

  /** Loads a library by its soname or path. */
  public static Optional<NativeLibrary> load(String location) {
    try {
      return Optional.of(
          new NativeLibrary(location, SymbolLookup.libraryLookup(location, Arena.global())));
    } catch (IllegalArgumentException absent) {
      return Optional.empty();
    }
  }

  public String location() {
    return location;
  }

  /** Calls a function with numbers and memory segments, and returns its status. */
  public int status(String function, Object... arguments) {
    long[] slots = new long[MAX_ARGUMENTS];
    for (int i = 0; i < arguments.length; i++) {
      slots[i] =
          arguments[i] instanceof MemorySegment memory
              ? memory.address()
              : ((Number) arguments[i]).longValue();
    }
    return status(symbol(function), slots);
  }

  /** The same for a {@link #symbol}, which spares a frequent call the search for its name. */
  public static int status(MemorySegment function, long... arguments) {
    try {
      return (int) CALL.invokeExact(function, Arrays.copyOf(arguments, MAX_ARGUMENTS));
    } catch (Throwable e) {
      throw new IllegalStateException("could not call " + function, e);
    }
  }

  /** Calls a function that takes a struct by value, or returns a pointer. Each call is slow. */
  public Object invoke(String function, FunctionDescriptor signature, Object... arguments) {
    MethodHandle handle = Linker.nativeLinker().downcallHandle(symbol(function), signature);
    try {
      return handle.invokeWithArguments(arguments);
    } catch (Throwable e) {
      throw new IllegalStateException("could not call " + function, e);
    }
  }

  public boolean has(String name) {
    return symbols.find(name).isPresent();
  }

  /** The address of a function or a variable. */
  public MemorySegment symbol(String name) {
    return symbols
        .find(name)
        .orElseThrow(
            () ->
                new DeviceException(
                    location + " has no " + name + ": put a newer one first on LD_LIBRARY_PATH"));
  }

  /** Calls a function that must succeed. */
  public void call(String function, Object... arguments) {
    int status = status(function, arguments);
    if (status != 0) {
      throw new IllegalStateException(function + " failed with status " + status);
    }
  }

  /** Calls a function whose first parameter receives a new handle. */
  public long create(String function, Object... arguments) {
    return receive(0, function, arguments);
  }

  /** Calls a function whose last parameter receives a number or an address. */
  public long query(String function, Object... arguments) {
    return receive(arguments.length, function, arguments);
  }

  private long receive(int place, String function, Object... arguments) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment result = arena.allocate(ADDRESS);
      List<Object> all = new ArrayList<>(List.of(arguments));
      all.add(place, result);
      call(function, all.toArray());
      return result.get(JAVA_LONG, 0);
    }
  }
}
