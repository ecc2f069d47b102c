package trellis.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.Map;
import java.util.function.Consumer;

/** What a handler answers. */
public sealed interface Response {
  /** A body that is complete. */
  @SuppressWarnings("ArrayRecordComponent")
  record Whole(int status, String type, Map<String, String> headers, byte[] body)
      implements Response {}

  /**
   * Server-sent events. {@code source} runs on the handler's thread, and any thread may give each
   * event's data, which must be one line, to its argument.
   */
  record Events(Consumer<Consumer<String>> source) implements Response {}

  static Whole json(int status, JsonNode body) {
    return new Whole(status, "application/json", Map.of(), body.toString().getBytes(UTF_8));
  }

  static Whole ok(JsonNode body) {
    return json(200, body);
  }
}
