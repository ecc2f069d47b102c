package trellis.nmt.families;

import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import trellis.nmt.shape.Activation;
import trellis.nmt.shape.AttentionShape;
import trellis.nmt.shape.EmbeddingShape;
import trellis.nmt.shape.ModelShape;
import trellis.nmt.shape.NormSpec;
import trellis.nmt.shape.PositionSpec;
import trellis.nmt.shape.StackShape;

/** T5, Flan-T5 and MADLAD-400: RMS norms, no biases, unscaled scores and a relative bias. */
final class T5 implements Family {
  private static final Map<String, ?> DEFAULTS =
      Map.of(
          "relative_attention_num_buckets",
          32,
          "relative_attention_max_distance",
          128,
          "layer_norm_epsilon",
          1e-6,
          "eos_token_id",
          1,
          "pad_token_id",
          0,
          "decoder_start_token_id",
          0);

  private static final Map<String, Activation> ACTIVATIONS =
      Map.of(
          "relu",
          Activation.RELU,
          "gelu",
          Activation.GELU,
          "gated-gelu",
          Activation.GEGLU,
          "gated-silu",
          Activation.SWIGLU);

  @Override
  public String modelType() {
    return "t5";
  }

  @Override
  public ModelShape shape(Config given) {
    Config config = given.over(DEFAULTS);
    if (config.text("feed_forward_proj", "").equals("gated-gelu")) {
      config.requireIfGiven("dense_act_fn", "gelu_new");
    }
    // Transformers 5 writes every T5 as tied, and keeps the truth in a field of its own.
    boolean tied = config.flag("scale_decoder_outputs", config.flag("tie_word_embeddings", true));
    return new ModelShape(
        config.size("d_model"),
        Math.max(ModelShape.OWN_POSITIONS, config.size("n_positions", 1)),
        stack(config, "num_layers"),
        stack(config, config.has("num_decoder_layers") ? "num_decoder_layers" : "num_layers"),
        new EmbeddingShape(
            false,
            false,
            /* sharedSource= */ true,
            new EmbeddingShape.Output(tied, false, /* shrunk= */ tied, 0)),
        config.specialIds(/* hasEncoder= */ true),
        ModelShape.Copying.NONE,
        config.rate("dropout_rate", 0.1));
  }

  private static StackShape stack(Config config, String layers) {
    int heads = config.size("num_heads");
    int buckets = config.size("relative_attention_num_buckets");
    int maxDistance = config.size("relative_attention_max_distance");
    if (buckets % 4 != 0 || maxDistance <= buckets / 2) {
      throw config.unsupported(
          "its relative_attention_num_buckets do not suit its relative_attention_max_distance");
    }
    return new StackShape(
        config.layers(layers),
        new AttentionShape(
                heads,
                heads,
                config.size("d_kv"),
                AttentionShape.Biases.NONE,
                AttentionShape.HeadNorm.NONE)
            .scored(1, 0),
        config.size("d_ff"),
        config.choice("feed_forward_proj", "relu", ACTIVATIONS),
        /* biases= */ false,
        new NormSpec(
            NormSpec.Kind.RMS, NormSpec.Place.PRE, (float) config.positive("layer_norm_epsilon")),
        new PositionSpec.Relative(buckets, maxDistance));
  }

  @Override
  public TensorNames tensors(ModelShape shape) {
    var names = new TensorNames(shape, TensorNames.Change.NONE);
    names.tables(
        "shared.weight",
        "encoder.embed_tokens.weight",
        "decoder.embed_tokens.weight",
        "lm_head.weight");
    link(names, TensorNames.ENCODER, "encoder.", Objects.requireNonNull(shape.encoder()));
    link(names, TensorNames.DECODER, "decoder.", shape.decoder());
    return names;
  }

  private static void link(TensorNames names, String ours, String theirs, StackShape stack) {
    boolean decodes = ours.equals(TensorNames.DECODER);
    int sublayers = decodes ? 3 : 2;
    String dense = "layer." + (sublayers - 1) + ".DenseReluDense.";
    names.stack(
        ours,
        stack,
        new TensorNames.StackNames(
            theirs + "block.",
            TensorNames.Projections.in("layer.0.SelfAttention.", "q", "k", "v", "o"),
            decodes
                ? TensorNames.Projections.in("layer.1.EncDecAttention.", "q", "k", "v", "o")
                : null,
            stack.activation().isGated()
                ? List.of(dense + "wi_0", dense + "wi_1")
                : List.of(dense + "wi"),
            dense + "wo",
            IntStream.range(0, sublayers).mapToObj(i -> "layer." + i + ".layer_norm").toList(),
            theirs + "final_layer_norm"));
    names.link(
        ours + "relative_bias",
        new TensorNames.Part(
            theirs + "block.0.layer.0.SelfAttention.relative_attention_bias.weight",
            ((PositionSpec.Relative) stack.positions()).buckets(),
            stack.attention().heads()),
        TensorNames.Change.TRANSPOSED);
  }
}
