package trellis.server;

import static com.fasterxml.jackson.databind.node.JsonNodeFactory.instance;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import java.util.stream.Stream;
import trellis.server.http.Application;
import trellis.server.http.Body;
import trellis.server.http.HttpError;
import trellis.server.http.Request;
import trellis.server.http.Response;

/** Each path of the server, with its limit and whether it needs the key. */
final class Routes implements Application {
  private static final int TEXT_BYTES = 1 << 20;

  private static final String MODEL = "/v1/models/";

  /** A client may put its key in the body of a GET. */
  private static final int KEY_BYTES = 4 << 10;

  /** The page loads only its own files, and no other site may frame it. */
  private static final Map<String, String> SAFETY =
      Map.of(
          "Content-Security-Policy",
          "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src"
              + " data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
          "X-Content-Type-Options",
          "nosniff",
          "Referrer-Policy",
          "same-origin",
          "Cache-Control",
          "no-store");

  private final Map<String, Route> routes = new HashMap<>();
  private final Access access;

  Routes(
      Access access,
      LibreTranslateApi libre,
      OpenAiApi openAi,
      Downloads downloads,
      int fileBytes,
      Supplier<Response> health) {
    this.access = access;
    page("/", "index.html", "text/html");
    page("/page.js", "page.js", "text/javascript");
    page("/page.css", "page.css", "text/css");
    open("/health", health);
    open("/languages", libre::languages);
    open("/frontend/settings", () -> libre.settings(access.needsKey()));
    add(
        new Route(
            "GET " + Downloads.PATH, KEY_BYTES, false, request -> downloads.fetch(request.path())));
    work("POST /translate", TEXT_BYTES, (_, fields) -> libre.translate(fields));
    work("POST /translate_file", fileBytes, libre::translateFile);
    work("POST /detect", TEXT_BYTES, (_, fields) -> libre.detect(fields));
    work("POST /suggest", TEXT_BYTES, (_, fields) -> libre.suggest(fields));
    work("GET /v1/models", KEY_BYTES, (_, _) -> openAi.list());
    work(
        "GET " + MODEL,
        KEY_BYTES,
        (request, _) -> openAi.retrieve(request.path().substring(MODEL.length())));
    work("POST /v1/chat/completions", TEXT_BYTES, (_, fields) -> openAi.chat(fields));
    work("POST /v1/completions", TEXT_BYTES, (_, fields) -> openAi.complete(fields));
  }

  private void add(Route route) {
    routes.put(route.name(), route);
  }

  private void page(String path, String resource, String type) {
    try (InputStream in = Objects.requireNonNull(Routes.class.getResourceAsStream(resource))) {
      var file = new Response.Whole(200, type + "; charset=utf-8", Map.of(), in.readAllBytes());
      open(path, () -> file);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** What holds nobody's text needs no key. Weblate asks for the languages without one. */
  private void open(String path, Supplier<Response> reply) {
    add(new Route("GET " + path, KEY_BYTES, /* isWork= */ false, _ -> reply.get()));
  }

  private void work(String name, int maxBytes, BiFunction<Request, Fields, Response> handler) {
    add(
        new Route(
            name,
            maxBytes,
            /* isWork= */ true,
            request -> {
              Body body = Body.of(request);
              access.requireKey(request, body, isOpenAi(request.path()) ? 401 : 403);
              return handler.apply(request, new Fields(body));
            }));
  }

  @Override
  public Route route(Request head) {
    access.requireOwnPage(head);
    if (head.method().equals("OPTIONS")) {
      return new Route("OPTIONS", 0, false, _ -> preflight(head));
    }
    String path =
        Stream.of(Downloads.PATH, MODEL)
            .filter(head.path()::startsWith)
            .findAny()
            .orElse(head.path());
    // Some clients join a base address that ends in a slash to a path that starts with one.
    path = path.startsWith("//") ? path.substring(1) : path;
    Route route = routes.get((head.method().equals("HEAD") ? "GET" : head.method()) + " " + path);
    if (route != null) {
      return route;
    }
    for (String method : new String[] {"GET", "POST"}) {
      if (routes.containsKey(method + " " + path)) {
        throw new HttpError(405, "this path takes " + method);
      }
    }
    throw new HttpError(404, "there is no such path");
  }

  private static Response preflight(Request head) {
    return new Response.Whole(
        200,
        "text/plain",
        Map.of(
            "Access-Control-Allow-Methods",
            "GET, POST",
            "Access-Control-Allow-Headers",
            head.header("Access-Control-Request-Headers")),
        new byte[0]);
  }

  private static boolean isOpenAi(String path) {
    return path.startsWith("/v1/");
  }

  @Override
  public Response.Whole error(String path, HttpError error) {
    ObjectNode body = instance.objectNode();
    if (isOpenAi(path)) {
      body.putObject("error")
          .put("message", error.getMessage())
          .put("type", error.status() >= 500 ? "server_error" : "invalid_request_error")
          .putNull("param")
          .putNull("code");
    } else {
      body.put("error", error.getMessage());
    }
    return Response.json(error.status(), body);
  }

  @Override
  public Map<String, String> headers(Request head) {
    Map<String, String> headers = new HashMap<>(SAFETY);
    if (access.admits(head.header("Origin"))) {
      headers.put("Access-Control-Allow-Origin", head.header("Origin"));
    }
    return headers;
  }
}
