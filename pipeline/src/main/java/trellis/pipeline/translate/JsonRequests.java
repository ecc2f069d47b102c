package trellis.pipeline.translate;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.StandardCharsets;
import org.jspecify.annotations.Nullable;
import trellis.text.InputException;
import trellis.text.LineReader;
import trellis.text.Lines;

/** Reads a JSON object from each line. A bad line fails alone, and the rest go on. */
public record JsonRequests(LineReader source) implements Requests {
  private static final ObjectMapper JSON =
      JsonMapper.builder()
          .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
          .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
          .enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS)
          .build();

  @Override
  public @Nullable Entry next() {
    String line;
    try {
      line = source.next();
    } catch (InputException unreadable) {
      // The reader is past a line that it cannot decode. After other faults it cannot go on.
      if (unreadable.getCause() instanceof CharacterCodingException) {
        return blank(null).failed(String.valueOf(unreadable.getMessage()));
      }
      throw unreadable;
    }
    if (line == null) {
      return null;
    }
    try {
      return Lines.isBlank(line) ? blank(null) : entry(JSON.readTree(line));
    } catch (JsonProcessingException e) {
      return blank(null).failed("not JSON: " + e.getOriginalMessage());
    }
  }

  private Entry blank(@Nullable JsonNode id) {
    return new Entry(source.lineNumber(), TranslationRequest.of(""), id, null);
  }

  private Entry entry(JsonNode object) {
    Entry blank = blank(object.get("id"));
    if (!object.hasNonNull("text")) {
      return blank.failed("a line must be an object with a \"text\"");
    }
    try {
      var request =
          TranslationRequest.of(string(object, "text"))
              .withTemplate(string(object, "template"))
              .withPrefix(string(object, "prefix"));
      return new Entry(blank.line(), request.withSeed(blank.line()), blank.id(), null);
    } catch (InputException e) {
      return refuse(blank, e);
    }
  }

  private static String string(JsonNode object, String field) {
    if (!object.hasNonNull(field)) {
      return "";
    }
    String text = object.get(field).textValue();
    if (text == null) {
      throw new InputException("\"" + field + "\" must be a string");
    }
    if (!StandardCharsets.UTF_8.newEncoder().canEncode(text)) {
      throw new InputException("\"" + field + "\" holds half of a surrogate pair");
    }
    return text;
  }

  @Override
  public Entry refuse(Entry entry, InputException refusal) {
    return entry.failed(String.valueOf(refusal.getMessage()));
  }
}
