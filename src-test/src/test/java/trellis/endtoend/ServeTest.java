package trellis.endtoend;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.BufferedReader;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** The real command, in a process of its own, with small random models. */
@Timeout(300)
class ServeTest {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final String KEY = "sesame";

  @TempDir static Path folder;

  private static HttpClient client;
  private static Served server;

  private record Served(Process process, BufferedReader log, URI address) {
    static Served start(Command command) throws IOException {
      ProcessBuilder builder = command.process("-XX:TieredStopAtLevel=1");
      builder.environment().put("TRELLIS_API_KEY", KEY);
      Process process = builder.start();
      BufferedReader log = process.errorReader(UTF_8);
      var said = new StringBuilder();
      for (String line = log.readLine(); line != null; line = log.readLine()) {
        if (line.startsWith("Listening on ")) {
          return new Served(process, log, URI.create(line.substring("Listening on ".length())));
        }
        said.append(line).append('\n');
      }
      throw new AssertionError(said);
    }

    HttpResponse<String> post(String path, JsonNode body) throws Exception {
      return client.send(
          HttpRequest.newBuilder(address.resolve(path))
              .header("Authorization", "Bearer " + KEY)
              .POST(BodyPublishers.ofString(body.toString()))
              .build(),
          BodyHandlers.ofString());
    }

    JsonNode ask(String path, JsonNode body) throws Exception {
      HttpResponse<String> reply = post(path, body);
      assertEquals(200, reply.statusCode(), reply.body());
      return JSON.readTree(reply.body());
    }
  }

  @BeforeAll
  static void start() throws IOException {
    client = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    Files.writeString(folder.resolve("memory.tsv"), "Open\tÖffnen\n");
    server =
        Served.start(
            serve()
                .with("--memory", folder.resolve("memory.tsv"))
                .again("--model", RandomModel.LLAMA.in(folder)));
  }

  private static Command serve() {
    return Command.of("serve")
        .set("--port 0 --device cpu --threads 1")
        .with("--model", RandomModel.T5.in(folder))
        .set("--source-lang en --target-lang de --beam 2");
  }

  @AfterAll
  static void stop() {
    server.process().destroyForcibly();
    client.close();
  }

  private static ObjectNode text(String q) {
    return JSON.createObjectNode().put("q", q).put("source", "en").put("target", "de");
  }

  private static ObjectNode prompt() {
    return JSON.createObjectNode()
        .put("model", "llama")
        .put("prompt", "the cat")
        .put("max_tokens", 12)
        .put("temperature", 0);
  }

  @Test
  void eachAnswerIsThatOfTranslate() throws Exception {
    List<String> lines = List.of("Open", "the cat has %d", "a dog");
    List<String> served = new ArrayList<>();
    for (String line : lines) {
      served.add(server.ask("translate", text(line)).path("translatedText").asText());
    }
    Command translate =
        Command.translate(RandomModel.T5.in(folder))
            .set("--source-lang en --target-lang de --beam 2")
            .with("--memory", folder.resolve("memory.tsv"));
    assertEquals(translate.run(String.join("\n", lines)).lines(), served);
    assertEquals("Öffnen", served.getFirst());
  }

  @Test
  void aCompletionIsTheSameWholeStreamedOrStopped() throws Exception {
    JsonNode whole = server.ask("v1/completions", prompt());
    String text = whole.at("/choices/0/text").asText();
    assertEquals("length", whole.at("/choices/0/finish_reason").asText());
    assertEquals(12, whole.at("/usage/completion_tokens").asInt());
    assertEquals(text, streamed("v1/completions", prompt(), "/choices/0/text"));
    String stop = text.substring(text.offsetByCodePoints(0, 3), text.offsetByCodePoints(0, 7));
    JsonNode stopped = server.ask("v1/completions", prompt().put("stop", stop));
    assertEquals(text.substring(0, text.indexOf(stop)), stopped.at("/choices/0/text").asText());
    assertEquals("stop", stopped.at("/choices/0/finish_reason").asText());
  }

  private static String streamed(String path, ObjectNode request, String field) throws Exception {
    List<String> events =
        List.of(server.post(path, request.put("stream", true)).body().split("\n\n"));
    assertEquals("data: [DONE]", events.getLast());
    var text = new StringBuilder();
    for (String event : events.subList(0, events.size() - 1)) {
      text.append(JSON.readTree(event.substring("data: ".length())).at(field).asText());
    }
    return text.toString();
  }

  @Test
  void aSeedDecidesAChatsSamples() throws Exception {
    ObjectNode chat = prompt().put("temperature", 1).put("seed", 5).put("n", 2);
    chat.putArray("messages").addObject().put("role", "user").put("content", "the cat");
    JsonNode choices = server.ask("v1/chat/completions", chat).path("choices");
    assertEquals("assistant", choices.at("/1/message/role").asText());
    assertNotEquals(choices.at("/0/message/content"), choices.at("/1/message/content"));
    assertEquals(
        choices.at("/0/message/content").asText(),
        streamed("v1/chat/completions", chat.put("n", 1), "/choices/0/delta/content"));
  }

  @Test
  void whatCannotBeDoneIsRefusedAsOpenAiWould() throws Exception {
    assertEquals(404, server.post("v1/completions", prompt().put("model", "other")).statusCode());
    for (ObjectNode bad :
        List.of(
            prompt().put("logprobs", 3),
            prompt().put("temperature", 9),
            prompt().put("prompt", "a b ".repeat(9000)).put("stream", true))) {
      HttpResponse<String> reply = server.post("v1/completions", bad);
      assertEquals(400, reply.statusCode());
      assertNotNull(JSON.readTree(reply.body()).at("/error/message").textValue());
    }
  }

  @Test
  void aCorrectionOutlastsAKillAndASignalStopsTheServer() throws Exception {
    Command learning = serve().with("--learn", folder.resolve("learnt.jsonl"));
    Served first = Served.start(learning);
    try {
      first.ask("suggest", text("a dog").put("s", "ein Hund"));
    } finally {
      first.process().destroyForcibly().waitFor();
    }
    Served second = Served.start(learning);
    try {
      assertEquals(
          "ein Hund", second.ask("translate", text("a dog")).path("translatedText").asText());
      second.process().toHandle().destroy();
      String log = String.join("\n", second.log().lines().toList());
      assertTrue(log.contains("POST /translate 200") && log.contains("Stopping"), log);
      assertFalse(log.contains("dog") || log.contains(KEY), log);
    } finally {
      second.process().destroyForcibly();
    }
  }
}
