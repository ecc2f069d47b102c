package trellis.bench.models;

import java.util.Map;
import java.util.random.RandomGenerator;
import java.util.stream.Collectors;
import trellis.engine.Parameter;
import trellis.engine.layers.Rotary;
import trellis.kernels.Device;
import trellis.kernels.TensorSource;
import trellis.kernels.packing.GroupRounding;
import trellis.nmt.model.AttentionSites;
import trellis.nmt.model.TrainedParts;
import trellis.nmt.model.Transformer;
import trellis.nmt.shape.Activation;
import trellis.nmt.shape.AttentionShape;
import trellis.nmt.shape.EmbeddingShape;
import trellis.nmt.shape.ModelShape;
import trellis.nmt.shape.NormSpec;
import trellis.nmt.shape.PositionSpec;
import trellis.nmt.shape.StackShape;
import trellis.text.InputException;
import trellis.text.subword.SpecialIds;
import trellis.text.subword.Vocabulary;

/** A Llama-shaped language model with random weights, as torch_lm_speed.py defines it. */
record LanguageCase(ModelShape shape, int vocabulary) {
  private static final int POSITIONS = 1 << 17;

  /** Values that depend only on their place, so that a large model needs no memory on the host. */
  private record RandomTensor(int rows, int columns, int seed) implements TensorSource {
    @Override
    public void read(int first, int count, float[] into) {
      float step = (float) (Math.sqrt(3.0 / columns) / Integer.MAX_VALUE);
      for (int i = 0; i < count; i++) {
        int bits = (first + i + seed) * 0x9e3779b9;
        bits = (bits ^ bits >>> 15) * 0x85ebca6b;
        into[i] = rows == 1 ? 1 : GroupRounding.toBf16((bits ^ bits >>> 13) * step);
      }
    }
  }

  static LanguageCase named(String name) {
    return switch (name) {
      case "check" -> of(2, 64, 128, 4, 2, 16, 100);
      case "135m" -> of(30, 576, 1536, 9, 3, 64, 49_152); // SmolLM2
      case "1b" -> of(16, 2048, 8192, 32, 8, 64, 128_256); // Llama 3.2
      case "1.8b" -> of(32, 2048, 6144, 16, 4, 128, 120_832); // Hy-MT
      default ->
          throw new InputException(
              "there is no case \"" + name + "\": use 135m, 1b, 1.8b or check");
    };
  }

  private static LanguageCase of(
      int layers, int width, int hidden, int heads, int kvHeads, int headSize, int vocabulary) {
    var stack =
        new StackShape(
            layers,
            new AttentionShape(
                heads, kvHeads, headSize, AttentionShape.Biases.NONE, AttentionShape.HeadNorm.NONE),
            hidden,
            Activation.SWIGLU,
            /* biases= */ false,
            new NormSpec(NormSpec.Kind.RMS, /* pre= */ true),
            new PositionSpec.Rope(Rotary.frequencies(headSize, 10_000)));
    var embedding = new EmbeddingShape(false, false, true, new EmbeddingShape.Output(true, false));
    return new LanguageCase(
        new ModelShape(
            width, POSITIONS, null, stack, embedding, SpecialIds.OWN, ModelShape.Copying.NONE, 0),
        vocabulary);
  }

  Transformer forInference(Device device) {
    Transformer model = new Transformer(device, shape, vocabulary, false);
    model.parameters().loadForInference(randomValues(model));
    return model;
  }

  /** A rank above 0 freezes the model, and gives it adapters. What trains has no values yet. */
  Transformer declaredForTraining(Device device, int rank) {
    var trained = new TrainedParts(new TrainedParts.Lora(rank, 0), TrainedParts.Scales.EVEN);
    Transformer model =
        new Transformer(
            device, shape, vocabulary, false, AttentionSites.all(device.attention()), trained);
    if (rank > 0) {
      model.freezeBase(randomValues(model));
    }
    return model;
  }

  Transformer forTraining(Device device, int rank) {
    Transformer model = declaredForTraining(device, rank);
    if (rank > 0) {
      model.parameters().initialize(1);
    } else {
      model.parameters().load(randomValues(model));
    }
    return model;
  }

  private static Map<String, TensorSource> randomValues(Transformer model) {
    return model.parameters().all().stream()
        .collect(
            Collectors.toMap(
                Parameter::name,
                p -> new RandomTensor(p.rows(), p.columns(), p.name().hashCode())));
  }

  int[] randomIds(int count, RandomGenerator random) {
    return random.ints(count, Vocabulary.EOS + 1, vocabulary).toArray();
  }
}
