package trellis.engine;

import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.DeviceException;
import trellis.kernels.WeightType;
import trellis.kernels.cpu.CpuDevice;
import trellis.kernels.cuda.CudaDevice;

/**
 * A device as a user names it.
 *
 * @param name {@code auto}, {@code cpu}, {@code cuda} or {@code cuda:N}
 * @param precision any on a GPU, and any but FP8 on the CPU; null for BF16 on a GPU and F32 on the
 *     CPU
 * @param threads how many the CPU back end uses
 * @param streams how many a GPU uses for independent work
 */
public record DeviceChoice(
    String name,
    @Nullable WeightType precision,
    int threads,
    CudaDevice.GemmLibrary gemm,
    int streams) {
  private static final Pattern NAME = Pattern.compile("auto|cpu|cuda(?::(\\d{1,4}))?");

  /** A device with the default precision and library, and a thread for each core. */
  public static DeviceChoice of(String name) {
    return new DeviceChoice(
        name,
        null,
        Runtime.getRuntime().availableProcessors(),
        CudaDevice.GemmLibrary.CUBLASLT,
        CudaDevice.Options.DEFAULT_LANES);
  }

  /**
   * Opens the device. {@code auto} takes a GPU if there is one, and fails if that is unusable.
   *
   * @throws DeviceException naming what is missing
   */
  public Device open() {
    return open(0);
  }

  /** The same for one of a host's ranks, which take its GPUs in turn unless one is named. */
  public Device open(int turn) {
    Matcher parts = NAME.matcher(name);
    if (!parts.matches()) {
      throw new DeviceException(
          "there is no device \"" + name + "\": use auto, cpu, cuda or cuda:N");
    }

    if (name.equals("cpu") || (name.equals("auto") && !CudaDevice.isPresent())) {
      if (precision == WeightType.FP8) {
        throw new DeviceException("fp8 needs a GPU: the CPU computes in f32, bf16, int8 or int4");
      }
      if (threads < 1) {
        throw new DeviceException("the CPU needs at least one thread");
      }
      return new CpuDevice(threads, precision == null ? WeightType.F32 : precision);
    }

    if (streams < 1 || streams > CudaDevice.Options.MAX_LANES) {
      throw new DeviceException(
          "a GPU takes from 1 to " + CudaDevice.Options.MAX_LANES + " streams");
    }
    WeightType weights = precision == null ? WeightType.BF16 : precision;
    return CudaDevice.open(
        new CudaDevice.Options(
            parts.group(1) == null
                ? turn % Math.max(1, CudaDevice.count())
                : Integer.parseInt(parts.group(1)),
            weights.isInteger() ? DataType.BF16 : DataType.valueOf(weights.name()),
            gemm,
            streams,
            weights));
  }

  /** One line that says which device {@link #open} gave, and why. */
  public String explain(Device opened) {
    String reason =
        !name.equals("auto")
            ? "as asked"
            : opened.kind() == Device.Kind.GPU ? "since a GPU was found" : "since no GPU was found";
    return "Device: "
        + opened.name()
        + ", "
        + opened.weightType().label()
        + (precision == WeightType.BF16 && opened instanceof CpuDevice cpu
            ? cpu.usesOneDnn() ? " in products, " : " for a search's weights and otherwise f32, "
            : ", ")
        + reason;
  }
}
