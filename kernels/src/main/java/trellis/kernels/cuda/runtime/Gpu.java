package trellis.kernels.cuda.runtime;

import static java.nio.charset.StandardCharsets.UTF_8;
import static jcuda.driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR;
import static jcuda.driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR;
import static jcuda.driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE;
import static jcuda.driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN;
import static jcuda.driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT;

import jcuda.CudaException;
import jcuda.driver.CUcontext;
import jcuda.driver.CUdevice;
import jcuda.driver.JCudaDriver;
import trellis.kernels.DeviceException;
import trellis.kernels.cuda.foreign.Driver;

/** One card and its context. */
public final class Gpu implements AutoCloseable {
  private static final int AMPERE = 80;
  private static final int HOPPER = 90;
  private static final int CUDA_12_3 = 12_030;

  private final Driver driver;
  private final CUdevice device = new CUdevice();
  private final CUcontext context = new CUcontext();
  private final Card card;
  private final int driverVersion;
  private boolean closed;

  public static Gpu open(int ordinal) {
    Driver driver =
        Driver.find()
            .orElseThrow(
                () -> new DeviceException("no NVIDIA driver was found: libcuda.so.1 is missing"));
    if (!driver.hasDevice()) {
      throw new DeviceException("the NVIDIA driver sees no GPU");
    }
    try {
      return new Gpu(driver, ordinal);
    } catch (CudaException e) {
      throw new DeviceException(
          "the NVIDIA driver could not open GPU " + ordinal + ": " + e.getMessage());
    } catch (UnsatisfiedLinkError e) {
      throw new DeviceException("JCuda's native library did not load: it needs Linux on x86-64");
    }
  }

  private Gpu(Driver driver, int ordinal) {
    this.driver = driver;
    JcudaLibraries.load(JCudaDriver.class, () -> JCudaDriver.setExceptionsEnabled(true));
    JCudaDriver.cuInit(0);
    int[] count = {0};
    JCudaDriver.cuDeviceGetCount(count);
    if (ordinal < 0 || ordinal >= count[0]) {
      throw new DeviceException(
          "there is no cuda:"
              + ordinal
              + ": the driver sees "
              + count[0]
              + " GPU(s), counted from 0");
    }
    JCudaDriver.cuDeviceGet(device, ordinal);
    int[] version = {0};
    JCudaDriver.cuDriverGetVersion(version);
    driverVersion = version[0];
    card = describe();
    requireSupported(card);
    JCudaDriver.cuDevicePrimaryCtxRetain(context, device);
    bind();
  }

  public static void requireSupported(Card card) {
    if (card.capability() < AMPERE) {
      throw new DeviceException(
          card.name() + " is sm_" + card.capability() + ": Trellis needs Ampere (sm_80) or newer");
    }
    if (card.driverMajor() < 12) {
      throw new DeviceException(
          "the NVIDIA driver is for CUDA " + card.driverMajor() + ": Trellis needs 12 or newer");
    }
  }

  private Card describe() {
    byte[] name = new byte[256];
    JCudaDriver.cuDeviceGetName(name, name.length, device);
    return new Card(
        new String(name, UTF_8).trim(),
        10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
            + attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
        attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
        attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
        attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
        driverVersion / 1000);
  }

  private int attribute(int which) {
    int[] value = {0};
    JCudaDriver.cuDeviceGetAttribute(value, which, device);
    return value[0];
  }

  public Card card() {
    return card;
  }

  /** Whether a kernel may be launched while the one before it ends. */
  boolean launchesEarly() {
    return launchesEarly(card.capability(), driverVersion);
  }

  /** An older driver's graphs have no edge for such a launch. */
  public static boolean launchesEarly(int capability, int driverVersion) {
    return capability >= HOPPER && driverVersion >= CUDA_12_3;
  }

  Driver driver() {
    return driver;
  }

  /** Contexts are per thread, so every entry to the driver starts with this. */
  public void bind() {
    if (closed) {
      throw new IllegalStateException("the device is closed");
    }
    JCudaDriver.cuCtxSetCurrent(context);
  }

  public boolean isClosed() {
    return closed;
  }

  @Override
  public void close() {
    closed = true;
    JCudaDriver.cuDevicePrimaryCtxRelease(device);
  }
}
