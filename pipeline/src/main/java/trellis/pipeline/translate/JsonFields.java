package trellis.pipeline.translate;

import com.fasterxml.jackson.databind.JsonNode;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import trellis.text.InputException;
import trellis.text.Segment;

/** The fields of a request in JSON. Each method throws {@link InputException} for a wrong one. */
public record JsonFields(JsonNode object) {
  /** Refuses an unknown key, which would be a wish that is silently ignored. */
  void requireOnly(List<String> keys) {
    for (var field : object.properties()) {
      if (!keys.contains(field.getKey())) {
        throw new InputException(
            "unknown key \"%s\": the keys are %s"
                .formatted(field.getKey(), String.join(", ", keys)));
      }
    }
  }

  /** Empty if the field is absent or null. */
  public String string(String field) {
    return object.hasNonNull(field) ? string(object.get(field), '"' + field + '"') : "";
  }

  /** A value that messages call {@code name}. */
  public static String string(JsonNode value, String name) {
    if (!value.isTextual()) {
      throw new InputException(name + " must be a string");
    }
    return wellFormed(value.textValue(), name);
  }

  private static String wellFormed(String text, String name) {
    if (!StandardCharsets.UTF_8.newEncoder().canEncode(text)) {
      throw new InputException(name + " holds half of a surrogate pair");
    }
    return text;
  }

  /** A text with this request's {@code context} and {@code terms}. */
  public Segment segment(String text) {
    String context = string("context");
    return new Segment(text, List.of(), context.isEmpty() ? null : context, terms());
  }

  private Map<String, String> terms() {
    if (!object.hasNonNull("terms")) {
      return Map.of();
    }
    if (!object.get("terms").isObject()) {
      throw new InputException("\"terms\" must be an object, from each term to its translation");
    }
    Map<String, String> terms = new HashMap<>();
    for (var term : object.get("terms").properties()) {
      terms.put(
          wellFormed(term.getKey(), "a term"), string(term.getValue(), "a term's translation"));
    }
    return terms;
  }
}
