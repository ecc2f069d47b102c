package trellis.nmt;

import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Stream;
import trellis.kernels.Device;
import trellis.nmt.checkpoint.ModelSettings;
import trellis.nmt.data.Example;
import trellis.nmt.data.Examples;
import trellis.nmt.model.Transformer;

/** Small random models and sentences. */
public final class Toys {
  private Toys() {}

  public static Transformer model(
      Device device, int symbols, boolean templates, float dropout, long seed) {
    Transformer model =
        new Transformer(
            device,
            new ModelSettings(2, 32, 48, 2, dropout, seed % 2 == 0).shape(),
            symbols,
            templates);
    model.parameters().initialize(seed);
    return model;
  }

  public static int[] sentence(SplittableRandom random, int length, int symbols) {
    return random.ints(length, 3, symbols).toArray();
  }

  /** Each target is its source, and each template the source's first half. */
  public static List<Example> copies(int count, int longest, int symbols) {
    SplittableRandom random = new SplittableRandom(7);
    return Stream.generate(() -> sentence(random, 1 + random.nextInt(longest), symbols))
        .limit(count)
        .map(ids -> new Example(ids, Arrays.copyOf(ids, ids.length / 2), ids))
        .toList();
  }

  public static Examples set(List<Example> examples) {
    return Examples.of(examples.size(), (i, _) -> examples.get(i), 0);
  }
}
