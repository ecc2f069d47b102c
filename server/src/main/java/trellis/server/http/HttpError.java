package trellis.server.http;

/** Ends a request with a status and one line for its client. The line is never logged. */
public final class HttpError extends RuntimeException {
  private final int status;

  public HttpError(int status, String message) {
    super(message, null, /* enableSuppression= */ false, /* writableStackTrace= */ false);
    this.status = status;
  }

  public int status() {
    return status;
  }
}
