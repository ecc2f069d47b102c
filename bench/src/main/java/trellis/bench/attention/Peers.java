package trellis.bench.attention;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.PrintWriter;
import java.net.URI;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import trellis.text.InputException;

/**
 * Times PyTorch's attention kernels by a script, on the lab's shapes.
 *
 * @param python one that has PyTorch
 */
public record Peers(String python, Path script) {
  /** Where a checkout and the archive both have it, below their top folder. */
  private static final String SCRIPT = "bench/peers/torch_attention.py";

  private static final int DEFAULT_WINDOW = 8;

  /** With the script that came with these classes. */
  public static Peers installed(String python) {
    URL classes = Peers.class.getProtectionDomain().getCodeSource().getLocation();
    return Stream.iterate(
            Path.of(URI.create(classes.toString())), Objects::nonNull, Path::getParent)
        .map(folder -> folder.resolve(SCRIPT))
        .filter(Files::isRegularFile)
        .findFirst()
        .map(script -> new Peers(python, script))
        .orElseThrow(() -> new InputException("--peers needs " + SCRIPT + ", which is missing"));
  }

  /** The script knows standard attention, and the examples {@code sliding-window} and ALiBi. */
  List<String> command(List<Entry> entries, List<Shape> shapes, boolean causal, int ordinal) {
    List<String> command =
        new ArrayList<>(List.of(python, script.toString(), "--device=" + ordinal));
    shapes.forEach(shape -> command.add(shape.toString()));
    entries.stream()
        .map(Peers::functionOf)
        .distinct()
        .forEach(function -> command.add("--function=" + function));
    if (causal) {
      command.add("--causal");
    }
    return command;
  }

  private static String functionOf(Entry entry) {
    String shipped = entry.variant().comesWithTrellis() ? entry.variant().name() : "";
    return switch (shipped) {
      case "sliding-window" -> "window:" + entry.settings().getOrDefault("WINDOW", DEFAULT_WINDOW);
      case "alibi" -> "alibi";
      default -> "standard";
    };
  }

  /**
   * Runs a command. Whatever is not a time, such as why a peer refused a shape, goes to the log.
   */
  List<Result> run(List<String> command, PrintWriter log) {
    JsonMapper json = new JsonMapper();
    List<Result> results = new ArrayList<>();
    try {
      Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
      try (BufferedReader lines = process.inputReader(UTF_8)) {
        for (String line = lines.readLine(); line != null; line = lines.readLine()) {
          JsonNode row = line.startsWith("{\"op\"") ? json.readTree(line) : json.missingNode();
          if (!results.addAll(Result.parse(row, "").stream().toList())) {
            log.println(line);
          }
        }
        log.flush();
        if (process.waitFor() != 0) {
          throw new InputException(script + " failed: --python must name a Python with PyTorch");
        }
      } finally {
        process.destroyForcibly();
      }
    } catch (IOException e) {
      throw new InputException("cannot run the peers with " + python + ": " + e.getMessage());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException("interrupted", e);
    }
    return results;
  }
}
