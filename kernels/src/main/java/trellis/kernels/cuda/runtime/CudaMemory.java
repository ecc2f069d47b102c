package trellis.kernels.cuda.runtime;

import java.util.HashSet;
import java.util.List;
import java.util.Set;
import jcuda.CudaException;
import jcuda.driver.CUdeviceptr;
import jcuda.driver.JCudaDriver;
import org.jspecify.annotations.Nullable;
import trellis.kernels.Buffer;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.DeviceException;
import trellis.kernels.Matrix;
import trellis.kernels.RetypedBuffer;
import trellis.kernels.checks.Checks;

/** Allocates device memory, and keeps count of it. */
public final class CudaMemory implements AutoCloseable {
  /** Kernels move this many elements at a time. */
  public static final int VECTOR = 8;

  private final Gpu gpu;
  private final Set<Allocation> live = new HashSet<>();
  private long used;
  private long peak;
  private long allocations;
  private @Nullable Set<Buffer> uses;

  public CudaMemory(Gpu gpu) {
    this.gpu = gpu;
  }

  public synchronized Buffer allocate(DataType type, long length) {
    Checks.requireLength(length);
    gpu.bind();
    long bytes = Math.max(1, length) * type.bytes();
    CUdeviceptr pointer = new CUdeviceptr();
    try {
      JCudaDriver.cuMemAlloc(pointer, bytes);
    } catch (CudaException e) {
      if ("CUDA_ERROR_OUT_OF_MEMORY".equals(e.getMessage())) {
        throw new DeviceException.OutOfMemory(gpu.card().name(), bytes);
      }
      throw e;
    }
    Allocation allocation = new Allocation(type, length, pointer);
    live.add(allocation);
    allocations++;
    used += length * type.bytes();
    peak = Math.max(peak, used);
    return allocation;
  }

  /** The device address of a matrix's first element. */
  public synchronized long address(Matrix matrix) {
    if (matrix.buffer().storage() instanceof Allocation allocation && allocation.owner() == this) {
      if (!live.contains(allocation)) {
        throw new IllegalStateException("the memory of " + matrix + " is closed");
      }
      if (uses != null) {
        uses.add(allocation);
      }
      return allocation.address + matrix.firstByte();
    }
    throw new IllegalArgumentException(matrix + " lies on another device");
  }

  /** From now on, collects each buffer whose address is taken; or, given null, stops. */
  void reportUsesTo(@Nullable Set<Buffer> buffers) {
    uses = buffers;
  }

  synchronized boolean areOpen(Set<Buffer> buffers) {
    return live.containsAll(buffers);
  }

  synchronized long frees() {
    return allocations - live.size();
  }

  /** Refuses matrices whose rows cannot be read in aligned vectors. */
  public static void requireVectors(@Nullable Matrix... matrices) {
    for (Matrix matrix : matrices) {
      if (matrix != null && (matrix.offset() | matrix.columns() | matrix.stride()) % VECTOR != 0) {
        throw new IllegalArgumentException(
            "for this operation on CUDA, widths, strides and offsets must be multiples of 8, unlike"
                + " those of "
                + matrix);
      }
    }
  }

  public Device.Memory usage() {
    gpu.bind();
    long[] free = {0};
    JCudaDriver.cuMemGetInfo(free, new long[1]);
    return new Device.Memory(used, peak, free[0]);
  }

  public long allocations() {
    return allocations;
  }

  @Override
  public void close() {
    List.copyOf(live).forEach(Allocation::close);
  }

  private final class Allocation implements Buffer {
    private final DataType type;
    private final long length;
    private final CUdeviceptr pointer;
    private final long address;

    Allocation(DataType type, long length, CUdeviceptr pointer) {
      this.type = type;
      this.length = length;
      this.pointer = pointer;
      this.address = Addresses.of(pointer);
    }

    CudaMemory owner() {
      return CudaMemory.this;
    }

    @Override
    public DataType type() {
      return type;
    }

    @Override
    public long length() {
      return length;
    }

    @Override
    public Buffer as(DataType other) {
      return RetypedBuffer.of(this, other);
    }

    @Override
    public void close() {
      synchronized (CudaMemory.this) {
        if (!gpu.isClosed() && live.remove(this)) {
          gpu.bind();
          used -= length * type.bytes();
          JCudaDriver.cuMemFree(pointer);
        }
      }
    }
  }
}
