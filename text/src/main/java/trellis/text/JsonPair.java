package trellis.text;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import trellis.text.Locales.Fit;
import trellis.text.PairFile.Pair;

/**
 * A line of a file of corrections. Each names its own languages, so one file serves several models,
 * and can grow by a line at a time.
 *
 * @param context empty if the translation is for any
 */
public record JsonPair(
    String sourceLanguage, String targetLanguage, String source, String target, String context) {
  private static final Pattern START =
      Pattern.compile("\\s*\\{\\s*\"((source|target)(_lang)?|context)\"\\s*:");

  /** Loaded only if a file has this format. */
  private static final class Json {
    static final ObjectMapper MAPPER =
        new ObjectMapper().enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS);
  }

  /** Without the line's ending. */
  public String toLine() {
    return Json.MAPPER
        .createObjectNode()
        .put("source_lang", sourceLanguage)
        .put("target_lang", targetLanguage)
        .put("source", source)
        .put("target", target)
        .put("context", context)
        .toString();
  }

  /** Reads the line that a reader gave last. */
  public static JsonPair parse(String line, LineReader from) {
    try {
      JsonNode object = Json.MAPPER.readTree(line);
      return new JsonPair(
          string(object, "source_lang", from),
          string(object, "target_lang", from),
          string(object, "source", from),
          string(object, "target", from),
          object.hasNonNull("context") ? string(object, "context", from) : "");
    } catch (JsonProcessingException e) {
      throw from.error("not JSON: " + e.getOriginalMessage().replaceAll("\\s+", " "));
    }
  }

  private static String string(JsonNode object, String key, LineReader from) {
    if (!object.path(key).isTextual()) {
      throw from.error("a pair needs a string for \"" + key + "\"");
    }
    return object.get(key).textValue();
  }

  /** Whether a model of these languages can use it. */
  public boolean fits(String wantedSource, String wantedTarget) {
    return Locales.fit(wantedSource, sourceLanguage) != Fit.NONE
        && Locales.fit(wantedTarget, targetLanguage) != Fit.NONE;
  }

  static boolean starts(String text) {
    return START.matcher(text).lookingAt();
  }

  static long read(TextBytes text, LanguagePair languages, Consumer<Pair> action) {
    long count = 0;
    try (var lines = new LineReader(text)) {
      for (String line = lines.next(); line != null; line = lines.next()) {
        JsonPair pair = Lines.isBlank(line) ? null : parse(line, lines);
        if (pair != null && pair.fits(languages.source(), languages.target())) {
          count++;
          action.accept(new Pair(pair.source, pair.target, lines.lineNumber()).in(pair.context));
        }
      }
    }
    return count;
  }
}
