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
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import trellis.text.InputException;

/**
 * Times PyTorch's attention kernels by a script, on the lab's shapes.
 *
 * @param python one that has PyTorch
 */
public record Peers(String python, Path script) {
  /** A checkout and the archive have it below bench/, and the kit of GPU checks at its top. */
  private static final String SCRIPT = "peers/torch_attention.py";

  private static final String KNOWN_FUNCTIONS = "standard|alibi|documents|window:\\d+";

  /** With the script that came with these classes. */
  public static Peers installed(String python) {
    URL classes = Peers.class.getProtectionDomain().getCodeSource().getLocation();
    return Stream.iterate(
            Path.of(URI.create(classes.toString())), Objects::nonNull, Path::getParent)
        .flatMap(
            folder -> Stream.of(folder.resolve("bench").resolve(SCRIPT), folder.resolve(SCRIPT)))
        .filter(Files::isRegularFile)
        .findFirst()
        .map(script -> new Peers(python, script))
        .orElseThrow(
            () -> new InputException("--peers needs bench/" + SCRIPT + ", which is missing"));
  }

  /**
   * A command for each function that the tasks compute. For one that the script does not know,
   * standard attention is timed.
   *
   * @param tuned whether FlexAttention searches for its best kernels, which takes minutes
   */
  List<List<String>> commands(List<Task> tasks, boolean tuned, int ordinal) {
    Map<String, Set<String>> shapes = new LinkedHashMap<>();
    for (Task task : tasks) {
      String own = task.entry().function();
      String function = own.matches(KNOWN_FUNCTIONS) ? own : Result.STANDARD;
      for (Shape shape : task.taken()) {
        shapes.computeIfAbsent(function, _ -> new LinkedHashSet<>()).add(shape.toString());
      }
    }
    List<List<String>> commands = new ArrayList<>();
    shapes.forEach(
        (function, ofFunction) -> {
          List<String> command =
              new ArrayList<>(List.of(python, script.toString(), "--device=cuda:" + ordinal));
          command.addAll(ofFunction);
          command.add("--function=" + function);
          if (tuned && !function.equals(Result.STANDARD)) {
            command.add("--autotune");
          }
          commands.add(command);
        });
    return commands;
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
