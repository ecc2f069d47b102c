package trellis.cli.setup;

import java.util.Arrays;
import java.util.Locale;
import java.util.function.Supplier;
import jdk.incubator.vector.FloatVector;
import picocli.CommandLine.Command;
import trellis.cli.terminal.Terminal;
import trellis.engine.ranks.MpiJob;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.DeviceException;
import trellis.kernels.Evaluate;
import trellis.kernels.Matmul;
import trellis.kernels.Matrix;
import trellis.kernels.cpu.CpuDevice;
import trellis.kernels.cuda.CudaDevice;
import trellis.kernels.cuda.CudaDevice.GemmLibrary;
import trellis.parsing.Parsers;

/** The {@code doctor} command. */
@Command(
    name = "doctor",
    description = "Say what this machine offers Trellis, and how to get what it lacks.",
    footer = {"", "Example:", "  trellis doctor"})
public final class DoctorCommand implements Runnable {
  private static final int SIDE = 16;

  private final Terminal terminal;

  DoctorCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public void run() {
    Runtime runtime = Runtime.getRuntime();
    line(
        "Java",
        () -> Runtime.version() + ", with a heap of up to " + (runtime.maxMemory() >> 20) + " MB");
    line("CPU", DoctorCommand::describeCpu);
    if (CudaDevice.isPresent()) {
      line("GPU", () -> describeGpu(GemmLibrary.CUBLASLT));
      line("JCublas", () -> describeGpu(GemmLibrary.JCUBLAS));
    } else {
      line(
          "GPU",
          () ->
              "none, so the CPU is used. A GPU needs Linux on x86-64, an Ampere or newer card, and"
                  + " NVIDIA's driver for CUDA 12 or 13");
    }
    line("Open MPI", MpiJob::findLibrary);
    for (String language : Parsers.LANGUAGES) {
      line(
          "Parser " + language,
          () ->
              Parsers.isDownloaded(language)
                  ? "ready"
                  : "downloads up to " + Parsers.downloadMegabytes(language) + " MB on first use");
    }
  }

  private static String describeCpu() {
    int cores = Runtime.getRuntime().availableProcessors();
    try (Device cpu = new CpuDevice(1)) {
      compute(cpu);
      return cores + " cores, " + FloatVector.SPECIES_PREFERRED.vectorBitSize() + "-bit vectors";
    }
  }

  /** Runs a kernel, which a GPU must first compile, and a matrix product. */
  private static void compute(Device device) {
    Matrix x = device.allocate(device.precision(), SIDE, SIDE);
    Matrix y = device.allocate(device.precision(), SIDE, SIDE);
    float[] values = new float[SIDE * SIDE];
    Arrays.fill(values, 2);
    device.write(x, values);
    device.run(new Matmul.Forward(x, x, null, false, y, false));
    device.run(Evaluate.add(x, y));
    Arrays.fill(values, 2 + 4 * SIDE);
    if (!Arrays.equals(values, device.readFloats(y))) {
      throw new DeviceException(device.name() + " computed a wrong result");
    }
  }

  private static String describeGpu(GemmLibrary gemm) {
    try (CudaDevice gpu = CudaDevice.open(new CudaDevice.Options(0, DataType.BF16, gemm, 1))) {
      compute(gpu);
      return gemm == GemmLibrary.JCUBLAS
          ? gpu.gemmName()
          : String.format(
              Locale.ROOT,
              "%s, sm_%d, %,d MB free; driver for CUDA %d, %s, NVRTC %s; a kernel ran",
              gpu.card().name(),
              gpu.card().capability(),
              gpu.memory().available() >> 20,
              gpu.card().driverMajor(),
              gpu.gemmName(),
              gpu.compiler().version());
    }
  }

  private void line(String part, Supplier<String> finding) {
    String found;
    try {
      found = finding.get();
    } catch (RuntimeException failure) {
      found = "unusable: " + String.valueOf(failure.getMessage()).replaceAll("\\s+", " ");
    }
    terminal.out().format("%-10s %s\n", part, found);
  }
}
