package trellis.text.pretrained;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** What tokenizer_config.json and its older companions say, as each version of Transformers has. */
final class TokenizerSettings {
  private static final List<String> ROLES =
      List.of("bos", "eos", "unk", "sep", "pad", "cls", "mask");

  private final TokenizerFiles files;
  private final JsonNode fields;
  private final JsonNode older;

  TokenizerSettings(TokenizerFiles files) {
    this.files = files;
    fields = files.json(TokenizerFiles.SETTINGS);
    older = files.json(TokenizerFiles.SPECIAL_TOKENS);
  }

  JsonNode get(String name) {
    return fields.path(name);
  }

  /** The tokens that have a role, by names such as {@code bos_token}. */
  Map<String, String> roles() {
    Map<String, String> roles = new LinkedHashMap<>();
    for (JsonNode listed : List.of(older, fields)) {
      for (String role : ROLES) {
        String token = content(listed.path(role + "_token"));
        if (!token.isEmpty()) {
          roles.put(role + "_token", token);
        }
      }
    }
    return roles;
  }

  /** The special tokens that have no role, in order. */
  List<String> otherSpecialTokens() {
    List<String> tokens = new ArrayList<>();
    for (JsonNode listed : List.of(older, fields)) {
      for (String name : List.of("additional_special_tokens", "extra_special_tokens")) {
        listed.path(name).forEach(token -> tokens.add(content(token)));
      }
    }
    return tokens;
  }

  private static String content(JsonNode token) {
    return (token.isObject() ? token.path("content") : token).asText("");
  }

  List<AddedToken> addedTokens() {
    List<AddedToken> tokens = new ArrayList<>();
    JsonNode listed = get("added_tokens_decoder");
    for (Map.Entry<String, JsonNode> entry : listed.properties()) {
      boolean numbered = entry.getKey().matches("\\d{1,9}");
      tokens.add(
          AddedToken.of(
              entry.getValue(), numbered ? Integer.parseInt(entry.getKey()) : TokenTable.NONE));
    }
    if (listed.isMissingNode() && files.has(TokenizerFiles.ADDED_TOKENS)) {
      files
          .ids(TokenizerFiles.ADDED_TOKENS)
          .forEach((name, id) -> tokens.add(AddedToken.plain(name, id, false)));
    }
    return tokens;
  }

  /** The source of its chat template, or of the default one among several; empty for none. */
  String chatTemplate() {
    if (files.has(TokenizerFiles.CHAT_TEMPLATE)) {
      return new String(files.bytes(TokenizerFiles.CHAT_TEMPLATE), UTF_8);
    }
    JsonNode template =
        fields.hasNonNull("chat_template")
            ? get("chat_template")
            : files.json(TokenizerFiles.PROCESSOR_TEMPLATE).path("chat_template");
    for (JsonNode named : template) {
      if (named.path("name").asText().equals("default")) {
        return named.path("template").asText("");
      }
    }
    return template.asText("");
  }
}
