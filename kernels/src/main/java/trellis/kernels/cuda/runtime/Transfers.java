package trellis.kernels.cuda.runtime;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;
import static jcuda.driver.CUevent_flags.CU_EVENT_DISABLE_TIMING;

import java.lang.foreign.MemorySegment;
import jcuda.Pointer;
import jcuda.driver.CUevent;
import jcuda.driver.JCudaDriver;
import trellis.kernels.DataType;
import trellis.kernels.Matrix;
import trellis.kernels.checks.Checks;

/**
 * Copies between Java arrays and the device, on the selected lane, through a ring of pinned slots.
 * A write returns at once, and waits only when the host is a whole ring ahead of the device.
 */
public final class Transfers implements AutoCloseable {
  private static final int SLOTS = 12;
  private static final int SLOT_BYTES = 1 << 20;

  private interface Chunk {
    void move(MemorySegment slot, int first, int count);
  }

  private final Gpu gpu;
  private final CudaMemory memory;
  private final Streams streams;
  private final Pointer pinned = new Pointer();
  private final MemorySegment ring;
  private final CUevent[] slotIsFree = new CUevent[SLOTS];
  private int next;
  private long waits;
  private long bytesRead;

  public Transfers(Gpu gpu, CudaMemory memory, Streams streams) {
    this.gpu = gpu;
    this.memory = memory;
    this.streams = streams;
    long bytes = (long) SLOTS * SLOT_BYTES;
    JCudaDriver.cuMemHostAlloc(pinned, bytes, 0);
    ring = MemorySegment.ofAddress(Addresses.of(pinned)).reinterpret(bytes);
    for (int slot = 0; slot < SLOTS; slot++) {
      slotIsFree[slot] = new CUevent();
      JCudaDriver.cuEventCreate(slotIsFree[slot], CU_EVENT_DISABLE_TIMING);
    }
  }

  public void write(Matrix to, int[] values) {
    Checks.requireTransfer(to, /* integers= */ true, values.length);
    copy(to, true, (slot, first, n) -> MemorySegment.copy(values, first, slot, JAVA_INT, 0, n));
  }

  public void write(Matrix to, float[] values) {
    Checks.requireTransfer(to, /* integers= */ false, values.length);
    copy(
        to,
        true,
        (slot, first, n) -> {
          if (to.type() == DataType.F32) {
            MemorySegment.copy(values, first, slot, JAVA_FLOAT, 0, n);
            return;
          }
          for (int i = 0; i < n; i++) {
            slot.setAtIndex(JAVA_SHORT, i, nearestBf16(values[first + i]));
          }
        });
  }

  public int[] readInts(Matrix from) {
    Checks.requireTransfer(from, /* integers= */ true, Integer.MAX_VALUE - 8);
    int[] values = new int[(int) from.size()];
    copy(from, false, (slot, first, n) -> MemorySegment.copy(slot, JAVA_INT, 0, values, first, n));
    return values;
  }

  public float[] readFloats(Matrix from) {
    Checks.requireTransfer(from, /* integers= */ false, Integer.MAX_VALUE - 8);
    float[] values = new float[(int) from.size()];
    copy(
        from,
        false,
        (slot, first, n) -> {
          if (from.type() == DataType.F32) {
            MemorySegment.copy(slot, JAVA_FLOAT, 0, values, first, n);
            return;
          }
          for (int i = 0; i < n; i++) {
            values[first + i] = Float.intBitsToFloat(slot.getAtIndex(JAVA_SHORT, i) << 16);
          }
        });
    return values;
  }

  private static short nearestBf16(float value) {
    int bits = Float.floatToIntBits(value);
    return (short) ((bits + 0x7FFF + ((bits >>> 16) & 1)) >>> 16);
  }

  private void copy(Matrix matrix, boolean toDevice, Chunk chunk) {
    if (!matrix.isDense()) {
      throw new IllegalArgumentException(
          "on CUDA, " + matrix + " must be dense to be copied to or from the host");
    }
    gpu.bind();
    long address = memory.address(matrix);
    int elementBytes = matrix.type().bytes();
    int perSlot = SLOT_BYTES / elementBytes;
    for (long first = 0; first < matrix.size(); first += perSlot) {
      int count = (int) Math.min(perSlot, matrix.size() - first);
      long bytes = (long) count * elementBytes;
      var onDevice = Addresses.pointer(address + first * elementBytes);
      long slotStart = (long) next * SLOT_BYTES;
      JCudaDriver.cuEventSynchronize(slotIsFree[next]);
      if (toDevice) {
        chunk.move(ring.asSlice(slotStart), (int) first, count);
        JCudaDriver.cuMemcpyHtoDAsync(
            onDevice, pinned.withByteOffset(slotStart), bytes, streams.current());
        JCudaDriver.cuEventRecord(slotIsFree[next], streams.current());
        next = (next + 1) % SLOTS;
      } else {
        JCudaDriver.cuMemcpyDtoHAsync(
            pinned.withByteOffset(slotStart), onDevice, bytes, streams.current());
        synchronize();
        bytesRead += bytes;
        chunk.move(ring.asSlice(slotStart), (int) first, count);
      }
    }
  }

  public void synchronize() {
    gpu.bind();
    waits++;
    JCudaDriver.cuStreamSynchronize(streams.current());
  }

  public long waits() {
    return waits;
  }

  public long bytesRead() {
    return bytesRead;
  }

  @Override
  public void close() {
    for (CUevent event : slotIsFree) {
      JCudaDriver.cuEventDestroy(event);
    }
    JCudaDriver.cuMemFreeHost(pinned);
  }
}
