package trellis.bench.models;

import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import trellis.kernels.DataType;

/** Counts what training allocates, against PyTorch's peak in bf16 on an H100. */
class PeakMemoryTest {
  /** What the CUDA back end keeps for itself, with its usual workspace on one stream. */
  private static final long SCRATCH_MEGABYTES = 12;

  @ParameterizedTest
  @CsvSource({
    "tiny, BF16, 491, 80",
    "small, BF16, 1693, 80",
    "small+t, BF16, 2369, 80",
    "base, BF16, 4927, 80",
    "big, BF16, 7513, 80",
    "big, FP8, 7513, 82"
  })
  void trainingNeedsLessThanPyTorch(String name, DataType products, int megabytes, int percent) {
    for (boolean batchesGradients : List.of(false, true)) {
      DryGpu gpu = new DryGpu(products, batchesGradients);
      new DryTraining(ModelCase.named(name), gpu.device, 0).captureAll();
      long needed = (gpu.allocatedBytes() >> 20) + SCRATCH_MEGABYTES;
      assertTrue(100 * needed <= (long) percent * megabytes, needed + " MB");
    }
  }

  @ParameterizedTest
  @CsvSource({"135m, 0, 8203, 85", "1b, 0, 34788, 90", "135m, 16, 5944, 85", "1b, 16, 15602, 85"})
  void soDoesALanguageModel(String name, int rank, int megabytes, int percent) {
    DryGpu gpu = new DryGpu(DataType.BF16, true);
    DryTraining.ofText(LanguageCase.named(name).declaredForTraining(gpu.device, rank)).captureAll();
    long needed = (gpu.allocatedBytes() >> 20) + SCRATCH_MEGABYTES;
    assertTrue(100 * needed <= (long) percent * megabytes, needed + " MB");
  }
}
