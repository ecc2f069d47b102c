package trellis.nmt.families;

import java.util.HashMap;
import java.util.Map;
import trellis.nmt.shape.AttentionShape;
import trellis.nmt.shape.EmbeddingShape;
import trellis.nmt.shape.ModelShape;
import trellis.nmt.shape.NormSpec;

/** Gemma 2 and Tower+: norms around each sublayer, gated GELU, soft caps, and windows by turns. */
class Gemma2 extends Llama {
  @Override
  public String modelType() {
    return "gemma2";
  }

  @Override
  Map<String, ?> defaults() {
    Map<String, Object> defaults = sharedDefaults();
    defaults.putAll(
        Map.of(
            "max_position_embeddings",
            8192,
            "final_logit_softcapping",
            30,
            "attn_logit_softcapping",
            50));
    return defaults;
  }

  /** Those of both Gemmas, whose published configs leave out whatever has its default. */
  static Map<String, Object> sharedDefaults() {
    Map<String, Object> defaults =
        new HashMap<>(
            Map.of(
                "hidden_size",
                2304,
                "intermediate_size",
                9216,
                "num_hidden_layers",
                26,
                "num_attention_heads",
                8,
                "num_key_value_heads",
                4,
                "head_dim",
                256));
    defaults.putAll(
        Map.of(
            "hidden_activation",
            "gelu_pytorch_tanh",
            "rms_norm_eps",
            1e-6,
            "query_pre_attn_scalar",
            256,
            "sliding_window",
            4096,
            "bos_token_id",
            2,
            "eos_token_id",
            1,
            "pad_token_id",
            0));
    return defaults;
  }

  /** Every so many layers, one has no window. */
  int period(Config config) {
    return 2;
  }

  @Override
  AttentionShape attention(Config config, AttentionShape usual) {
    return usual
        .scored(
            1 / Math.sqrt(config.positive("query_pre_attn_scalar")),
            cap(config, "attn_logit_softcapping"))
        .windowed(window(config, layer -> (layer + 1) % period(config) != 0));
  }

  private static float cap(Config config, String name) {
    return config.has(name) ? (float) config.positive(name) : 0;
  }

  @Override
  String activationField() {
    return "hidden_activation";
  }

  @Override
  NormSpec.Place norms() {
    return NormSpec.Place.AROUND;
  }

  @Override
  EmbeddingShape embedding(Config config) {
    boolean tied = config.flag("tie_word_embeddings", true);
    return new EmbeddingShape(
        /* scaled= */ true,
        false,
        true,
        new EmbeddingShape.Output(tied, false, false, cap(config, "final_logit_softcapping")));
  }

  @Override
  public TensorNames tensors(ModelShape shape) {
    var names =
        tensors(
            shape, TensorNames.Change.PLUS_ONE, "pre_feedforward_layernorm", "q_norm", "k_norm");
    linkNorms(
        names, shape.decoder(), "attention_norm.branch", "post_attention_layernorm", shape.width());
    linkNorms(
        names, shape.decoder(), "ffn_norm.branch", "post_feedforward_layernorm", shape.width());
    return names;
  }
}
