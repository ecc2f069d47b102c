package trellis.kernels.cuda.runtime;

import jcuda.NativePointerObject;
import jcuda.driver.CUdeviceptr;

/** Converts between JCuda's objects and the numbers that they hide. */
public final class Addresses extends NativePointerObject {
  private Addresses(NativePointerObject other) {
    super(other);
  }

  public static long of(NativePointerObject object) {
    return new Addresses(object).getNativePointer();
  }

  /** Serves for native host memory too. */
  public static CUdeviceptr pointer(long address) {
    return new CUdeviceptr().withByteOffset(address);
  }
}
