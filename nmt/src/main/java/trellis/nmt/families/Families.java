package trellis.nmt.families;

import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import trellis.kernels.Attention;
import trellis.nmt.shape.AttentionShape;
import trellis.nmt.shape.ModelShape;
import trellis.nmt.shape.PositionSpec;
import trellis.nmt.shape.StackShape;

/** The families that Trellis runs. */
public final class Families {
  private static final List<Family> ALL =
      List.of(
          new Marian(),
          new Pegasus(),
          new M2m100(),
          new Bart(),
          new T5(),
          new Llama(),
          new Mistral(),
          new Qwen2(),
          new Qwen3(),
          new Gemma2(),
          new Gemma3(),
          new Hunyuan());

  private Families() {}

  /** The family of a config.json. Another is refused. */
  public static Family of(Config config) {
    String type = config.text("model_type", "");
    return ALL.stream()
        .filter(family -> family.modelType().equals(type))
        .findAny()
        .orElseThrow(
            () ->
                config.unsupported(
                    "its model_type is '%s', and Trellis reads %s"
                        .formatted(
                            type,
                            ALL.stream()
                                .filter(f -> !(f instanceof Pegasus))
                                .map(Family::modelType)
                                .collect(Collectors.joining(", ")))));
  }

  /** The part of a config.json that describes the model of text, without any vision tower. */
  public static Config textOf(Config config) {
    config.refuse("quantization_config");
    return config.text("model_type", "").equals(Gemma3.WITH_VISION)
        ? Gemma3.textOf(config)
        : config;
  }

  /** The model that a config.json describes, if the kernels can run it. */
  public static ModelShape shape(Config whole) {
    Config config = textOf(whole);
    ModelShape shape = of(config).shape(config);
    for (StackShape stack :
        Stream.of(shape.encoder(), shape.decoder()).filter(Objects::nonNull).toList()) {
      AttentionShape attention = stack.attention();
      if (!Attention.isHeadSize(attention.headSize())) {
        throw config.unsupported(
            "its heads are %d wide, and not a multiple of 8 up to 256"
                .formatted(attention.headSize()));
      }
      if (attention.heads() % attention.kvHeads() != 0) {
        throw config.unsupported("its num_key_value_heads do not divide its num_attention_heads");
      }
      if (shape.width() % 8 != 0 || stack.hidden() % 8 != 0) {
        throw config.unsupported("its width and its feed-forward width must be multiples of 8");
      }
    }
    return shape;
  }

  /** The family that a model is exported as, if it was not fine-tuned from a published one. */
  public static FairseqFamily expressing(ModelShape shape) {
    if (shape.decoder().positions() instanceof PositionSpec.Sinusoids(boolean fairseq) && fairseq) {
      return new M2m100();
    }
    return shape.embedding().normalized()
        ? new Bart()
        : shape.decoder().norm().isPre() ? new Pegasus() : new Marian();
  }
}
