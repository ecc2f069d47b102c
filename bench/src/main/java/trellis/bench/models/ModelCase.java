package trellis.bench.models;

import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Stream;
import trellis.kernels.Device;
import trellis.nmt.checkpoint.ModelSettings;
import trellis.nmt.data.Example;
import trellis.nmt.model.Transformer;
import trellis.nmt.pipeline.Preset;
import trellis.nmt.shape.ModelShape;
import trellis.text.InputException;
import trellis.text.subword.Vocabulary;

/**
 * A model and a batch of equally long sentences. Lengths count the end token.
 *
 * @param templateLength 0 for the plain Transformer
 */
record ModelCase(ModelShape shape, int vocabulary, int sentences, int length, int templateLength) {
  /**
   * A preset, or {@code check}, which is small enough for a simulated GPU; {@code +t} adds
   * templates.
   */
  static ModelCase named(String name) {
    boolean templates = name.endsWith("+t");
    return switch (templates ? name.substring(0, name.length() - 2) : name) {
      case "check" -> of(new ModelSettings(1, 32, 64, 2, 0.1f, false), 128, 4, 8, templates);
      case "tiny" -> of(Preset.TINY.recipe().model(), 10_240, 256, 16, templates);
      case "small" -> of(Preset.SMALL.recipe().model(), 10_240, 168, 24, templates);
      case "base" -> of(Preset.BASE.recipe().model(), 40_960, 256, 32, templates);
      case "big" -> of(Preset.BIG.recipe().model(), 40_960, 192, 32, templates);
      default ->
          throw new InputException(
              "there is no case \""
                  + name
                  + "\": use tiny, small, base, big or check, with +t for templates");
    };
  }

  private static ModelCase of(
      ModelSettings sizes, int vocabulary, int sentences, int length, boolean templates) {
    return new ModelCase(sizes.shape(), vocabulary, sentences, length, templates ? length / 2 : 0);
  }

  static void requireSentences(List<Integer> counts) {
    if (counts.stream().anyMatch(count -> count < 1)) {
      throw new InputException("--sentences must be at least 1");
    }
  }

  boolean hasTemplates() {
    return templateLength > 0;
  }

  Transformer randomModel(Device device) {
    Transformer model = new Transformer(device, shape, vocabulary, hasTemplates());
    model.parameters().initialize(1);
    return model;
  }

  /** The same, with its weights held as {@code translate} holds them. */
  Transformer randomModelForInference(Device device) {
    Transformer model = new Transformer(device, shape, vocabulary, hasTemplates());
    try (Transformer drawn = randomModel(device)) {
      model.parameters().loadForInference(drawn.parameters().snapshot());
    }
    return model;
  }

  List<Example> randomExamples(int count) {
    SplittableRandom random = new SplittableRandom(1);
    return Stream.generate(
            () ->
                new Example(ids(length, random), ids(templateLength, random), ids(length, random)))
        .limit(count)
        .toList();
  }

  private int[] ids(int tokens, SplittableRandom random) {
    return random.ints(Math.max(0, tokens - 1), Vocabulary.EOS + 1, vocabulary).toArray();
  }
}
