package trellis.bench.attention;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import trellis.kernels.DeviceException;
import trellis.kernels.cuda.attention.AttentionVariant;
import trellis.kernels.cuda.runtime.KernelUsage;
import trellis.kernels.cuda.tuning.Tuning;
import trellis.kernels.testing.Spills;

/** The {@code hopper} rung against f64, where there is a card or a simulator that runs it. */
class HopperTest extends LabCases {
  @BeforeEach
  void requireHopper() {
    assumeTrue(device.card().capability() == 90, "needs compute capability 9.0");
  }

  @AfterEach
  void nothingSpillsOrIsSerialised() {
    if (device != null) {
      Spills.assertNoneInHopperKernels(device);
    }
  }

  private Contender hopper(int headSize) {
    return new Contender(device, new Entry(named("hopper"), Map.of()), headSize);
  }

  @ParameterizedTest
  @CsvSource({"64, 2", "128, 1"})
  void awkwardLengthsAndHardInputsPass(int headSize, int heads) {
    check(hopper(headSize), heads, 1);
  }

  @ParameterizedTest
  @CsvSource({
    "3x100-400x2:1x64, true, hopper_forward",
    "2x130-270x1x128, false, hopper_forward",
    "5x1-64x2x64, true, hopper_short_forward",
    "3x8-64x1x128, false, hopper_short_forward"
  })
  void raggedBatchesPass(String text, boolean causal, String kernel) {
    Shape shape = Shape.parse(text);
    Result result = time(hopper(shape.heads().size()), shape, causal);
    assertEquals(
        List.of(kernel), result.forward().kernels().stream().map(KernelUsage::function).toList());
  }

  @ParameterizedTest
  @CsvSource({
    "standard, 1x200x1x64, true",
    "sliding-window, 1x400x1x128, false",
    "alibi, 2x70-200x2:1x64, true"
  })
  void theTunerFindsEachCandidateRight(String name, String text, boolean causal) {
    device.tuning().sweep();
    int before = device.tuning().outcomes().size();
    Shape shape = Shape.parse(text);
    AttentionVariant variant = named(name);
    time(new Contender(device, new Entry(variant, Map.of()), shape.heads().size()), shape, causal);
    List<Tuning.Outcome> outcomes = device.tuning().outcomes().stream().skip(before).toList();
    outcomes.forEach(outcome -> assertEquals("", outcome.fault(), outcome.toString()));
    for (String pass : List.of("attention forward", "attention backward")) {
      assertTrue(
          outcomes.stream()
              .anyMatch(o -> o.problem().startsWith(pass) && o.candidate().equals("hopper")),
          outcomes.toString());
    }
  }

  @Test
  void fiveProductsPassOnARaggedBatch() {
    var fused = new Contender(device, new Entry(named("hopper-fused"), Map.of()), 128);
    Result result = time(fused, Shape.parse("2x130-200x1x128"), true);
    assertTrue(
        result.both().kernels().stream()
            .anyMatch(kernel -> kernel.function().equals("hopper_backward_fused")));
  }

  @Test
  void aUsersKernelCanUseTheHeaderAndTensorMaps() {
    check(new Contender(device, new Entry(named("wgmma"), Map.of()), 64), 1, 1);
  }

  @Test
  void otherHeadSizesAreRefused() {
    String message =
        assertThrows(DeviceException.class, () -> check(hopper(32), 1, 1)).getMessage();
    assertTrue(message.contains("heads of 64 or 128"), message);
  }
}
