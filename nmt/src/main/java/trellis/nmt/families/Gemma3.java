package trellis.nmt.families;

import java.util.List;
import java.util.Map;
import trellis.nmt.shape.AttentionShape;
import trellis.nmt.shape.PositionSpec;

/**
 * Gemma 3, TranslateGemma and MiLMMT: Gemma 2 with normalised queries and keys in place of the
 * caps, and a RoPE base of their own for the layers that have a window.
 */
final class Gemma3 extends Gemma2 {
  /** The type of a model that holds this one beside a vision tower. */
  static final String WITH_VISION = "gemma3";

  private static final String TEXT = "gemma3_text";

  /** The text model's config, within that of a model with vision. */
  static Config textOf(Config whole) {
    Config text =
        whole
            .child("text_config")
            .with("model_type", TEXT)
            .with("architectures", List.of("Gemma3ForCausalLM"));
    for (String name : List.of("eos_token_id", "tie_word_embeddings")) {
      text = whole.has(name) ? text.with(name, whole.fields().get(name)) : text;
    }
    return text.over(Map.of("vocab_size", 262_208));
  }

  @Override
  public String modelType() {
    return TEXT;
  }

  @Override
  Map<String, ?> defaults() {
    Map<String, Object> defaults = sharedDefaults();
    defaults.put("max_position_embeddings", 131_072);
    return defaults;
  }

  @Override
  int period(Config config) {
    return config.size("sliding_window_pattern", config.size("_sliding_window_pattern", 6));
  }

  @Override
  AttentionShape.HeadNorm headNorm() {
    return AttentionShape.HeadNorm.BEFORE_ROPE;
  }

  @Override
  AttentionShape attention(Config config, AttentionShape usual) {
    config.refuse("attn_logit_softcapping");
    return super.attention(config, usual);
  }

  @Override
  PositionSpec positions(Config config, int headSize) {
    Config byType = config.child("rope_parameters");
    Config full =
        config.has("rope_scaling") ? config.child("rope_scaling") : byType.child("full_attention");
    double base =
        byType.child("full_attention").number("rope_theta", config.number("rope_theta", 1_000_000));
    Config sliding =
        byType
            .child("sliding_attention")
            .over(Map.of("rope_theta", config.number("rope_local_base_freq", 10_000)));
    return new PositionSpec.Rope(
        RopeAngles.of(full.over(Map.of("rope_theta", base)), config, headSize),
        RopeAngles.of(sliding, config, headSize));
  }
}
