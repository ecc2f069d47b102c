package trellis.pipeline.translate;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.POJONode;
import com.fasterxml.jackson.databind.util.RawValue;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.CharacterCodingException;
import java.util.List;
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
          .build();

  private static final List<String> KEYS =
      List.of("text", "id", "context", "terms", "template", "prefix");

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
      return Lines.isBlank(line) ? blank(null) : entry(line, JSON.readTree(line));
    } catch (JsonProcessingException e) {
      return blank(null).failed("not JSON: " + e.getOriginalMessage());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private Entry blank(@Nullable JsonNode id) {
    return new Entry(source.lineNumber(), Sentence.of(""), id, null);
  }

  private Entry entry(String line, JsonNode object) throws IOException {
    Entry blank = blank(object.has("id") ? idAsGiven(line) : null);
    if (!object.hasNonNull("text")) {
      return blank.failed("a line must be an object with a \"text\"");
    }
    if (object.path("id").isDouble() && Double.isInfinite(object.get("id").doubleValue())) {
      return blank.failed("\"id\" is too large for a number: make it a string");
    }
    try {
      var fields = new JsonFields(object);
      fields.requireOnly(KEYS);
      var request =
          Sentence.of(fields.segment(fields.string("text")))
              .withTemplate(fields.string("template"))
              .withPrefix(fields.string("prefix"));
      return new Entry(blank.line(), request.withSeed(blank.line()), blank.id(), null);
    } catch (InputException e) {
      return refuse(blank, e);
    }
  }

  /** The id's own characters, since reading and writing a number would respell 100.0 or 1e2. */
  private static JsonNode idAsGiven(String line) throws IOException {
    try (JsonParser parser = JSON.createParser(line)) {
      parser.nextToken();
      while (!"id".equals(parser.nextFieldName())) {
        parser.nextToken();
        parser.skipChildren();
      }
      parser.nextToken();
      int start = (int) parser.currentTokenLocation().getCharOffset();
      int end =
          parser.currentToken().isNumeric()
                  || parser.currentToken().isBoolean()
                  || parser.currentToken() == JsonToken.VALUE_NULL
              ? start + parser.getTextLength()
              : endOfValue(parser);
      // A carriage return between tokens would end the output's line for some readers.
      return new POJONode(new RawValue(line.substring(start, end).replace('\r', ' ')));
    }
  }

  private static int endOfValue(JsonParser parser) throws IOException {
    parser.skipChildren().finishToken();
    return (int) parser.currentLocation().getCharOffset();
  }

  @Override
  public Entry refuse(Entry entry, InputException refusal) {
    return entry.failed(String.valueOf(refusal.getMessage()));
  }
}
