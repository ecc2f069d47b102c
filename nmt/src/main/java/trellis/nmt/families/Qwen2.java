package trellis.nmt.families;

import java.util.Map;
import trellis.nmt.shape.AttentionShape;

/** Qwen2: Llama, with biases on Q, K and V, and any window in its upper layers. */
class Qwen2 extends Llama {
  @Override
  public String modelType() {
    return "qwen2";
  }

  @Override
  Map<String, ?> defaults() {
    return Map.of(
        "max_position_embeddings",
        32_768,
        "rms_norm_eps",
        1e-6,
        "num_key_value_heads",
        32,
        "sliding_window",
        4096);
  }

  @Override
  AttentionShape.Biases biases(Config config) {
    return AttentionShape.Biases.INPUTS;
  }

  @Override
  AttentionShape attention(Config config, AttentionShape usual) {
    config.refuse("dual_chunk_attention_config");
    return config.flag("use_sliding_window", false)
        ? usual.windowed(window(config, layer -> layer >= config.count("max_window_layers", 28)))
        : usual;
  }
}
