package trellis.nmt.families;

import java.util.Map;
import trellis.nmt.shape.AttentionShape;

/** Mistral and Seed-X: Llama, with any window in every layer. */
final class Mistral extends Llama {
  @Override
  public String modelType() {
    return "mistral";
  }

  @Override
  Map<String, ?> defaults() {
    return Map.of(
        "max_position_embeddings",
        131_072,
        "rms_norm_eps",
        1e-6,
        "eos_token_id",
        2,
        "num_key_value_heads",
        8,
        "sliding_window",
        4096);
  }

  @Override
  AttentionShape attention(Config config, AttentionShape usual) {
    return usual.windowed(window(config, _ -> true));
  }
}
