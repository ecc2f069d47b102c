package trellis.bench.attention;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.PrintWriter;
import java.io.Writer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import trellis.bench.checks.Rig;
import trellis.engine.DeviceChoice;
import trellis.kernels.Device;
import trellis.kernels.cuda.attention.AttentionVariant;
import trellis.kernels.testing.Backend;

/** What needs a process of its own: faults that ruin a context, and kernels that never end. */
class LabTest {
  @Test
  void crashingAndEndlessKernelsGetAMessageAndTheRestStillRun() {
    String settings = "constexpr int TILE = 1, THREADS = 1;\n";
    String opening = settings + "void forward(const Forward& a, const Head& head, int first) {";
    List<Task> entries =
        Stream.of(
                new AttentionVariant("crash.cu", opening + "a.out.data[1ll << 40] = 1.f; }"),
                new AttentionVariant(
                    "endless.cu",
                    opening + "while (*(volatile int*)a.layout.keys.starts.data == 0); }"),
                new AttentionVariant("forward.cu", LabCases.FORWARD_ONLY))
            .map(variant -> new Task(new Entry(variant, Map.of()), List.of(new Shape(2, 8, 2, 16))))
            .toList();
    try (Device device = Backend.CUDA_BF16.open()) {
      var log = new PrintWriter(Writer.nullWriter());
      Lab lab = new Lab(new Rig(DeviceChoice.of("cuda"), device, Duration.ofSeconds(60), 1, log));
      Findings findings = lab.run(List.of(entries.get(0), entries.get(2)), List.of(), null);
      assertEquals(List.of("crash.cu"), List.copyOf(findings.failures().keySet()));
      assertTrue(
          findings.failures().get("crash.cu").startsWith("it crashed"),
          findings.failures()::toString);
      assertEquals(
          List.of("forward.cu"), findings.results().stream().map(Result::variant).toList());
      assertNull(findings.results().getFirst().both());
      assertEquals(Backend.isSimulated(device), findings.results().getFirst().simulated());

      Lab hasty = new Lab(new Rig(DeviceChoice.of("cuda"), device, Duration.ofSeconds(3), 1, log));
      Findings stopped = hasty.run(List.of(entries.get(1)), List.of(), null);
      assertTrue(
          stopped.failures().get("endless.cu").contains("stopped after 3 s"),
          stopped.failures()::toString);
    }
  }
}
