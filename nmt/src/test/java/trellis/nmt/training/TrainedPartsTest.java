package trellis.nmt.training;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import trellis.engine.HostTensor;
import trellis.engine.Workspace;
import trellis.kernels.Device;
import trellis.kernels.testing.Backend;
import trellis.nmt.Toys;
import trellis.nmt.checkpoint.ModelSettings;
import trellis.nmt.data.Batch;
import trellis.nmt.data.Capacity;
import trellis.nmt.data.Example;
import trellis.nmt.model.AttentionSites;
import trellis.nmt.model.TrainedParts;
import trellis.nmt.model.Transformer;
import trellis.nmt.shape.ModelShape;
import trellis.pipeline.settings.Flags;

/** Recomputed layers, rates by group and by update, and prompts that are not scored. */
class TrainedPartsTest {
  private static final int SYMBOLS = 40;
  private static final Schedule SCHEDULE = new Schedule(1, 64, 1, 1, 1, 0.1f, 0.5f, 0, 0, 0, 0);
  private static final List<Example> BATCH = Toys.copies(24, 9, SYMBOLS);

  private record Trained(Map<String, HostTensor> weights, long bytes) {}

  private static Trained train(
      Backend backend, ModelShape shape, TrainedParts parts, boolean recomputes, int updates) {
    try (Device device = backend.open();
        Transformer model =
            new Transformer(
                device, shape, SYMBOLS, true, AttentionSites.all(device.attention()), parts)) {
      model.parameters().initialize(1);
      model.recomputeLayers(recomputes);
      var workspace = new Workspace(device, true);
      try (var updater =
          new Updater(
              model,
              Updater.optimizerFor(model, SCHEDULE),
              SCHEDULE,
              Capacity.of(BATCH),
              workspace)) {
        long idle = device.memory().used();
        for (int update = 0; update < updates; update++) {
          updater.update(() -> BATCH, Objective.TEMPLATED_TRANSLATION, 0.01f, _ -> 7);
        }
        return new Trained(model.parameters().snapshot(), device.memory().peak() - idle);
      }
    }
  }

  @ParameterizedTest
  @CsvSource({"CPU, false, 6", "CPU, true, 6", "CUDA_BF16, false, 1"})
  void recomputingChangesNoBit(Backend backend, boolean preNorm, int layers) {
    ModelShape shape = new ModelSettings(layers, 32, 48, 2, 0.2f, preNorm).shape();
    Trained kept = train(backend, shape, TrainedParts.ALL, false, 1);
    Trained recomputed = train(backend, shape, TrainedParts.ALL, true, 1);
    kept.weights.forEach(
        (name, tensor) ->
            assertArrayEquals(tensor.values(), recomputed.weights.get(name).values(), name));
    assertTrue(
        layers == 1 || recomputed.bytes < 0.6 * kept.bytes,
        recomputed.bytes + " of " + kept.bytes + " bytes");
  }

  /** AdamW's first step is {@code -rate * (decay * weight + the gradient's sign)}. */
  @ParameterizedTest
  @EnumSource(
      value = Backend.class,
      names = {"CPU", "CUDA_BF16"})
  void eachGroupHasItsOwnRateAndDecay(Backend backend) {
    ModelShape shape = new ModelSettings(1, 32, 48, 2, 0.2f, false).shape();
    var parts = new TrainedParts(TrainedParts.Lora.NONE, new TrainedParts.Scales(0.25f, 3, 2, 0));
    Map<String, HostTensor> before = train(backend, shape, parts, false, 0).weights;
    Map<String, HostTensor> after = train(backend, shape, parts, false, 1).weights;
    Map.of(
            "embedding.weight",
            List.of(0.25, 3.0),
            "decoder.0.ffn_norm.weight",
            List.of(2.0, 0.0),
            "decoder.0.attention.out.weight",
            List.of(1.0, 1.0))
        .forEach(
            (name, scales) -> {
              double rate = 0.01 * scales.getFirst();
              for (int i = 0; i < 32; i++) {
                double decayed = before.get(name).values()[i] * (1 - rate * 0.5 * scales.getLast());
                assertEquals(
                    rate, Math.abs(after.get(name).values()[i] - decayed), 0.01 * rate, name);
              }
            });
  }

  @ParameterizedTest
  @CsvSource({"INVERSE_SQRT, 0.70711, 0.41169", "COSINE, 0.90451, 0.00099", "LINEAR, 0.8, 0.02"})
  void theRateRisesAndThenFalls(Schedule.Decline decline, double at20, double at59) {
    Schedule schedule =
        new Flags(Map.of("--lr-scheduler", decline, "--max-update", 59, "--warmup-updates", 10))
            .applyTo(SCHEDULE);
    assertArrayEquals(
        new double[] {0.5, 1, at20, at59},
        IntStream.of(5, 10, 20, 59).mapToDouble(schedule::rate).toArray(),
        1e-5);
  }

  @Test
  void aPromptIsReadAndNotScored() {
    List<Example> examples =
        List.of(
            new Example(new int[] {5, 6, 7}, new int[] {8, 9}).continued(2),
            Example.ofText(new int[] {10, 11, 12}, 1));
    try (Device device = Backend.CPU.open();
        Transformer model = Toys.model(device, SYMBOLS, false, 0, 1);
        Batch batch = new Batch(model, Capacity.of(examples), false)) {
      assertEquals(5, batch.load(examples, 0));
      assertArrayEquals(new int[] {5, 6, 7, 8, 9, 10, 11}, device.readInts(batch.target().ids()));
      assertArrayEquals(new int[] {-1, -1, 8, 9, 2, 11, 12}, device.readInts(batch.expected()));
    }
  }
}
