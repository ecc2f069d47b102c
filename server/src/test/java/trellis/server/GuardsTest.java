package trellis.server;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import trellis.server.TestServer.Reply;
import trellis.server.http.Limits;
import trellis.text.InputException;

/** Who may use a server, and what it does at its limits. */
@Timeout(120)
class GuardsTest {
  private static final String TRANSLATE = "POST /translate";
  private static final String DOG = "source=en&target=de&q=dog";
  private static final String WAIT = DOG + "+wait";
  private static final Duration LONG = Duration.ofMinutes(1);
  private static final Duration SHORT = Duration.ofMillis(300);

  private final ToyModel model = new ToyModel("en", "de");
  private TestServer server;

  private void start(Access access, Limits limits) {
    server = new TestServer(access, limits, null, model.served(null));
  }

  @AfterEach
  void stop() {
    server.close();
  }

  private int status(String body, String... headers) throws IOException {
    return server.call(TRANSLATE, body, headers).status();
  }

  @Test
  void aForeignPageIsRefused() throws IOException {
    start(new Access(null, Set.of("https://cat.example")), Limits.DEFAULT);
    for (String path :
        List.of(TRANSLATE, "POST /suggest", "GET /languages", "OPTIONS /translate")) {
      for (List<String> headers :
          List.of(
              List.of("Origin: https://other.example"),
              List.of("Origin: null"),
              List.of("Origin: http://127.0.0.1:1", "Sec-Fetch-Site: same-site"),
              List.of("Sec-Fetch-Site: cross-site"),
              List.of(
                  "Host: localhost.other.example",
                  "Origin: http://localhost.other.example",
                  "Sec-Fetch-Site: same-origin"))) {
        Reply reply = server.call(path, "", headers.toArray(String[]::new));
        assertEquals(403, reply.status());
        assertFalse(reply.head().contains("Access-Control") || reply.body().contains("--learn"));
      }
    }
    assertEquals(200, status(DOG, "Origin: http://" + server.host()));
    assertEquals(200, status(DOG, "Origin: moz-extension://1234-abcd"));
    assertTrue(
        server
            .call("OPTIONS /translate", "", "Origin: https://cat.example")
            .head()
            .contains("Allow-Origin: https://cat.example"));
    assertTrue(
        server
            .call("GET /", "", "Sec-Fetch-Site: cross-site")
            .head()
            .contains("frame-ancestors 'none'"));
  }

  @Test
  void aKeyIsNeededOffLoopbackAndNeverLogged() throws IOException {
    var anywhere = new InetSocketAddress(0); // Refused before anything is bound.
    assertThrows(
        InputException.class, () -> new Server.Settings(anywhere, Access.LOCAL, Limits.DEFAULT, 1));
    start(new Access("sesame", Set.of()), Limits.DEFAULT);
    assertEquals(403, status(DOG));
    assertEquals(403, status(DOG + "&api_key=sesam"));
    assertEquals(200, status(DOG + "&api_key=sesame", "Host: translate.example"));
    assertEquals(200, status(DOG, "Authorization: Bearer sesame"));
    assertEquals(200, server.call(TRANSLATE + "?api_key=sesame&" + DOG, "").status());
    assertEquals(200, server.call("GET /languages", "").status());
    assertEquals(404, server.call("GET /sesame/dog", "").status());
    assertEquals(500, status(DOG + "+crash&api_key=sesame"));
    assertTrue(server.log.stream().anyMatch(line -> line.contains("IllegalStateException")));
    assertFalse(server.log.toString().matches("(?s).*(sesam|dog|Hund).*"), server.log.toString());
  }

