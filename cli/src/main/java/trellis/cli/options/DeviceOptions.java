package trellis.cli.options;

import static java.util.Objects.requireNonNullElse;

import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import trellis.cli.terminal.Terminal;
import trellis.engine.DeviceChoice;
import trellis.kernels.Device;
import trellis.kernels.WeightType;
import trellis.kernels.cuda.CudaDevice;
import trellis.text.InputException;

/** The options of every command that computes on a device. */
public final class DeviceOptions {
  @Option(
      names = "--device",
      paramLabel = "auto|cuda[:N]|cpu",
      description = "Default: auto, which takes a GPU if there is one.")
  String device = "auto";

  @Option(
      names = "--precision",
      paramLabel = "bf16|f32|fp8|int8|int4",
      description =
          "Default: bf16 on a GPU, f32 on the CPU. fp8 is for training, and int8 and int4 for"
              + " search.")
  @Nullable WeightType precision;

  @Option(names = "--threads", paramLabel = "N", description = "Default: one for each core.")
  public int threads = Runtime.getRuntime().availableProcessors();

  @Option(
      names = "--gemm",
      paramLabel = "cublaslt|jcublas",
      description = "The GPU's library for matrix products. Default: cublaslt.")
  CudaDevice.@Nullable GemmLibrary gemm;

  @Option(
      names = "--streams",
      paramLabel = "N",
      description =
          "With several, a GPU overlaps independent work. Default: "
              + CudaDevice.Options.DEFAULT_LANES
              + ".")
  @Nullable Integer streams;

  /** Why a flag would do nothing on a device, if that is so. With auto it may do something. */
  public static Optional<String> objection(String flag, String device) {
    return device.equals("cpu") && (flag.equals("--gemm") || flag.equals("--streams"))
        ? Optional.of(flag + " applies only to a GPU, and does nothing with --device cpu")
        : Optional.empty();
  }

  public DeviceChoice choice() {
    if (gemm != null || streams != null) {
      Optional<String> idle = objection(gemm != null ? "--gemm" : "--streams", device);
      if (idle.isPresent()) {
        throw new InputException(idle.get());
      }
    }
    return new DeviceChoice(
        device,
        precision,
        threads,
        requireNonNullElse(gemm, CudaDevice.GemmLibrary.CUBLASLT),
        requireNonNullElse(streams, CudaDevice.Options.DEFAULT_LANES));
  }

  /** For a command that does more than search. */
  public void refuseIntegers() {
    if (precision != null && precision.isInteger()) {
      throw new InputException(
          "--precision "
              + precision.label()
              + " rounds weights that never change, so it is for translating and generating");
    }
  }

  /** Opens the device, and says which it is and why. */
  public Device open(Terminal terminal) {
    Device opened = choice().open();
    terminal.err().println(choice().explain(opened));
    terminal.err().flush();
    return opened;
  }
}
