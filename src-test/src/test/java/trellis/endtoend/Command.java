package trellis.endtoend;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import trellis.cli.Main;
import trellis.cli.terminal.Terminal;

/** A command line of {@code trellis}, to run in this process or in one of its own. */
record Command(String name, Map<String, List<String>> flags) {
  record Result(int exitCode, String out, String err) {
    Result succeeded() {
      assertEquals(0, exitCode, err);
      return this;
    }

    /** The command ended with one line, for bad input, that holds each of these. */
    void refused(String... parts) {
      assertEquals(2, exitCode, err);
      assertFalse(err.contains("Exception"), err);
      String last = err.lines().toList().getLast();
      assertTrue(last.startsWith("trellis: "), err);
      Stream.of(parts).forEach(part -> assertTrue(last.contains(part), last));
    }

    /** Standard output, split at LF alone. */
    List<String> lines() {
      List<String> lines = List.of(succeeded().out.split("\n", -1));
      assertEquals("", lines.getLast());
      return lines.subList(0, lines.size() - 1);
    }
  }

  static Command of(String name, Object... parameters) {
    return new Command(name, Map.of()).with("", parameters);
  }

  static Command translate(Path run) {
    return of("translate").with("--model", run).with("--device", "cpu").with("--threads", 1);
  }

  /** Sets a flag, in place of any earlier value. */
  Command with(String flag, Object... values) {
    var changed = new LinkedHashMap<>(flags);
    changed.put(flag, Stream.of(values).map(String::valueOf).toList());
    return new Command(name, changed);
  }

  /** Sets several flags, written as in a shell but with no quoting. */
  Command set(String typed) {
    Command command = this;
    for (String flag : typed.split(" (?=--)", -1)) {
      List<String> words = List.of(flag.split(" ", -1));
      command = command.with(words.getFirst(), words.subList(1, words.size()).toArray());
    }
    return command;
  }

  /** Gives a flag once more. */
  Command again(String flag, Object value) {
    return with(flag + "=" + value);
  }

  Command without(String... names) {
    var changed = new LinkedHashMap<>(flags);
    Stream.of(names).forEach(changed::remove);
    return new Command(name, changed);
  }

  List<String> arguments() {
    List<String> arguments = new ArrayList<>(List.of(name));
    flags.forEach(
        (flag, values) -> {
          if (!flag.isEmpty()) {
            arguments.add(flag);
          }
          arguments.addAll(values);
        });
    return arguments;
  }

  Result run() {
    return run("");
  }

  Result run(String input) {
    return run(input.getBytes(UTF_8));
  }

  Result run(byte[] input) {
    var out = new ByteArrayOutputStream();
    var err = new ByteArrayOutputStream();
    int exitCode =
        Main.run(
            Terminal.of(new ByteArrayInputStream(input), out, err),
            arguments().toArray(String[]::new));
    return new Result(exitCode, out.toString(UTF_8), err.toString(UTF_8));
  }

  /** The command in a JVM of its own, on the tests' class path. */
  ProcessBuilder process(String... javaOptions) {
    List<String> words =
        new ArrayList<>(
            List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "--add-modules=jdk.incubator.vector",
                "--enable-native-access=ALL-UNNAMED",
                "-XX:+UseSerialGC",
                "-cp",
                System.getProperty("java.class.path")));
    words.addAll(List.of(javaOptions));
    words.add(Main.class.getName());
    words.addAll(arguments());
    return new ProcessBuilder(words);
  }
}
