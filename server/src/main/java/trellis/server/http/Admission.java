package trellis.server.http;

/** Counts what a server has taken on, and refuses what is past its limits. Thread-safe. */
final class Admission {
  private final Limits limits;
  private int connections;
  private int requests;
  private int largeRequests;
  private boolean stopping;

  Admission(Limits limits) {
    this.limits = limits;
  }

  /** Whether a new connection is within the limit. Either way it counts until it ends. */
  synchronized boolean connect() {
    return ++connections <= limits.connections();
  }

  synchronized void disconnect() {
    connections--;
  }

  synchronized void requireRunning() {
    if (stopping) {
      throw new HttpError(503, "the server is stopping");
    }
  }

  synchronized void startRequest() {
    requireRunning();
    if (requests == limits.requests()) {
      throw new HttpError(
          429, "the server has its limit of " + requests + " requests in work; try again");
    }
    requests++;
  }

  synchronized void endRequest() {
    requests--;
    notifyAll();
  }

  synchronized void startLarge() {
    if (largeRequests == limits.largeRequests()) {
      throw new HttpError(
          429, "the server has its limit of " + largeRequests + " large requests; try again");
    }
    largeRequests++;
  }

  synchronized void endLarge() {
    largeRequests--;
  }

  /** Refuses new work, and waits for the rest, which the limits on time bound. */
  synchronized void drain() throws InterruptedException {
    stopping = true;
    while (requests > 0) {
      wait();
    }
  }
}
