package trellis.text.pretrained;

import static trellis.text.pretrained.TokenTable.NONE;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import it.unimi.dsi.fastutil.doubles.DoubleArrayList;
import it.unimi.dsi.fastutil.ints.IntArrayList;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/**
 * What a tokenizer.json declares. Its vocabulary and merges, which may take 30 MB, are read as a
 * stream. Damage throws {@link IllegalArgumentException} with the cause.
 */
final class TokenizerDeclaration {
  /** A vocabulary's keys never repeat, so remembering them would only cost time. */
  private static final ObjectMapper JSON =
      new ObjectMapper(
          JsonFactory.builder()
              .disable(JsonFactory.Feature.CANONICALIZE_FIELD_NAMES)
              .disable(JsonFactory.Feature.INTERN_FIELD_NAMES)
              .enable(StreamReadFeature.USE_FAST_DOUBLE_PARSER)
              .build());

  private final ObjectNode fields = JSON.createObjectNode();
  private final ObjectNode modelFields = JSON.createObjectNode();
  private final Map<String, Integer> ids;
  private final DoubleArrayList scores = new DoubleArrayList();
  private final List<String> merges = new ArrayList<>();

  TokenizerDeclaration(byte[] file) {
    ids = HashMap.newHashMap(file.length / 100);
    try (JsonParser parser = JSON.createParser(file)) {
      require(parser.nextToken() == JsonToken.START_OBJECT, "it is not a JSON object");
      for (String name; (name = parser.nextFieldName()) != null; ) {
        if (parser.nextToken() == JsonToken.START_OBJECT && name.equals("model")) {
          readModel(parser);
        } else {
          fields.set(name, JSON.readTree(parser));
        }
      }
    } catch (IOException e) {
      throw new IllegalArgumentException("it is damaged, or cut short", e);
    }
    require(!ids.isEmpty(), "it has no vocabulary");
  }

  private void readModel(JsonParser parser) throws IOException {
    for (String name; (name = parser.nextFieldName()) != null; ) {
      JsonToken start = parser.nextToken();
      if (name.equals("vocab") && start == JsonToken.START_OBJECT) {
        for (String piece; (piece = parser.nextFieldName()) != null; ) {
          ids.put(piece, parser.nextIntValue(NONE));
          require(parser.currentToken().isNumeric(), "its vocabulary is damaged");
        }
      } else if (name.equals("vocab") && start == JsonToken.START_ARRAY) {
        while (parser.nextToken() == JsonToken.START_ARRAY) {
          ids.put(text(parser), scores.size());
          parser.nextToken();
          scores.add(parser.getDoubleValue());
          require(parser.nextToken() == JsonToken.END_ARRAY, "its vocabulary is damaged");
        }
        require(parser.currentToken() == JsonToken.END_ARRAY, "its vocabulary is damaged");
      } else if (name.equals("merges") && start == JsonToken.START_ARRAY) {
        readMerges(parser);
      } else {
        modelFields.set(name, JSON.readTree(parser));
      }
    }
  }

  /** A merge is a pair, or in older files one string. */
  private void readMerges(JsonParser parser) throws IOException {
    for (JsonToken next; (next = parser.nextToken()) != JsonToken.END_ARRAY; ) {
      if (next == JsonToken.START_ARRAY) {
        merges.add(text(parser));
        merges.add(text(parser));
        require(parser.nextToken() == JsonToken.END_ARRAY, "its merges are damaged");
      } else {
        addMerge(parser.getText(), merges);
      }
    }
  }

  /** Appends the two pieces of a merge that is written with a space between them. */
  static void addMerge(String merge, List<String> pieces) {
    int space = merge.indexOf(' ');
    require(space > 0, "its merges are damaged");
    pieces.add(merge.substring(0, space));
    pieces.add(merge.substring(space + 1));
  }

  private static String text(JsonParser parser) throws IOException {
    require(parser.nextToken() == JsonToken.VALUE_STRING, "one of its pieces is damaged");
    return parser.getText();
  }

  private static void require(boolean holds, String otherwise) {
    if (!holds) {
      throw new IllegalArgumentException(otherwise);
    }
  }

  /** All but the model. */
  JsonNode fields() {
    return fields;
  }

  Map<String, Integer> ids() {
    return ids;
  }

  List<AddedToken> addedTokens() {
    return fields
        .path("added_tokens")
        .valueStream()
        .map(token -> AddedToken.of(token, token.path("id").asInt(NONE)))
        .toList();
  }

  /** The id of what no piece covers, or {@link TokenTable#NONE}. */
  int unknown() {
    int id = modelFields.path("unk_id").asInt(NONE);
    return id >= 0 && id < scores.size()
        ? id
        : ids.getOrDefault(modelFields.path("unk_token").asText(""), NONE);
  }

  /** What cuts a word into pieces. */
  Function<String, int[]> model(TokenTable tokens) {
    var model = new Declared("model", modelFields);
    boolean byteFallback = model.flag("byte_fallback", false);
    // The oldest files do not name their model.
    String type = model.type().isEmpty() ? (scores.isEmpty() ? "BPE" : "Unigram") : model.type();
    if (type.equals("Unigram")) {
      require(unknown() != NONE && !scores.isEmpty(), "its unigram model has no unk_id");
      return new Unigram(tokens, scores.toDoubleArray(), unknown(), byteFallback)::encode;
    }
    if (!type.equals("BPE")) {
      throw model.notImplemented();
    }
    for (String affix : List.of("continuing_subword_prefix", "end_of_word_suffix")) {
      if (!modelFields.path(affix).asText("").isEmpty()) {
        throw model.notImplemented(affix);
      }
    }
    if (modelFields.path("dropout").asDouble() != 0) {
      throw model.notImplemented("dropout");
    }
    var unknowns = new RankedBpe.Unknowns(byteFallback, unknown(), model.flag("fuse_unk", false));
    return new RankedBpe(tokens, merges, unknowns, model.flag("ignore_merges", false))::encode;
  }

  /** What its {@code post_processor} puts round one text. */
  Frame frame() {
    var before = new IntArrayList();
    var after = new IntArrayList();
    for (Declared step : Declared.steps(fields, "post_processor", "processors")) {
      switch (step.type()) {
        case "ByteLevel" -> {} // It changes only offsets.
        case "RobertaProcessing", "BertProcessing" -> {
          before.add(0, step.fields().path("cls").path(1).asInt(NONE));
          after.add(step.fields().path("sep").path(1).asInt(NONE));
        }
        case "TemplateProcessing" -> addTemplate(step, before, after);
        default -> throw step.notImplemented();
      }
    }
    return new Frame(before, after);
  }

  private static void addTemplate(Declared step, IntArrayList before, IntArrayList after) {
    var opening = new IntArrayList();
    int texts = 0;
    for (JsonNode part : step.fields().path("single")) {
      texts += part.has("Sequence") ? 1 : 0;
      String name = part.path("SpecialToken").path("id").asText("");
      for (JsonNode id : step.fields().path("special_tokens").path(name).path("ids")) {
        (texts == 0 ? opening : after).add(id.asInt(NONE));
      }
    }
    if (texts != 1) {
      throw step.notImplemented("single");
    }
    before.addAll(0, opening);
  }
}
