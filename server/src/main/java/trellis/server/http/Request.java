package trellis.server.http;

import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpRequest;
import java.util.Objects;

/** A request's head, and its body once that has arrived. */
public final class Request {
  private final HttpRequest head;
  private final byte[] body;

  Request(HttpRequest head, byte[] body) {
    this.head = head;
    this.body = body;
  }

  public String method() {
    return head.method().name();
  }

  /** As it was sent, without the query. */
  public String path() {
    int query = head.uri().indexOf('?');
    return query < 0 ? head.uri() : head.uri().substring(0, query);
  }

  String query() {
    return head.uri().substring(Math.min(path().length() + 1, head.uri().length()));
  }

  /** Empty if there is none. */
  public String header(String name) {
    return Objects.requireNonNullElse(head.headers().get(name), "");
  }

  HttpHeaders headers() {
    return head.headers();
  }

  byte[] body() {
    return body;
  }
}
