package trellis.nmt.families;

import java.util.Map;
import trellis.nmt.shape.AttentionShape;
import trellis.nmt.shape.ModelShape;

/** Hy-MT: Llama, whose queries and keys are normalised after RoPE. */
final class Hunyuan extends Llama {
  @Override
  public String modelType() {
    return "hunyuan_v1_dense";
  }

  @Override
  Map<String, ?> defaults() {
    return Map.of("max_position_embeddings", 2048, "rms_norm_eps", 1e-5, "eos_token_id", 2);
  }

  @Override
  AttentionShape.HeadNorm headNorm() {
    return AttentionShape.HeadNorm.AFTER_ROPE;
  }

  @Override
  AttentionShape attention(Config config, AttentionShape usual) {
    config.requireIfGiven("use_qk_norm", true);
    config.requireIfGiven("use_rotary_pos_emb", true);
    config.requireIfGiven("use_cla", false);
    config.requireIfGiven("use_mla", false);
    config.requireIfGiven("norm_type", "rms");
    return usual;
  }

  @Override
  public TensorNames tensors(ModelShape shape) {
    return tensors(
        shape,
        TensorNames.Change.NONE,
        "post_attention_layernorm",
        "query_layernorm",
        "key_layernorm");
  }
}
