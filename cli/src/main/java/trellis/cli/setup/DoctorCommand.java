package trellis.cli.setup;

import java.io.File;
import java.util.Locale;
import java.util.function.Supplier;
import java.util.stream.Stream;
import jdk.incubator.vector.FloatVector;
import picocli.CommandLine.Command;
import trellis.cli.terminal.Terminal;
import trellis.engine.ranks.MpiJob;
import trellis.kernels.DataType;
import trellis.kernels.DeviceException;
import trellis.kernels.cuda.CudaDevice;
import trellis.kernels.cuda.CudaDevice.GemmLibrary;
import trellis.parsing.Parsers;

/** The {@code doctor} command. */
@Command(
    name = "doctor",
    description = "Say what this machine offers Trellis, and how to get what it lacks.",
    footer = {"", "Example:", "  trellis doctor"})
public final class DoctorCommand implements Runnable {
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
    line(
        "CPU",
        () ->
            runtime.availableProcessors()
                + " cores, "
                + FloatVector.SPECIES_PREFERRED.vectorBitSize()
                + "-bit vectors");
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
    line("Maven", DoctorCommand::findMaven);
    for (String language : Parsers.LANGUAGES) {
      line(
          "Parser " + language,
          () ->
              Parsers.isDownloaded(language)
                  ? "ready"
                  : "Maven downloads up to "
                      + Parsers.downloadMegabytes(language)
                      + " MB on first use");
    }
  }

  private static String findMaven() {
    return Stream.of(System.getenv().getOrDefault("PATH", "").split(File.pathSeparator))
        .map(folder -> new File(folder, "mvn"))
        .filter(File::canExecute)
        .map(File::getPath)
        .findFirst()
        .orElse(
            "mvn is not on the PATH: parsers are downloaded through it. Install it"
                + " (https://maven.apache.org)");
  }

  private static String describeGpu(GemmLibrary gemm) {
    try (CudaDevice gpu = CudaDevice.open(new CudaDevice.Options(0, DataType.BF16, gemm, 1))) {
      return gemm == GemmLibrary.JCUBLAS
          ? gpu.gemmName()
          : String.format(
              Locale.ROOT,
              "%s, sm_%d, %,d MB free; driver for CUDA %d, %s, NVRTC %s",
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
    } catch (DeviceException missing) {
      found = "unusable: " + missing.getMessage();
    }
    terminal.out().format("%-10s %s\n", part, found);
  }
}
