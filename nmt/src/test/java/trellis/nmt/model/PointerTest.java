package trellis.nmt.model;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import trellis.engine.DeviceChoice;
import trellis.engine.HostTensor;
import trellis.engine.Tape;
import trellis.engine.Workspace;
import trellis.kernels.Device;
import trellis.nmt.Toys;
import trellis.nmt.checkpoint.ModelSettings;
import trellis.nmt.checkpoint.ModelSettings.Switches;
import trellis.nmt.data.Batch;
import trellis.nmt.data.Batcher;
import trellis.nmt.data.Capacity;
import trellis.nmt.data.Example;
import trellis.nmt.data.Examples;
import trellis.nmt.decoding.EncoderDecoder;
import trellis.nmt.search.BeamSearch;
import trellis.nmt.search.Request;
import trellis.nmt.search.SearchSettings;
import trellis.nmt.training.Objective;
import trellis.nmt.training.Schedule;
import trellis.nmt.training.Updater;

/** PyTorchParityTest checks the pointer's arithmetic, and this that it does its job. */
class PointerTest {
  private static final int SEEN = 150;
  private static final int SYMBOLS = 190;
  private static final int TRIALS = 20;
  private static final Switches COPY =
      Switches.DEFAULT.withPointer(/* copies= */ true, /* withTrails= */ false);
  private static final Switches TRAILS =
      Switches.DEFAULT.withPointer(/* copies= */ true, /* withTrails= */ true);

  @Test
  void copiesATemplateWithATokenThatTrainingNeverSaw() {
    Function<SplittableRandom, int[]> unseen =
        random -> {
          int[] template = Toys.sentence(random, 4, SEEN);
          template[random.nextInt(4)] = random.nextInt(SEEN, SYMBOLS);
          return template;
        };
    int copied = copiedTemplates(TRAILS, unseen);
    assertTrue(copied >= 0.8 * TRIALS, copied + " were copied");
    assertEquals(0, copiedTemplates(Switches.DEFAULT, unseen));
  }

  @Test
  void keepsItsPlaceWhereATokenRepeats() {
    Function<SplittableRandom, int[]> repeating =
        random -> {
          int[] template = Toys.sentence(random, 12, SEEN);
          template[8] = template[3];
          return template;
        };
    int copied = copiedTemplates(TRAILS, repeating);
    assertTrue(copied >= 0.7 * TRIALS, copied + " were copied");
    int byLastToken = copiedTemplates(COPY, repeating);
    assertTrue(byLastToken < copied / 2, byLastToken + " were copied without trails");
  }

  /** With the stacks silenced, only the pointer can make two dropout passes differ. */
  @Test
  void dropoutReachesWhatIsCopied() {
    var example = new Example(new int[] {5, 6, 7}, new int[] {5, 6, 7});
    var shape = new ModelSettings(1, 64, 64, 2, 0.3f, false, TRAILS).shape();
    try (Device device = DeviceChoice.of("cpu").open();
        Transformer model = new Transformer(device, shape, SYMBOLS, false);
        Workspace workspace = new Workspace(device);
        Batch batch = new Batch(model, Capacity.of(List.of(example)), false)) {
      model.parameters().initialize(1);
      Map<String, HostTensor> weights = model.parameters().snapshot();
      Arrays.fill(weights.get("source_encoder.0.ffn_norm.weight").values(), 0);
      Arrays.fill(weights.get("decoder.0.ffn_norm.weight").values(), 0);
      model.parameters().load(weights);
      model.parameters().allocateGradients();
      List<float[]> passes = new ArrayList<>();
      for (long seed : new long[] {1, 1, 2}) {
        batch.load(List.of(example), seed);
        try (Tape tape = Tape.training(workspace, batch.dropoutKey(), false)) {
          passes.add(model.forward(tape, batch.source(), null, batch.target(), _ -> {}).toArray());
        }
      }
      assertArrayEquals(passes.get(0), passes.get(1));
      assertFalse(Arrays.equals(passes.get(0), passes.get(2)));
    }
  }

  private static int copiedTemplates(
      Switches switches, Function<SplittableRandom, int[]> templates) {
    var random = new SplittableRandom(1);
    int[] source = {5};
    Examples examples =
        Toys.set(
            Stream.generate(() -> Toys.sentence(random, 2 + random.nextInt(12), SEEN))
                .limit(3000)
                .map(ids -> new Example(source, ids, ids))
                .toList());
    var shape = new ModelSettings(1, 64, 64, 2, 0, false, switches).shape();
    var schedule = new Schedule(1, 128, 1, 1, 1, 0.1f, 0, 0, 0, 0, 0);
    Capacity capacity = Capacity.fitting(128, List.of(examples));
    try (Device device = DeviceChoice.of("cpu").open();
        Transformer model = new Transformer(device, shape, SYMBOLS, true)) {
      model.parameters().initialize(1);
      Batcher batcher = Batcher.shuffled(examples, capacity, 1, 0);
      try (var updater =
          new Updater(model, Updater.optimizerFor(model, schedule), schedule, capacity)) {
        for (int update = 0; update < 100; update++) {
          updater.update(batcher::next, Objective.TEMPLATED_TRANSLATION, 3e-3f, _ -> 0);
        }
      }
      int copied = 0;
      try (var search = new BeamSearch(EncoderDecoder.of(model, SYMBOLS), SearchSettings.DEFAULT)) {
        for (int trial = 0; trial < TRIALS; trial++) {
          int[] template = templates.apply(random);
          Request request = Request.of(source, 3).withTemplate(template);
          int[] output = search.search(List.of(request)).getFirst().getFirst().ids();
          copied += Arrays.equals(template, output) ? 1 : 0;
        }
      }
      return copied;
    }
  }
}
