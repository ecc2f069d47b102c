package trellis.nmt.templates;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import trellis.engine.ranks.Ranks;
import trellis.kernels.Device;
import trellis.kernels.cpu.CpuDevice;
import trellis.nmt.Monitor;
import trellis.nmt.ThreadRanks;
import trellis.nmt.Toys;
import trellis.nmt.data.Sentences;

class SharedPredictionTest {
  @Test
  void ranksPredictTheTemplatesOfOneProcess() {
    var random = new SplittableRandom(3);
    Sentences sources =
        Sentences.of(
            Stream.generate(() -> Toys.sentence(random, 1 + random.nextInt(3), 20))
                .limit(1100)
                .toList());
    List<String> expected = predict(sources, Ranks.ALONE);
    assertEquals(sources.size(), expected.size());
    assertTrue(Set.copyOf(expected).size() > 3, expected.getFirst());
    assertEquals(expected, ThreadRanks.run(2, ranks -> predict(sources, ranks)).getFirst());
  }

  private static List<String> predict(Sentences sources, Ranks ranks) {
    List<String> templates = new ArrayList<>();
    try (Device device = new CpuDevice(1)) {
      new SharedPrediction(
              List.of(() -> Toys.model(device, 20, false, 0, 1)),
              model -> new TemplatePredictor(model, 5, 1, 2),
              5,
              ranks,
              Monitor.SILENT)
          .run("train", sources, best -> templates.add(Arrays.deepToString(best.toArray())));
    }
    return templates;
  }
}
