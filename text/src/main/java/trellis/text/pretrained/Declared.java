package trellis.text.pretrained;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.List;

/**
 * One step that a tokenizer.json declares, such as a normaliser. Whatever is damaged or not
 * implemented throws {@link IllegalArgumentException} with the cause.
 *
 * @param role its field in the file, such as {@code pre_tokenizer}
 */
record Declared(String role, JsonNode fields) {
  private static final int MOST_STEPS = 32;

  /** The steps of a role in order, with each {@code Sequence} opened; none for null. */
  static List<Declared> steps(JsonNode file, String role, String sequenceField) {
    List<Declared> steps = new ArrayList<>();
    new Declared(role, file.path(role)).addTo(steps, sequenceField);
    return steps;
  }

  private void addTo(List<Declared> steps, String sequenceField) {
    if (type().equals("Sequence")) {
      fields.path(sequenceField).forEach(f -> new Declared(role, f).addTo(steps, sequenceField));
    } else if (!fields.isNull() && !fields.isMissingNode()) {
      steps.add(this);
    }
    if (steps.size() > MOST_STEPS) {
      throw new IllegalArgumentException("its %s has over %d steps".formatted(role, MOST_STEPS));
    }
  }

  String type() {
    return fields.path("type").asText("");
  }

  boolean flag(String name, boolean otherwise) {
    return fields.path(name).asBoolean(otherwise);
  }

  String text(String name) {
    if (!fields.path(name).isTextual()) {
      throw new IllegalArgumentException("its %s %s lacks its %s".formatted(role, type(), name));
    }
    return fields.path(name).asText();
  }

  /** Its {@code pattern}, which is a string or a regular expression. */
  TextPattern pattern() {
    JsonNode pattern = fields.path("pattern");
    if (pattern.path("Regex").isTextual()) {
      return TextPattern.declared(pattern.path("Regex").asText());
    }
    if (pattern.path("String").asText("").isEmpty()) {
      throw new IllegalArgumentException("its %s %s lacks its pattern".formatted(role, type()));
    }
    return TextPattern.literal(pattern.path("String").asText());
  }

  /** When a {@code Metaspace} gives text a first space: always, first or never. */
  String prependScheme() {
    String scheme = fields.path("prepend_scheme").asText("always");
    if (!List.of("always", "first", "never").contains(scheme)) {
      throw notImplemented("prepend_scheme");
    }
    return flag("add_prefix_space", true) ? scheme : "never";
  }

  IllegalArgumentException notImplemented() {
    return new IllegalArgumentException("its %s '%s' is not implemented".formatted(role, type()));
  }

  IllegalArgumentException notImplemented(String setting) {
    return new IllegalArgumentException(
        "its %s '%s' is not implemented with %s %s"
            .formatted(role, type(), setting, fields.path(setting)));
  }
}
