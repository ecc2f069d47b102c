package trellis.bench.kernels;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.Writer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import trellis.engine.DeviceChoice;
import trellis.kernels.Device;
import trellis.kernels.testing.Backend;
import trellis.text.InputException;

class KernelSuiteTest {
  private final List<Map<String, ?>> rows = new ArrayList<>();

  private void run(Backend backend, List<String> ops, String... jmh) {
    DeviceChoice choice = DeviceChoice.of(backend == Backend.CPU ? "cpu" : "cuda");
    try (Device device = backend.open()) {
      new KernelSuite(choice, device, new PrintWriter(Writer.nullWriter()))
          .run(ops, List.of(jmh), rows::add);
    }
  }

  @Test
  void everyFamilyRunsOnCuda() {
    run(Backend.CUDA_BF16, List.of(), "-wi", "0", "-i", "1");
    assertEquals(
        List.of(
            "attention",
            "dropout+residual+norm",
            "gate",
            "softmax",
            "smoothed-loss",
            "consistent-loss",
            "embedding",
            "adamw",
            "top-k",
            "elementwise",
            "formula",
            "product"),
        rows.stream()
            .map(row -> row.get("op").toString().replaceFirst("/.*", ""))
            .distinct()
            .toList());
    assertTrue(
        rows.getFirst()
            .keySet()
            .containsAll(List.of("shape", "forward_us", "both_us", "both_launch_us")));
  }

  @Test
  void jmhsOwnOptionsAndResultsWorkOnTheCpu(@TempDir Path folder) throws IOException {
    Path file = folder.resolve("jmh.json");
    run(
        Backend.CPU,
        List.of("gate"),
        "-wi",
        "0",
        "-i",
        "2",
        "-rf",
        "json",
        "-rff",
        file.toString());
    assertEquals(List.of(List.of(1024, 512)), rows.stream().map(row -> row.get("shape")).toList());
    JsonNode results = new JsonMapper().readTree(file.toFile());
    assertEquals("gate:1024x512:both", results.at("/1/params/workload").asText());
    assertEquals(2, results.at("/1/primaryMetric/rawData/0").size());
  }

  @Test
  void anUnknownOperationIsRefused() {
    assertThrows(InputException.class, () -> run(Backend.CPU, List.of("convolution")));
  }
}
