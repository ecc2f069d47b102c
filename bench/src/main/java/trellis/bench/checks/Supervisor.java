package trellis.bench.checks;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.fasterxml.jackson.databind.JsonNode;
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

/** Takes a job through {@link Worker}s: after each failure, a new one goes on with the rest. */
final class Supervisor<R> {
  private static final int MAX_PRINTED_LINES = 200;
  private static final Duration TO_START = Duration.ofMinutes(2);

  private final JsonMapper json = new JsonMapper();
  private final CheckJob job;
  private final Class<R> resultType;
  private final Rig rig;
  private final Duration patience;
  private final PrintWriter log;
  private final List<R> results = new ArrayList<>();
  private final Map<String, String> failures = new LinkedHashMap<>();
  private int next;

  Supervisor(Rig rig, CheckJob job, Class<R> resultType) {
    this.rig = rig;
    this.job = job;
    this.resultType = resultType;
    patience = rig.patience();
    log = rig.log();
  }

  Rig.Outcome<R> run() {
    while (next < job.labels().size()) {
      try {
        runWorker();
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        throw new IllegalStateException("interrupted", e);
      }
    }
    return new Rig.Outcome<>(results, failures);
  }

  private void runWorker() throws IOException, InterruptedException {
    Process process =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "--enable-native-access=ALL-UNNAMED",
                "-XX:+UseParallelGC",
                "-cp",
                System.getProperty("java.class.path"),
                Worker.class.getName(),
                job.getClass().getName(),
                Integer.toString(next),
                Long.toString(rig.seed()))
            .redirectErrorStream(true)
            .start();
    try {
      BlockingQueue<Optional<String>> lines = new LinkedBlockingQueue<>();
      Thread.ofPlatform().daemon().start(() -> pump(process.inputReader(UTF_8), lines));
      for (Object line : List.of(rig.choice(), job)) {
        process.getOutputStream().write((json.writeValueAsString(line) + "\n").getBytes(UTF_8));
      }
      process.getOutputStream().flush();
      while (next < job.labels().size()) {
        String label = job.labels().get(next++);
        List<R> found = new ArrayList<>();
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

  /** Follows one kernel to its end, and returns its failure or else nothing. */
  private String follow(BlockingQueue<Optional<String>> lines, List<R> found)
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
      JsonNode event = json.readTree(line.get().substring(mark + Worker.MARK.length()));
      deadline = System.nanoTime() + patience.toNanos();
      if (event.has(Worker.VERDICT)) {
        return event.get(Worker.VERDICT).asText();
      } else if (event.has(Worker.RESULT)) {
        found.add(json.treeToValue(event.get(Worker.RESULT), resultType));
      } else {
        doing = event.path(Worker.DOING).asText();
      }
    }
  }
}
