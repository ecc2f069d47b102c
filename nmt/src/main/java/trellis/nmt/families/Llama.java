package trellis.nmt.families;

import java.util.List;
import java.util.Map;
import java.util.function.IntPredicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import trellis.nmt.shape.Activation;
import trellis.nmt.shape.AttentionShape;
import trellis.nmt.shape.EmbeddingShape;
import trellis.nmt.shape.ModelShape;
import trellis.nmt.shape.NormSpec;
import trellis.nmt.shape.PositionSpec;
import trellis.nmt.shape.StackShape;

/**
 * Llama, SmolLM2 and EuroLLM: a decoder with RMS norms before its sublayers, RoPE and SwiGLU. The
 * other language models say where they differ from it.
 */
class Llama implements Family {
  static final String LAYERS = "model.layers.";

  /** SwiGLU's gate, by the name of its activation. */
  private static final Map<String, Activation> GATES =
      Map.of(
          "silu",
          Activation.SWIGLU,
          "swish",
          Activation.SWIGLU,
          "gelu_pytorch_tanh",
          Activation.GEGLU);

  @Override
  public String modelType() {
    return "llama";
  }

  /** The values that Transformers gives the fields that a config leaves out. */
  Map<String, ?> defaults() {
    return Map.of("max_position_embeddings", 2048, "rms_norm_eps", 1e-6, "eos_token_id", 2);
  }

  @Override
  public final ModelShape shape(Config given) {
    Config config = given.over(defaults());
    config.requireIfGiven("use_bidirectional_attention", false);
    int width = config.size("hidden_size");
    int heads = config.size("num_attention_heads");
    var usual =
        new AttentionShape(
            heads,
            config.size("num_key_value_heads", heads),
            config.size("head_dim", width / heads),
            biases(config),
            headNorm());
    return new ModelShape(
        width,
        Math.max(2, config.count("max_position_embeddings")),
        /* encoder= */ null,
        new StackShape(
            config.layers("num_hidden_layers"),
            attention(config, usual),
            config.size("intermediate_size"),
            config.choice(activationField(), "silu", GATES),
            config.flag("mlp_bias", false),
            new NormSpec(NormSpec.Kind.RMS, norms(), (float) config.positive("rms_norm_eps")),
            positions(config, usual.headSize())),
        embedding(config),
        config.specialIds(/* hasEncoder= */ false),
        ModelShape.Copying.NONE,
        /* dropout= */ 0);
  }

  AttentionShape.Biases biases(Config config) {
    return config.flag("attention_bias", false)
        ? AttentionShape.Biases.ALL
        : AttentionShape.Biases.NONE;
  }

  AttentionShape.HeadNorm headNorm() {
    return AttentionShape.HeadNorm.NONE;
  }

  /** Adds any window, scale or cap. */
  AttentionShape attention(Config config, AttentionShape usual) {
    return usual;
  }

  String activationField() {
    return "hidden_act";
  }

  NormSpec.Place norms() {
    return NormSpec.Place.PRE;
  }

  PositionSpec positions(Config config, int headSize) {
    return new PositionSpec.Rope(RopeAngles.of(config, headSize));
  }

  EmbeddingShape embedding(Config config) {
    return new EmbeddingShape(
        false,
        false,
        true,
        new EmbeddingShape.Output(config.flag("tie_word_embeddings", false), false));
  }

  /** The window of the layers that {@code layer_types} names, or else of those that are usual. */
  static AttentionShape.Window window(Config config, IntPredicate usual) {
    if (!config.has("sliding_window")) {
      return AttentionShape.Window.NONE;
    }
    IntPredicate slides = config.has("layer_types") ? layer -> slides(config, layer) : usual;
    return new AttentionShape.Window(
        config.size("sliding_window"),
        IntStream.range(0, config.layers("num_hidden_layers"))
            .filter(slides)
            .boxed()
            .collect(Collectors.toSet()));
  }

  private static boolean slides(Config config, int layer) {
    String type = config.fields().get("layer_types").path(layer).asText();
    if (!type.equals("sliding_attention") && !type.equals("full_attention")) {
      throw config.unsupported(
          "Trellis does not implement '%s' in its layer_types".formatted(type));
    }
    return type.equals("sliding_attention");
  }

  @Override
  public TensorNames tensors(ModelShape shape) {
    return tensors(shape, TensorNames.Change.NONE, "post_attention_layernorm", "q_norm", "k_norm");
  }

  /** With the names that differ between the language models. */
  static TensorNames tensors(
      ModelShape shape,
      TensorNames.Change gains,
      String feedForwardNorm,
      String queryNorm,
      String keyNorm) {
    StackShape stack = shape.decoder();
    String table = "model.embed_tokens.weight";
    var names = new TensorNames(shape, gains).tables(table, table, table, "lm_head.weight");
    names.stack(
        TensorNames.DECODER,
        stack,
        new TensorNames.StackNames(
            LAYERS,
            TensorNames.Projections.in("self_attn.", "q_proj", "k_proj", "v_proj", "o_proj"),
            /* cross= */ null,
            List.of("mlp.gate_proj", "mlp.up_proj"),
            "mlp.down_proj",
            List.of("input_layernorm", feedForwardNorm),
            "model.norm"));
    if (stack.attention().headNorm() != AttentionShape.HeadNorm.NONE) {
      linkNorms(
          names, stack, "attention.q_norm", "self_attn." + queryNorm, stack.attention().headSize());
      linkNorms(
          names, stack, "attention.k_norm", "self_attn." + keyNorm, stack.attention().headSize());
    }
    return names;
  }

  /** Links one norm of every layer. */
  static void linkNorms(
      TensorNames names, StackShape stack, String ours, String theirs, int width) {
    for (int i = 0; i < stack.layers(); i++) {
      names.norm(
          TensorNames.DECODER + i + "." + ours, LAYERS + i + "." + theirs, stack.norm(), width);
    }
  }
}
