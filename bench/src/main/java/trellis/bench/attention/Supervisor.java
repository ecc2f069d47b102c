package trellis.bench.attention;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import trellis.bench.attention.Worker.Event;
import trellis.bench.attention.Worker.Plan;

/** Takes a plan through {@link Worker}s: after each failure, a new one goes on with the rest. */
final class Supervisor {
  private static final int MAX_PRINTED_LINES = 200;
  private static final Duration TO_START = Duration.ofMinutes(2);

  private final JsonMapper json = new JsonMapper();
  private final Plan plan;
  private final Duration patience;
  private final PrintWriter log;
  private final List<Result> results = new ArrayList<>();
  private final Map<String, String> failures = new LinkedHashMap<>();
  private int next;

  /** {@code patience} is how long one step, such as checking a shape, may take. */
  Supervisor(Plan plan, Duration patience, PrintWriter log) {
    this.plan = plan;
    this.patience = patience;
    this.log = log;
    while (next < plan.entries().size()) {
      try {
        runWorker();
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        throw new IllegalStateException("interrupted", e);
      }
    }
  }

  List<Result> results() {
    return results;
  }

  /** Why each rejected entry was, by its label. */
  Map<String, String> failures() {
    return failures;
  }

  private void runWorker() throws IOException, InterruptedException {
    Process process =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "--enable-native-access=ALL-UNNAMED",
                "-XX:+UseParallelGC",
                "-cp",
                System.getProperty("java.class.path"),
                Worker.class.getName())
            .redirectErrorStream(true)
            .start();
    try {
      BlockingQueue<Optional<String>> lines = new LinkedBlockingQueue<>();
      Thread.ofPlatform().daemon().start(() -> pump(process.inputReader(UTF_8), lines));
      List<Entry> rest = plan.entries().subList(next, plan.entries().size());
      var part = plan.with(rest);
      process.getOutputStream().write((json.writeValueAsString(part) + "\n").getBytes(UTF_8));
      process.getOutputStream().flush();
      while (next < plan.entries().size()) {
        String label = plan.entries().get(next++).label();
        List<Result> found = new ArrayList<>();
        String failure = follow(lines, found);
        log.println(label + (failure.isEmpty() ? ": passed" : ": REJECTED: " + failure));
        log.flush();
        if (!failure.isEmpty()) {
          failures.put(label, failure);
          return;
        }
        results.addAll(found);
      }
    } finally {
      process.destroyForcibly().waitFor();
    }
  }

  /** Passes on the events and the first of the other lines, and then marks the end. */
  private static void pump(BufferedReader from, BlockingQueue<Optional<String>> to) {
    try {
      int printed = 0;
      for (String line = from.readLine(); line != null; line = from.readLine()) {
        if (line.contains(Worker.MARK) || printed++ < MAX_PRINTED_LINES) {
          to.add(Optional.of(line));
        }
      }
    } catch (IOException closed) {
      // The worker was ended.
    }
    to.add(Optional.empty());
  }

  /** Follows one entry to its end, and returns its failure or else nothing. */
  private String follow(BlockingQueue<Optional<String>> lines, List<Result> found)
      throws IOException, InterruptedException {
    String doing = "starting";
    long deadline = System.nanoTime() + TO_START.toNanos();
    while (true) {
      Optional<String> line = lines.poll(deadline - System.nanoTime(), NANOSECONDS);
      if (line == null) {
        return "it was stopped after "
            + patience.toSeconds()
            + " s of "
            + doing
            + ": it is endless, or needs a longer --timeout";
      }
      if (line.isEmpty()) {
        return "it crashed the process while " + doing;
      }
      int mark = line.get().indexOf(Worker.MARK);
      if (mark < 0) {
        log.println(line.get());
        continue;
      }
      Event event = json.readValue(line.get().substring(mark + Worker.MARK.length()), Event.class);
      deadline = System.nanoTime() + patience.toNanos();
      if (event.verdict() != null) {
        return event.verdict().failure();
      } else if (event.result() != null) {
        found.add(event.result());
      } else if (event.doing() != null) {
        doing = event.doing();
      }
    }
  }
}
