package trellis.kernels.testing;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.regex.Pattern;
import trellis.kernels.cuda.CudaDevice;

/** Finds kernels that spill registers. */
public final class Spills {
  private static final Pattern SPILL = Pattern.compile("[1-9]\\d* bytes (spill|stack frame)");

  private Spills() {}

  /** Compiles all that a device has loaded for each card that Trellis is tuned for. */
  public static void assertNoneIn(CudaDevice device) {
    device.loadedSources().parallelStream()
        .forEach(
            source -> {
              for (int capability : List.of(80, 86, 90)) {
                String report = device.compiler().resourceReport(source, capability);
                assertTrue(report.contains("registers"), report);
                assertFalse(
                    SPILL.matcher(report).find(), source.name() + source.defines() + report);
              }
            });
  }
}
