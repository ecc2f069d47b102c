package trellis.server;

import static com.fasterxml.jackson.databind.node.JsonNodeFactory.instance;

import java.io.IOException;
import java.net.Inet6Address;
import java.net.InetSocketAddress;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import trellis.nmt.generation.Generator;
import trellis.server.http.HttpServer;
import trellis.server.http.Limits;
import trellis.server.http.Response;
import trellis.text.InputException;

/** A running server. Its models and its file of corrections stay the caller's to close. */
public final class Server implements AutoCloseable {
  private static final Duration TIME_TO_FETCH = Duration.ofSeconds(5);

  /**
   * Where and how to serve.
   *
   * @param fileBytes the limit on a request with a file
   */
  public record Settings(InetSocketAddress address, Access access, Limits limits, int fileBytes) {
    public Settings {
      if (address.isUnresolved()) {
        throw new InputException("the host " + address.getHostString() + " is unknown");
      }
      if (!address.getAddress().isLoopbackAddress() && !access.needsKey()) {
        throw new InputException(
            "other machines could reach %s, so it needs an API key: set TRELLIS_API_KEY, or give --api-key-file"
                .formatted(address.getHostString()));
      }
    }
  }

  private final Downloads downloads = new Downloads();
  private final HttpServer http;
  private volatile boolean stopping;

  /**
   * Starts to listen.
   *
   * @param generators the language models, by the names that requests give
   * @param corrections where the models' corrections are kept, if they learn
   * @param log gets a line for each request, with none of its text
   */
  public Server(
      Settings settings,
      List<ServedModel> models,
      Map<String, Generator> generators,
      @Nullable CorrectionLog corrections,
      Consumer<String> log) {
    var libre = new LibreTranslateApi(new Directions(models), downloads, corrections, log);
    var routes =
        new Routes(
            settings.access(),
            libre,
            new OpenAiApi(generators),
            downloads,
            settings.fileBytes(),
            this::health);
    InetSocketAddress address = settings.address();
    try {
      http = new HttpServer(address, routes, settings.limits(), log);
    } catch (IOException e) {
      throw new InputException(
          "cannot listen on %s port %d: %s"
              .formatted(address.getHostString(), address.getPort(), e.getMessage()));
    }
  }

  private Response health() {
    return Response.json(
        stopping ? 503 : 200, instance.objectNode().put("status", stopping ? "stopping" : "ok"));
  }

  public URI address() {
    InetSocketAddress bound = http.address();
    String host = bound.getAddress().getHostAddress();
    return URI.create(
        "http://"
            + (bound.getAddress() instanceof Inet6Address ? "[" + host + "]" : host)
            + ":"
            + bound.getPort()
            + "/");
  }

  /** Refuses new work, answers all that it has accepted, and then stops listening. */
  @Override
  public void close() {
    stopping = true;
    try (http) {
      http.drain();
      downloads.awaitFetched(TIME_TO_FETCH);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