  @Test
  void aHugeRequestIsRefusedBeforeItsBody() throws IOException {
    start(Access.LOCAL, Limits.DEFAULT);
    String head = TRANSLATE + " HTTP/1.1\r\nHost: localhost\r\n";
    try (Socket announced = server.send(head + "Content-Length: 9999999999\r\n\r\n");
        Socket asking =
            server.send(head + "Expect: 100-continue\r\nContent-Length: 2000000\r\n\r\n");
        Socket chunked =
            server.send(
                head + "Transfer-Encoding: chunked\r\n\r\n200000\r\n" + "a".repeat(1_100_000));
        Socket garbage = server.send("\1\2 dog\r\n\r\n");
        Socket longHead = server.send(head + "A: " + "a".repeat(17_000) + "\r\n\r\n")) {
      for (Socket socket : List.of(announced, asking, chunked)) {
        assertEquals(413, TestServer.read(socket).status());
      }
      assertEquals(400, TestServer.read(garbage).status());
      assertEquals(400, TestServer.read(longHead).status());
      assertEquals(200, status(DOG));
    }
    assertEquals(413, status(DOG + "+a".repeat(101_000)));
    assertEquals(413, server.upload("a.txt", "a".repeat(3 * TestServer.FILE_BYTES), "en").status());
  }

  @Test
  void aFullQueueRefusesAtOnceAndAClientThatLeavesFreesItsPlace() throws Exception {
    start(Access.LOCAL, new Limits(100, 1, 1, LONG, LONG));
    CompletableFuture<Void> search;
    try (Socket _ = server.send(server.request(TRANSLATE, WAIT))) {
      search = model.waiting.take();
      Reply refused = server.call(TRANSLATE, DOG);
      assertEquals(429, refused.status());
      assertTrue(refused.head().contains("Retry-After"));
      assertEquals(200, server.call("GET /health", "").status());
    }
    assertThrows(CancellationException.class, () -> search.get(60, SECONDS));
    assertEquals(200, status(DOG));
  }

  @Test
  void largeRequestsCannotCrowdOutSmallOnes() throws Exception {
    start(Access.LOCAL, new Limits(100, 10, 1, LONG, LONG));
    String padding = "&x=" + "a".repeat(Limits.SMALL_BYTES);
    try (Socket large = server.send(server.request(TRANSLATE, WAIT + padding))) {
      CompletableFuture<Void> search = model.waiting.take();
      assertEquals(429, status(DOG + padding));
      assertEquals(200, status(DOG));
      search.complete(null);
      assertEquals(200, TestServer.read(large).status());
    }
    assertEquals(200, status(DOG + padding));
  }

  @Test
  void aSlowSearchEndsAtItsDeadline() throws Exception {
    start(Access.LOCAL, new Limits(100, 10, 1, SHORT, LONG));
    assertEquals(503, status(WAIT));
    // The deadline may have come before the search began.
    CompletableFuture<Void> search = model.waiting.poll(1, SECONDS);
    if (search != null) {
      assertThrows(CancellationException.class, () -> search.get(60, SECONDS));
    }
  }

  @Test
  void aSlowClientIsCutOff() throws IOException {
    start(Access.LOCAL, new Limits(100, 10, 1, LONG, Duration.ofSeconds(2)));
    try (Socket body = server.send(server.request(TRANSLATE, DOG).replace("q=dog", ""));
        Socket head = server.send("POST /trans")) {
      assertEquals(408, TestServer.read(body).status());
      assertEquals(-1, body.getInputStream().read());
      assertEquals(-1, head.getInputStream().read());
    }
  }

  @Test
  void aConnectionServesManyRequestsAndTheirNumberIsLimited() throws IOException {
    start(Access.LOCAL, new Limits(1, 10, 1, LONG, LONG));
    try (Socket only = server.send("")) {
      for (String body : List.of(DOG, "q=dog", DOG + "&x=" + "a".repeat(2 << 20), DOG)) {
        only.getOutputStream().write(server.request(TRANSLATE, body).getBytes(UTF_8));
        assertEquals(body.equals(DOG), TestServer.read(only).body().contains("Hund"));
      }
      assertEquals(503, status(DOG));
    }
  }

  @Test
  void stoppingFinishesWhatWasAccepted() throws Exception {
    start(Access.LOCAL, Limits.DEFAULT);
    try (Socket accepted = server.send(server.request(TRANSLATE, WAIT))) {
      CompletableFuture<Void> search = model.waiting.take();
      Thread stopping = Thread.ofPlatform().start(server::close);
      while (status(DOG) != 503) {
        Thread.sleep(10);
      }
      assertEquals(503, server.call("GET /health", "").status());
      search.complete(null);
      assertEquals("Hund wait", TestServer.read(accepted).ok().path("translatedText").asText());
      stopping.join();
    }
  }
}
