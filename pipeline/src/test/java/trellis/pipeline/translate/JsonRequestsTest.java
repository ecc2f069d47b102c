package trellis.pipeline.translate;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.ByteArrayInputStream;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import trellis.pipeline.translate.Requests.Entry;
import trellis.text.LineReader;
import trellis.text.Segment;

class JsonRequestsTest {
  private static Entry read(String line) {
    return new JsonRequests(LineReader.of(new ByteArrayInputStream(line.getBytes(UTF_8)), "in"))
        .next();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "100.0",
        "1e2",
        "-0",
        "12345678901234567890123",
        "\"a\\u0062😀\"",
        "[1.50, {\"id\": 2}]",
        "true",
        "null"
      })
  void anIdComesBackAsGiven(String id) {
    for (String line :
        List.of(
            "{\"terms\":{\"id\":\"😀\"},\"id\" : %s,\"text\":\"a\"}",
            "{\"text\":\"a\",\"id\":%s}")) {
      Entry entry = read(line.formatted(id));
      assertNull(entry.error());
      assertEquals(id, entry.id().toString());
    }
  }

  @Test
  void anIdBeyondAnyNumberFailsItsLineAlone() {
    Entry entry = read("{\"id\":1e9999999999,\"text\":\"a\"}");
    assertEquals("1e9999999999", entry.id().toString());
    assertTrue(entry.error().contains("too large"));
  }

  @Test
  void aLineBringsItsContextAndTermsAndNoOtherKey() {
    assertEquals(
        new Segment("a", List.of(), "menu", Map.of("a", "b")),
        read("{\"text\":\"a\",\"context\":\"menu\",\"terms\":{\"a\":\"b\"}}").request().segment());
    assertTrue(
        read("{\"text\":\"a\",\"prefx\":\"b\"}").error().startsWith("unknown key \"prefx\""));
    assertTrue(read("{\"text\":\"a\",\"terms\":[]}").error().contains("must be an object"));
  }
}
