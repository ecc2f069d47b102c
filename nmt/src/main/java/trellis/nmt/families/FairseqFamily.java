package trellis.nmt.families;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import trellis.nmt.shape.Activation;
import trellis.nmt.shape.AttentionShape;
import trellis.nmt.shape.EmbeddingShape;
import trellis.nmt.shape.ModelShape;
import trellis.nmt.shape.NormSpec;
import trellis.nmt.shape.PositionSpec;
import trellis.nmt.shape.StackShape;

/** What Marian, Pegasus, M2M100 and BART share: their configs' fields, and their tensors' names. */
public abstract class FairseqFamily implements Family {
  public static final String LOGITS_BIAS = "final_logits_bias";

  /** Our names for the tables of positions, and theirs. The encoder's comes first. */
  public static final List<Map.Entry<String, String>> POSITIONS =
      List.of(
          Map.entry("source_encoder.positions.weight", "model.encoder.embed_positions.weight"),
          Map.entry("decoder.positions.weight", "model.decoder.embed_positions.weight"));

  private static final Map<String, Activation> ACTIVATIONS =
      Map.of(
          "relu",
          Activation.RELU,
          "gelu",
          Activation.GELU,
          "swish",
          Activation.SWISH,
          "silu",
          Activation.SWISH);

  private final String modelType;
  private final String architecture;
  private final boolean preNorm;

  FairseqFamily(String modelType, String architecture, boolean preNorm) {
    this.modelType = modelType;
    this.architecture = architecture;
    this.preNorm = preNorm;
  }

  /** The values that Transformers gives the fields that a config leaves out. */
  Map<String, ?> defaults() {
    return Map.of("activation_function", "gelu", "scale_embedding", false);
  }

  PositionSpec positions(Config config) {
    return config.flag(Config.STORED_POSITIONS, false)
        ? new PositionSpec.Learned()
        : new PositionSpec.Sinusoids(false);
  }

  boolean normalizesEmbeddings() {
    return false;
  }

  /** Whether its files hold a bias of the logits, and tables of positions. */
  public boolean storesBiasAndPositions() {
    return true;
  }

  /** The row of its first position in those tables. */
  public int firstPosition() {
    return 0;
  }

  /** Whether CTranslate2 starts its decoder from padding, whatever the settings say. */
  public boolean startsFromPadding() {
    return false;
  }

  @Override
  public String modelType() {
    return modelType;
  }

  @Override
  public ModelShape shape(Config given) {
    Config config = given.over(defaults());
    config.requireIfGiven("normalize_before", preNorm);
    config.requireIfGiven("normalize_embedding", normalizesEmbeddings());
    config.requireIfGiven("decoder_vocab_size", config.count("vocab_size"));
    return new ModelShape(
        config.size("d_model"),
        Math.max(ModelShape.OWN_POSITIONS, config.size("max_position_embeddings", 1)),
        stack(config, "encoder_"),
        stack(config, "decoder_"),
        new EmbeddingShape(
            config.flag("scale_embedding", false),
            normalizesEmbeddings(),
            config.flag("share_encoder_decoder_embeddings", true),
            new EmbeddingShape.Output(
                config.flag("tie_word_embeddings", true), storesBiasAndPositions())),
        config.specialIds(/* hasEncoder= */ true),
        ModelShape.Copying.NONE,
        config.rate("dropout", 0.1));
  }

  private StackShape stack(Config config, String side) {
    int heads = config.size(side + "attention_heads");
    if (config.size("d_model") % heads != 0) {
      throw config.unsupported("its " + side + "attention_heads do not divide its d_model");
    }
    return new StackShape(
        config.layers(side + "layers"),
        new AttentionShape(
            heads,
            heads,
            config.size("d_model") / heads,
            AttentionShape.Biases.ALL,
            AttentionShape.HeadNorm.NONE),
        config.size(side + "ffn_dim"),
        config.choice("activation_function", "", ACTIVATIONS),
        /* biases= */ true,
        new NormSpec(NormSpec.Kind.LAYER, preNorm),
        positions(config));
  }

  @Override
  public TensorNames tensors(ModelShape shape) {
    var names = new TensorNames(shape, TensorNames.Change.NONE);
    names.tables(
        "model.shared.weight",
        "model.encoder.embed_tokens.weight",
        "model.decoder.embed_tokens.weight",
        "lm_head.weight");
    link(
        names,
        TensorNames.ENCODER,
        "model.encoder.",
        Objects.requireNonNull(shape.encoder()),
        shape);
    link(names, TensorNames.DECODER, "model.decoder.", shape.decoder(), shape);
    return names;
  }

  private static void link(
      TensorNames names, String ours, String theirs, StackShape stack, ModelShape shape) {
    boolean decodes = ours.equals(TensorNames.DECODER);
    names.stack(
        ours,
        stack,
        new TensorNames.StackNames(
            theirs + "layers.",
            projections("self_attn."),
            decodes ? projections("encoder_attn.") : null,
            List.of("fc1"),
            "fc2",
            decodes
                ? List.of("self_attn_layer_norm", "encoder_attn_layer_norm", "final_layer_norm")
                : List.of("self_attn_layer_norm", "final_layer_norm"),
            theirs + "layer_norm"));
    if (shape.embedding().normalized()) {
      names.norm(
          ours + "embedding_norm", theirs + "layernorm_embedding", stack.norm(), shape.width());
    }
  }

  private static TensorNames.Projections projections(String scope) {
    return TensorNames.Projections.in(scope, "q_proj", "k_proj", "v_proj", "out_proj");
  }

  /** The fields of config.json for a shape. */
  public Map<String, Object> describe(ModelShape shape) {
    Map<String, Object> fields = new LinkedHashMap<>();
    fields.put("model_type", modelType);
    fields.put("architectures", List.of(architecture));
    fields.put("is_encoder_decoder", true);
    fields.put("d_model", shape.width());
    for (String side : List.of("encoder_", "decoder_")) {
      StackShape stack =
          side.equals("decoder_") ? shape.decoder() : Objects.requireNonNull(shape.encoder());
      fields.put(side + "layers", stack.layers());
      fields.put(side + "attention_heads", stack.attention().heads());
      fields.put(side + "ffn_dim", stack.hidden());
      fields.put(side + "layerdrop", 0.0);
    }
    fields.put("activation_function", shape.decoder().activation().name().toLowerCase(Locale.ROOT));
    fields.put("dropout", shape.dropout());
    fields.put("attention_dropout", 0.0);
    fields.put("scale_embedding", shape.embedding().scaled());
    fields.put("share_encoder_decoder_embeddings", shape.embedding().sharedSource());
    fields.put("tie_word_embeddings", shape.embedding().output().tied());
    fields.put("max_position_embeddings", shape.maxPositions());
    // CTranslate2 reads these two, where Transformers goes by the model's type.
    fields.put("normalize_before", preNorm);
    fields.put("normalize_embedding", normalizesEmbeddings());
    return fields;
  }
}
