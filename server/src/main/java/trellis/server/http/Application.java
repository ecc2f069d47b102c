package trellis.server.http;

import java.util.Map;
import java.util.function.Function;

/** What an {@link HttpServer} serves. No method may block. */
public interface Application {
  /**
   * What serves one method and path.
   *
   * @param name for the log, which must not show a path that a client made up
   * @param maxBytes the limit on the body
   * @param isWork whether the handler may take time. It then counts against the limits, and gets a
   *     thread that is interrupted when its client leaves or its time is up
   */
  record Route(String name, int maxBytes, boolean isWork, Function<Request, Response> handler) {}

  /**
   * Judges a request before its body is read.
   *
   * @throws HttpError to refuse it
   */
  Route route(Request head);

  /** An error in the form that the clients of a path expect. */
  Response.Whole error(String path, HttpError error);

  /** What to add to any reply to a request. */
  Map<String, String> headers(Request head);
}
