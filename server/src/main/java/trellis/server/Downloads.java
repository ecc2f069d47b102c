package trellis.server;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLEncoder;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import trellis.server.http.HttpError;
import trellis.server.http.Response;

/**
 * Translated files that wait to be fetched. They stay in memory, so none is left on a disk. A
 * file's address is random, and is all that is needed to fetch it. Thread-safe.
 */
final class Downloads {
  static final String PATH = "/download_file/";

  private static final long MAX_BYTES = 256 << 20;

  /** Each file counts as at least this, which bounds their number. */
  private static final int LEAST_BYTES = 4 << 10;

  private static final Duration UNFETCHED = Duration.ofMinutes(30);
  private static final Duration FETCHED = Duration.ofMinutes(1);

  private final Map<String, Response.Whole> files = new HashMap<>();
  private final Set<String> unfetched = new HashSet<>();
  private long bytes;

  /** Keeps a file, and returns the path that fetches it. */
  synchronized String add(String name, byte[] content) {
    if (bytes + cost(content) > MAX_BYTES) {
      throw new HttpError(503, "256 MiB of translated files wait to be fetched; try again");
    }
    String encoded = URLEncoder.encode(name, UTF_8).replace("+", "%20").replace("*", "%2A");
    String id = UUID.randomUUID().toString();
    // As a download, so that no script of a translated page runs as the server's own.
    files.put(
        id,
        new Response.Whole(
            200,
            "application/octet-stream",
            Map.of("Content-Disposition", "attachment; filename*=UTF-8''" + encoded),
            content));
    unfetched.add(id);
    bytes += cost(content);
    removeAfter(UNFETCHED, id);
    return PATH + id + "." + encoded;
  }

  private static long cost(byte[] content) {
    return Math.max(content.length, LEAST_BYTES);
  }

  synchronized Response fetch(String path) {
    String id = path.substring(PATH.length()).replaceFirst("\\..*", "");
    Response.Whole file = files.get(id);
    if (file == null) {
      throw new HttpError(404, "there is no such file, or it has expired");
    }
    if (unfetched.remove(id)) {
      removeAfter(FETCHED, id);
      notifyAll();
    }
    return file;
  }

  private void removeAfter(Duration time, String id) {
    CompletableFuture.delayedExecutor(time.toSeconds(), TimeUnit.SECONDS).execute(() -> remove(id));
  }

  private synchronized void remove(String id) {
    Response.Whole file = files.remove(id);
    unfetched.remove(id);
    bytes -= file == null ? 0 : cost(file.body());
  }

  /** Gives clients some time to fetch their files, before the server goes. */
  synchronized void awaitFetched(Duration most) throws InterruptedException {
    long end = System.nanoTime() + most.toNanos();
    while (!unfetched.isEmpty() && end > System.nanoTime()) {
      TimeUnit.NANOSECONDS.timedWait(this, end - System.nanoTime());
    }
  }
}
