package trellis.server;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import trellis.server.http.Limits;

/**
 * A server on a free port of loopback, and a client that sends exactly the bytes that it is told.
 */
final class TestServer implements AutoCloseable {
  static final int FILE_BYTES = 1 << 20;

  record Reply(int status, String head, String body) {
    JsonNode json() throws IOException {
      return new ObjectMapper().readTree(body);
    }

    JsonNode ok() throws IOException {
      assertEquals(200, status, body);
      return json();
    }
  }

  final Queue<String> log = new ConcurrentLinkedQueue<>();
  final Server server;

  TestServer(Access access, Limits limits, CorrectionLog corrections, ServedModel... models) {
    var loopback = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    server =
        new Server(
            new Server.Settings(loopback, access, limits, FILE_BYTES),
            List.of(models),
            Map.of(),
            corrections,
            log::add);
  }

  String host() {
    return server.address().getAuthority();
  }

  Socket send(String bytes) throws IOException {
    var socket = new Socket(InetAddress.getLoopbackAddress(), server.address().getPort());
    socket.setSoTimeout(60_000);
    socket.getOutputStream().write(bytes.getBytes(ISO_8859_1));
    return socket;
  }

  /** A request's bytes. A header in {@code headers} may replace the usual Host. */
  String request(String line, String body, String... headers) {
    String head =
        String.join("", List.of(headers).stream().map(header -> header + "\r\n").toList());
    String bytes = new String(body.getBytes(UTF_8), ISO_8859_1);
    return "%s HTTP/1.1\r\n%s%sContent-Length: %d\r\n\r\n%s"
        .formatted(
            line,
            head.contains("Host:") ? "" : "Host: " + host() + "\r\n",
            head,
            bytes.length(),
            bytes);
  }

  Reply call(String line, String body, String... headers) throws IOException {
    try (Socket socket = send(request(line, body, headers))) {
      return read(socket);
    }
  }

  Reply upload(String name, String content, String source) throws IOException {
    String part = "--b\r\nContent-Disposition: form-data; name=\"%s\"%s\r\n\r\n%s\r\n";
    return call(
        "POST /translate_file",
        part.formatted("source", "", source)
            + part.formatted("target", "", "de")
            + part.formatted("file", "; filename=\"" + name + "\"", content)
            + "--b--\r\n",
        "Content-Type: multipart/form-data; boundary=b");
  }

  static Reply read(Socket socket) throws IOException {
    InputStream in = socket.getInputStream();
    var bytes = new ByteArrayOutputStream();
    while (!bytes.toString(ISO_8859_1).endsWith("\r\n\r\n")) {
      int next = in.read();
      if (next < 0) {
        throw new IOException("the server closed the connection");
      }
      bytes.write(next);
    }
    String head = bytes.toString(ISO_8859_1);
    Matcher length = Pattern.compile("(?i)content-length: (\\d+)").matcher(head);
    byte[] body = in.readNBytes(length.find() ? Integer.parseInt(length.group(1)) : 0);
    return new Reply(Integer.parseInt(head.substring(9, 12)), head, new String(body, UTF_8));
  }

  @Override
  public void close() {
    server.close();
  }
}
