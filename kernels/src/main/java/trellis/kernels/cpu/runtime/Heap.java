package trellis.kernels.cpu.runtime;

import java.util.HashSet;
import java.util.List;
import java.util.Set;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.DeviceException;
import trellis.kernels.checks.Checks;

/** The live buffers and packed weights of one device. */
public final class Heap implements AutoCloseable {
  private static final int LONGEST_ARRAY = Integer.MAX_VALUE - 1024;
  private static final long LEAST_GARBAGE = 96 << 20;

  /** Memory that is counted, and closed with the device. */
  public interface Holding {
    long bytes();

    void close();
  }

  private final Object lock;
  private final Set<Holding> holdings = new HashSet<>();
  private long used;
  private long peak;
  private long garbage;
  private boolean closed;

  /** Operations run under the monitor of {@code lock}. */
  public Heap(Object lock) {
    this.lock = lock;
  }

  public Object lock() {
    return lock;
  }

  public CpuBuffer allocate(DataType type, long length) {
    Checks.requireLength(length);
    if (length > LONGEST_ARRAY) {
      throw new DeviceException.OutOfMemory("a Java array", length * type.bytes());
    }
    collectIfWorthwhile();
    try {
      CpuBuffer buffer = new CpuBuffer(this, type, (int) length);
      hold(buffer);
      return buffer;
    } catch (OutOfMemoryError e) {
      throw full(length * type.bytes());
    }
  }

  /** The JVM would rather grow its heap than collect old arrays, such as those a cache outgrew. */
  private synchronized void collectIfWorthwhile() {
    if (garbage > LEAST_GARBAGE && garbage > taken() / 4) {
      garbage = 0;
      System.gc();
    }
  }

  private static long taken() {
    return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
  }

  /** Counts memory. Outside the heap, the system would grant too much, and then end the process. */
  public synchronized void hold(Holding holding) {
    if (closed) {
      throw new IllegalStateException("the device is closed");
    }
    long total = used + holding.bytes();
    if (total > Runtime.getRuntime().maxMemory() && total > Processor.memoryBytes()) {
      throw new DeviceException.OutOfMemory("this machine's memory", holding.bytes());
    }
    holdings.add(holding);
    count(holding.bytes());
  }

  /** Counts bytes as taken or, if negative, as freed. */
  public synchronized void count(long bytes) {
    used += bytes;
    peak = Math.max(peak, used);
  }

  /** An array that its owner counts. */
  public static float[] floats(long length) {
    try {
      return new float[(int) Math.min(length, Integer.MAX_VALUE)];
    } catch (OutOfMemoryError e) {
      throw full(length * Float.BYTES);
    }
  }

  public static DeviceException.OutOfMemory full(long bytes) {
    return new DeviceException.OutOfMemory("the Java heap", bytes);
  }

  public synchronized void release(Holding holding) {
    if (holdings.remove(holding)) {
      count(-holding.bytes());
      garbage += holding instanceof CpuBuffer ? holding.bytes() : 0;
    }
  }

  public synchronized Device.Memory memory() {
    return new Device.Memory(used, peak, Runtime.getRuntime().maxMemory() - taken());
  }

  @Override
  public synchronized void close() {
    closed = true;
    List.copyOf(holdings).forEach(Holding::close);
  }
}
