package trellis.kernels.testing;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.Map;
import trellis.kernels.cuda.CudaDevice;
import trellis.kernels.cuda.tuning.Tuning;

/** Makes a GPU use its own products for a few rows, which a simulator's timings may not favour. */
public final class FusedProducts {
  private FusedProducts() {}

  /** Tries every candidate for what some work captures. All must be right. */
  public static void chooseFor(CudaDevice device, Runnable work) {
    Tuning tuning = device.tuning();
    tuning.sweep();
    int earlier = tuning.outcomes().size();
    work.run();
    for (Tuning.Outcome outcome : tuning.outcomes().stream().skip(earlier).toList()) {
      if (outcome.problem().startsWith("few rows")) {
        assertEquals("", outcome.fault(), outcome.toString());
        tuning.choices().keySet().stream()
            .filter(
                key ->
                    key.endsWith(outcome.problem())
                        && outcome.candidate().matches(".*warps|streamed in .*"))
            .forEach(key -> tuning.adopt(Map.of(key, outcome.candidate())));
      }
    }
  }
}
