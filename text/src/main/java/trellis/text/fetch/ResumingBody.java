package trellis.text.fetch;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.ConnectException;
import java.net.HttpURLConnection;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import org.jspecify.annotations.Nullable;

/** A response's body, which asks again for the rest when its connection drops or stalls. */
final class ResumingBody extends InputStream {
  /** Asks for a file from an offset on, and follows redirects. */
  interface Requests {
    HttpURLConnection from(long offset) throws IOException;
  }

  /** A server's answer that is no file. */
  static final class Refusal extends IOException {
    final int status;

    Refusal(int status) {
      super(status == 404 ? "not found" : "the server answered HTTP " + status);
      this.status = status;
    }
  }

  private static final int TOO_MANY_REQUESTS = 429;

  private final Requests requests;
  private final Retries retries;
  private InputStream body = InputStream.nullInputStream();
  private long offset;

  /** Where the body must end; negative if the server did not say. */
  private long end;

  ResumingBody(Requests requests, Retries retries) throws IOException {
    this.requests = requests;
    this.retries = retries;
    connect();
  }

  private void connect() throws IOException {
    while (true) {
      String retryAfter = null;
      try {
        HttpURLConnection connection = requests.from(offset);
        retryAfter = connection.getHeaderField("Retry-After");
        start(connection);
        return;
      } catch (IOException e) {
        if (!mayPass(e)) {
          throw e;
        }
        retries.waitAfter(e, retryAfter);
      }
    }
  }

  /** A server that has never answered is more likely mistyped than busy. */
  private boolean mayPass(IOException failure) {
    return switch (failure) {
      case Refusal refusal -> refusal.status == TOO_MANY_REQUESTS || refusal.status >= 500;
      case ConnectException _, SocketTimeoutException _ -> offset > 0;
      default -> failure instanceof SocketException || offset > 0;
    };
  }

  private void start(HttpURLConnection connection) throws IOException {
    int status = connection.getResponseCode();
    boolean resumed =
        status == HttpURLConnection.HTTP_PARTIAL
            && startsAtOffset(connection.getHeaderField("Content-Range"));
    if (!resumed && status != HttpURLConnection.HTTP_OK) {
      connection.disconnect();
      throw new Refusal(status);
    }
    long length = connection.getContentLengthLong();
    end = length < 0 || !resumed ? length : offset + length;
    body = connection.getInputStream();
    if (!resumed) {
      body.skipNBytes(offset); // This server knows no ranges.
    }
  }

  private boolean startsAtOffset(@Nullable String range) {
    return range != null && range.startsWith("bytes " + offset + "-");
  }

  @Override
  public int read(byte[] bytes, int from, int length) throws IOException {
    while (true) {
      try {
        int count = body.read(bytes, from, length);
        if (count < 0 && offset < end) {
          throw new EOFException("the data is cut short");
        }
        if (count > 0) {
          offset += count;
          retries.reset();
        }
        return count;
      } catch (IOException e) {
        close();
        retries.waitAfter(e, null);
        connect();
      }
    }
  }

  @Override
  public int read() throws IOException {
    byte[] one = new byte[1];
    return read(one, 0, 1) < 0 ? -1 : one[0] & 0xFF;
  }

  @Override
  public void close() throws IOException {
    body.close();
  }
}
