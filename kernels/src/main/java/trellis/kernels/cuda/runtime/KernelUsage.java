package trellis.kernels.cuda.runtime;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What a launch takes of a multiprocessor.
 *
 * @param registers of each thread, as it starts
 * @param spillBytes that each thread stores for want of registers
 * @param sharedBytes of each block, static and dynamic
 * @param occupancy the percentage of a multiprocessor's warps that such blocks can fill
 */
public record KernelUsage(
    String function, int registers, int spillBytes, int sharedBytes, int occupancy) {
  private static final int REGISTERS_PER_SCHEDULER = 16_384, SCHEDULERS = 4;
  private static final int RESERVED_SHARED_BYTES = 1024;

  public static KernelUsage of(CudaContext device, KernelLaunch launch) {
    return parse(device.compiler().report(launch.source()), launch, device.card().capability());
  }

  /** Reads the part of ptxas's report that is about the launch's function. */
  static KernelUsage parse(String report, KernelLaunch launch, int capability) {
    String entry = "Compiling entry function '";
    int start = Math.max(0, report.indexOf(entry + launch.function() + "'"));
    int end = report.indexOf(entry, start + 1);
    String part = report.substring(start, end < 0 ? report.length() : end);
    int registers = number(part, "registers");
    int shared = number(part, "bytes smem") + launch.grid().sharedBytes();
    // Cards of compute capability 8.0, 9.0 and 10.0 have the larger multiprocessors.
    boolean large = capability % 10 == 0 && capability <= 100;
    int warpLimit = large ? 64 : 48;
    int sharedLimit = (capability == 80 ? 164 : large ? 228 : 100) << 10;
    int warps = Math.ceilDiv(launch.grid().threads(), 32);
    int registersPerWarp = 32 * 8 * Math.ceilDiv(Math.max(1, registers), 8);
    int warpsThatFit = Math.min(warpLimit, REGISTERS_PER_SCHEDULER / registersPerWarp * SCHEDULERS);
    int blocks =
        Math.min(
            Math.min(large ? 32 : capability == 86 ? 16 : 24, warpsThatFit / warps),
            sharedLimit / (shared + RESERVED_SHARED_BYTES));
    return new KernelUsage(
        launch.function(),
        registers,
        number(part, "bytes spill stores"),
        shared,
        Math.round(100f * blocks * warps / warpLimit));
  }

  private static int number(String text, String unit) {
    Matcher found = Pattern.compile("(\\d+) " + unit).matcher(text);
    return found.find() ? Integer.parseInt(found.group(1)) : 0;
  }
}
