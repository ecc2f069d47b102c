package trellis.server.http;

import java.time.Duration;

/**
 * What a server takes on. Past a limit it refuses at once, and other requests go on.
 *
 * @param requests how many may be in work or waiting
 * @param largeRequests how many of those with a body over {@link #SMALL_BYTES} may be arriving or
 *     in work. They have a limit of their own, so that they cannot fill the memory or crowd out the
 *     short ones
 * @param work how long a request may take, once it has arrived
 * @param transfer how long a client may take to send a request, or to read a reply
 */
public record Limits(
    int connections, int requests, int largeRequests, Duration work, Duration transfer) {
  public static final int SMALL_BYTES = 16 << 10;

  public static final Limits DEFAULT =
      new Limits(1024, 256, 16, Duration.ofMinutes(10), Duration.ofSeconds(60));
}
