package trellis.text.fetch;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpHandler;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Every server and proxy here is the test's own, on the loopback interface. */
class DownloaderTest {
  private static final Checksum ABC =
      new Checksum("SHA-1", "a9993e364706816aba3e25717850c26c9cd0d89d", 3);
  private static final String LOGIN =
      "Basic " + Base64.getEncoder().encodeToString("me:p@ss w".getBytes(UTF_8));

  @TempDir Path folder;
  private final List<HttpServer> servers = new ArrayList<>();
  private final List<String> requests = new CopyOnWriteArrayList<>();
  private final List<Long> waits = new ArrayList<>();
  private int saved;

  @AfterEach
  void stop() {
    servers.forEach(server -> server.stop(0));
  }

  /** Returns the server's host and port. */
  private String serve(String name, HttpHandler handler) throws IOException {
    var server = HttpServer.create(new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0), 0);
    server.createContext(
        "/",
        exchange -> {
          String login = exchange.getRequestHeaders().getFirst("Authorization");
          requests.add(
              name
                  + (LOGIN.equals(login) ? " with login" : "")
                  + ("Bearer hf_secret".equals(login) ? " with token" : ""));
          try (exchange) {
            handler.handle(exchange);
          }
        });
    server.start();
    servers.add(server);
    return "127.0.0.1:" + server.getAddress().getPort();
  }

  private static void answer(HttpExchange exchange) throws IOException {
    exchange.sendResponseHeaders(200, 0);
    boolean checksum = exchange.getRequestURI().getPath().endsWith(".sha1");
    exchange.getResponseBody().write((checksum ? ABC.hex() : "abc").getBytes(UTF_8));
  }

  private static HttpHandler redirect(String location) {
    return exchange -> {
      exchange.getResponseHeaders().set("Location", location);
      exchange.sendResponseHeaders(307, -1);
    };
  }

  private static void proxyWithLogin(HttpExchange exchange) throws IOException {
    if (LOGIN.equals(exchange.getRequestHeaders().getFirst("Proxy-Authorization"))) {
      answer(exchange);
    } else {
      exchange.getResponseHeaders().set("Proxy-Authenticate", "Basic realm=\"proxy\"");
      exchange.sendResponseHeaders(407, -1);
    }
  }

  private String save(Map<String, String> environment, String address) throws IOException {
    Path target = folder.resolve("file" + saved++);
    new Downloader(environment, time -> waits.add(time.toSeconds()))
        .save(URI.create("http://" + address + "/a"), ABC, target);
    return Files.readString(target);
  }

  private String failure(String address) {
    return assertThrows(IOException.class, () -> save(Map.of(), address)).getMessage();
  }

  @Test
  void followsARedirectAndKeepsTheLoginFromOtherServers() throws IOException {
    String store = serve("store", DownloaderTest::answer);
    String front = serve("front", redirect("http://" + store + "/b"));
    assertEquals("abc", save(Map.of(), "me:p%40ss%20w@" + front));
    assertEquals(List.of("front with login", "store"), requests);
  }

  @Test
  void refusesEndlessAndUnsafeRedirects() throws IOException {
    String message = failure("me:secret@" + serve("loop", redirect("/again")));
    assertTrue(message.contains("too many redirects") && !message.contains("secret"), message);
    String file = Files.writeString(folder.resolve("local"), "abc").toUri().toString();
    assertTrue(failure(serve("front", redirect(file))).contains("less safe"));
    URI secure = URI.create("https://127.0.0.1/a");
    assertEquals(secure, Downloader.redirected(URI.create("http://127.0.0.1/"), secure.toString()));
    assertThrows(IOException.class, () -> Downloader.redirected(secure, "http://127.0.0.1/a"));
  }

  @Test
  void anEndlessAnswerIsCutOffAndLeavesNothing() throws IOException {
    String endless =
        serve(
            "endless",
            exchange -> {
              exchange.sendResponseHeaders(200, 0);
              while (true) {
                exchange.getResponseBody().write(new byte[1 << 12]);
              }
            });
    assertTrue(failure(endless).contains("SHA-1"));
    assertEquals(0, folder.toFile().list().length);
  }

  private static HttpHandler inTurn(HttpHandler... handlers) {
    var turn = new AtomicInteger();
    return exchange ->
        handlers[Math.min(turn.getAndIncrement(), handlers.length - 1)].handle(exchange);
  }

  private static HttpHandler busy(int status, String retryAfter) {
    return exchange -> {
      exchange.getResponseHeaders().set("Retry-After", retryAfter);
      exchange.sendResponseHeaders(status, -1);
    };
  }

  /** Promises all that is asked for, and sends only its first byte. */
  private HttpHandler dropping(boolean knowsRanges) {
    return exchange -> {
      String range = exchange.getRequestHeaders().getFirst("Range");
      int from = range == null || !knowsRanges ? 0 : range.charAt("bytes=".length()) - '0';
      exchange.getResponseHeaders().set("Content-Range", "bytes " + from + "-2/3");
      exchange.sendResponseHeaders(from == 0 ? 200 : 206, 3 - from);
      exchange.getResponseBody().write('a' + from);
      exchange.getResponseBody().flush();
    };
  }

  @Test
  void aBusyServerIsAskedAgainWhenItSays() throws IOException {
    String past = "Fri, 31 Dec 1999 23:59:59 GMT";
    HttpHandler answers =
        inTurn(busy(429, "7"), busy(503, ""), busy(500, past), DownloaderTest::answer);
    assertEquals("abc", save(Map.of(), serve("hub", answers)));
    assertEquals(List.of(7L, 2L, 0L), waits);
  }

  @Test
  void givesUpOnAServerThatStaysBusyAndAtOnceOnOneThatRefuses() throws IOException {
    assertTrue(failure(serve("hub", busy(502, ""))).contains("HTTP 502"));
    assertEquals(List.of(1L, 2L, 4L, 8L, 16L), waits);
    waits.clear();
    assertTrue(failure(serve("hub", busy(429, "86400"))).contains("wait 1440 minutes"));
    assertTrue(failure(serve("hub", busy(401, "1")) + "/m/resolve").contains("HF_TOKEN"));
    assertEquals(List.of(), waits);
    assertEquals(0, folder.toFile().list().length);
  }

  @Test
  void aDroppedConnectionIsResumed() throws IOException {
    assertEquals("abc", save(Map.of(), serve("ranges", dropping(true))));
    assertEquals(List.of("ranges", "ranges", "ranges"), requests);
    assertEquals(
        "abc", save(Map.of(), serve("plain", inTurn(dropping(false), DownloaderTest::answer))));
    assertTrue(failure(serve("stuck", dropping(false))).contains("cannot download"));
    assertEquals(Set.of("file0", "file1"), Set.of(folder.toFile().list()));
  }

  @Test
  void theHubsTokenGoesToTheHubAlone() throws IOException {
    var back = new AtomicReference<HttpHandler>();
    String store = serve("store", exchange -> back.get().handle(exchange));
    String hub =
        serve(
            "hub",
            inTurn(redirect("/b"), redirect("http://" + store + "/c"), DownloaderTest::answer));
    back.set(redirect("http://" + hub + "/d"));
    var environment = Map.of("HF_TOKEN", "hf_secret", "HF_ENDPOINT", "http://" + hub);
    assertEquals("abc", save(environment, hub));
    assertEquals("abc", save(environment, serve("mirror", DownloaderTest::answer)));
    assertEquals(List.of("hub with token", "hub with token", "store", "hub", "mirror"), requests);
  }

  @Test
  void twoAtOnceBothSucceedAndClearWhatAKilledOneLeft() throws Exception {
    Files.writeString(folder.resolve(".file.part"), "stale");
    Files.writeString(folder.resolve(".file.part.lock"), "");
    URI source = URI.create("http://" + serve("hub", DownloaderTest::answer) + "/a");
    Callable<Path> fetch =
        () -> {
          new Downloader(Map.of()).save(source, ABC, folder.resolve("file"));
          return folder.resolve("file");
        };
    try (ExecutorService threads = Executors.newFixedThreadPool(4)) {
      for (Future<Path> done : threads.invokeAll(List.of(fetch, fetch, fetch, fetch))) {
        assertEquals("abc", Files.readString(done.get()));
      }
    }
    assertEquals(List.of("file"), List.of(folder.toFile().list()));
  }

  @Test
  void honoursTheProxyVariables() throws IOException {
    String origin = serve("origin", DownloaderTest::answer);
    String proxy = "me:p%40ss%20w@" + serve("proxy", DownloaderTest::proxyWithLogin);
    assertEquals("abc", save(Map.of("HTTP_PROXY", "http://" + proxy), origin));
    assertFalse(requests.contains("origin"));
    requests.clear();
    assertEquals("abc", save(Map.of("http_proxy", proxy, "no_proxy", "other, 127.0.0.1"), origin));
    assertEquals(List.of("origin"), requests);
  }

  @Test
  void mavensSettingsGiveTheMirrorItsLoginAndTheProxy() throws IOException {
    String mirror = serve("mirror", DownloaderTest::answer);
    String proxy = serve("proxy", DownloaderTest::answer);
    Path file = Files.createDirectory(folder.resolve(".m2")).resolve("settings.xml");
    for (boolean proxied : List.of(false, true)) {
      Files.writeString(
          file,
          """
          <settings xmlns="http://maven.apache.org/SETTINGS/1.0.0">
            <mirrors>
              <mirror><id>a</id><mirrorOf>*,!central</mirrorOf><url>file:/none</url></mirror>
              <mirror><id>b</id><mirrorOf>*</mirrorOf><url>http://%s/maven</url></mirror>
            </mirrors>
            <servers>
              <server><id>b</id><username>me</username><password>${env.WORD}</password></server>
            </servers>
            <proxies>
              <proxy><active>%s</active><host>127.0.0.1</host><port>%s</port></proxy>
            </proxies>
          </settings>
          """
              .formatted(mirror, proxied, proxy.replaceFirst(".*:", "")));
      requests.clear();
      Path target = folder.resolve("jar" + proxied);
      new MavenRepository(folder, Map.of("WORD", "p@ss w")).download("a/b.jar", 3, target);
      assertEquals("abc", Files.readString(target));
      String request = (proxied ? "proxy" : "mirror") + " with login";
      assertEquals(List.of(request, request), requests);
    }
  }
}
