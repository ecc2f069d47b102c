package trellis.kernels.testing;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.regex.Pattern;
import trellis.kernels.cuda.CudaDevice;
import trellis.kernels.cuda.KernelSource;

/** Finds kernels that spill registers, or whose wgmma instructions ptxas slows down. */
public final class Spills {
  /** The numbered notes tell of serialised products, added waits and ignored register limits. */
  private static final Pattern SLOW = Pattern.compile("[1-9]\\d* bytes (spill|stack)|\\(C75\\d\\d");

  private Spills() {}

  /** Checks all that a device has loaded, for each card that Trellis is tuned for. */
  public static void assertNoneIn(CudaDevice device) {
    assertNoneOnThisCard(device);
    device.loadedSources().parallelStream()
        .filter(source -> !needsHopper(device, source))
        .forEach(
            source -> {
              for (int capability : List.of(80, 86, 90)) {
                if (capability != device.card().capability()) {
                  assertClean(source, device.compiler().resourceReport(source, capability));
                }
              }
            });
  }

  /** Reads the reports of those that only sm_90 can load. */
  public static void assertNoneInHopperKernels(CudaDevice device) {
    device.loadedSources().stream()
        .filter(source -> needsHopper(device, source))
        .forEach(source -> assertClean(source, device.compiler().report(source)));
  }

  /** Reads the reports from when they were compiled. Older cards cannot compile FP8. */
  public static void assertNoneOnThisCard(CudaDevice device) {
    device.loadedSources().forEach(source -> assertClean(source, device.compiler().report(source)));
  }

  private static boolean needsHopper(CudaDevice device, KernelSource source) {
    return device.compiler().files(source).containsKey("hopper.cuh");
  }

  private static void assertClean(KernelSource source, String report) {
    assertTrue(report.contains("registers"), report);
    assertFalse(SLOW.matcher(report).find(), source.name() + source.defines() + report);
  }
}
