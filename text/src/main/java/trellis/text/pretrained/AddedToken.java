package trellis.text.pretrained;

import com.fasterxml.jackson.databind.JsonNode;

/**
 * A token that is found whole in text, before the model cuts the rest.
 *
 * @param special whether it stands for no text
 * @param normalized whether it is looked for after normalisation, and not before
 * @param singleWord whether it counts only where no letter or digit touches it
 * @param stripsLeft whether it swallows the spaces before it
 */
record AddedToken(
    String content,
    int id,
    boolean special,
    boolean normalized,
    boolean singleWord,
    boolean stripsLeft,
    boolean stripsRight) {
  /** As tokenizer.json and tokenizer_config.json describe one. */
  static AddedToken of(JsonNode fields, int id) {
    return new AddedToken(
        fields.path("content").asText(""),
        id,
        fields.path("special").asBoolean(true),
        fields.path("normalized").asBoolean(),
        fields.path("single_word").asBoolean(),
        fields.path("lstrip").asBoolean(),
        fields.path("rstrip").asBoolean());
  }

  static AddedToken plain(String content, int id, boolean special) {
    return new AddedToken(content, id, special, false, false, false, false);
  }

  AddedToken withId(int newId) {
    return new AddedToken(content, newId, special, normalized, singleWord, stripsLeft, stripsRight);
  }

  AddedToken spelled(String newContent) {
    return new AddedToken(newContent, id, special, normalized, singleWord, stripsLeft, stripsRight);
  }
}
