package trellis.nmt.huggingface;

import com.fasterxml.jackson.databind.JsonNode;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import trellis.nmt.model.Conventions;
import trellis.nmt.model.ModelShape;
import trellis.nmt.model.Switches;
import trellis.nmt.model.Switches.Activation;
import trellis.nmt.model.Switches.Positions;
import trellis.nmt.model.Transformer;
import trellis.text.InputException;
import trellis.text.pretrained.TokenizerFiles;

/** One of a model's JSON files of settings. It is read here, and a shape's is written here. */
record Config(Path file, JsonNode fields) {
  static final String MODEL = "config.json";
  static final String GENERATION = "generation_config.json";

  /** The field of config.json in which an export keeps what only Trellis reads. */
  static final String OWN = "trellis";

  private static final Map<String, Activation> ACTIVATIONS =
      Map.of(
          "relu", Activation.RELU,
          "gelu", Activation.GELU,
          "swish", Activation.SWISH,
          "silu", Activation.SWISH);

  static Config read(Path file) {
    return new Config(file, TokenizerFiles.parseJson(file, TokenizerFiles.read(file)));
  }

  Config child(String name) {
    return new Config(file, fields.path(name));
  }

  boolean has(String name) {
    return fields.hasNonNull(name);
  }

  int count(String name) {
    return count(name, fields.path(name));
  }

  int count(String name, int otherwise) {
    return has(name) ? count(name) : otherwise;
  }

  /** A whole number from 0, which is a field or a part of one. */
  int count(String name, JsonNode value) {
    JsonNode only = value.isArray() && value.size() == 1 ? value.get(0) : value;
    if (!only.isInt() || only.intValue() < 0) {
      throw new InputException(file + " is damaged: it needs a whole number for " + name);
    }
    return only.intValue();
  }

  double number(String name, double otherwise) {
    return fields.path(name).asDouble(otherwise);
  }

  InputException unsupported(String why) {
    return new InputException(file + " is not supported: " + why);
  }

  Family family() {
    String type = fields.path("model_type").asText("");
    return Family.named(type)
        .orElseThrow(
            () ->
                unsupported(
                    "its model_type is '%s', and Trellis reads Marian, M2M100, NLLB and BART"
                        .formatted(type)));
  }

  /**
   * The model that it describes.
   *
   * @param ownPositions whether the weights hold tables that replace the sinusoids
   * @param begin our id of its decoder's first token
   */
  ModelShape shape(boolean ownPositions, int begin) {
    Family family = family();
    String named =
        fields.path("activation_function").asText(family == Family.M2M100 ? "relu" : "gelu");
    Activation activation = ACTIVATIONS.get(named);
    if (activation == null) {
      throw unsupported("its activation is '%s', not relu, gelu or swish".formatted(named));
    }
    if (!fields.path("share_encoder_decoder_embeddings").asBoolean(true)) {
      throw unsupported("its encoder and decoder do not share their embeddings");
    }
    int encoderLayers = count("encoder_layers");
    int decoderLayers = count("decoder_layers");
    int width = count("d_model");
    int feedForward = ofBothStacks("ffn_dim");
    int heads = ofBothStacks("attention_heads");
    boolean learnt = family == Family.BART || (ownPositions && family != Family.M2M100);
    try {
      if (decoderLayers == 0) {
        throw new InputException("the decoder has no layers");
      }
      return new ModelShape(
          encoderLayers,
          width,
          feedForward,
          heads,
          (float) number("dropout", 0.1),
          family.preNorm(),
          new Switches(
              activation,
              Switches.Norm.LAYER,
              learnt ? Positions.LEARNED : Positions.SINUSOIDAL,
              /* qkNorm= */ false,
              /* kvHeads= */ 0,
              /* encoderLayers= */ 0,
              decoderLayers == encoderLayers ? 0 : decoderLayers),
          new Conventions(
              fields.path("scale_embedding").asBoolean(family == Family.M2M100),
              /* embeddingNorm= */ family == Family.BART,
              /* logitsBias= */ family != Family.M2M100,
              /* fairseqSinusoids= */ family == Family.M2M100,
              begin));
    } catch (InputException e) {
      throw unsupported("in Trellis's terms, " + e.getMessage());
    }
  }

  private int ofBothStacks(String size) {
    if (count("encoder_" + size) != count("decoder_" + size)) {
      throw unsupported("its encoder_%s and decoder_%s differ".formatted(size, size));
    }
    return count("encoder_" + size);
  }

  /** The fields of config.json for a shape. */
  static Map<String, Object> describe(ModelShape shape) {
    Family family = Family.of(shape);
    Map<String, Object> fields = new LinkedHashMap<>();
    fields.put("model_type", family.modelType);
    fields.put("architectures", new String[] {family.architecture});
    fields.put("is_encoder_decoder", true);
    fields.put("d_model", shape.width());
    fields.put("encoder_layers", shape.encoderLayers());
    fields.put("decoder_layers", shape.decoderLayers());
    for (String stack : new String[] {"encoder_", "decoder_"}) {
      fields.put(stack + "attention_heads", shape.heads());
      fields.put(stack + "ffn_dim", shape.feedForward());
      fields.put(stack + "layerdrop", 0.0);
    }
    fields.put(
        "activation_function", shape.switches().activation().name().toLowerCase(Locale.ROOT));
    fields.put("dropout", shape.dropout());
    fields.put("attention_dropout", 0.0);
    fields.put("scale_embedding", shape.conventions().scaledEmbedding());
    fields.put("max_position_embeddings", Transformer.MAX_POSITIONS);
    // CTranslate2 reads these two, where Transformers goes by the model's type.
    fields.put("normalize_before", shape.preNorm());
    fields.put("normalize_embedding", shape.conventions().embeddingNorm());
    return fields;
  }
}
