package trellis.nmt.families;

import java.util.HashMap;
import java.util.Map;
import trellis.nmt.shape.AttentionShape;

/** Qwen3 and LMT: Qwen2 without its biases, whose queries and keys are normalised before RoPE. */
final class Qwen3 extends Qwen2 {
  @Override
  public String modelType() {
    return "qwen3";
  }

  @Override
  Map<String, ?> defaults() {
    Map<String, Object> defaults = new HashMap<>(super.defaults());
    defaults.put("head_dim", 128);
    return defaults;
  }

  @Override
  AttentionShape.Biases biases(Config config) {
    return config.flag("attention_bias", false)
        ? AttentionShape.Biases.ALL
        : AttentionShape.Biases.NONE;
  }

  @Override
  AttentionShape.HeadNorm headNorm() {
    return AttentionShape.HeadNorm.BEFORE_ROPE;
  }
}
