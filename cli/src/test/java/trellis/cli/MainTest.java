package trellis.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import trellis.cli.terminal.Terminal;
import trellis.text.Lines;

class MainTest {
  private static final String TREE = "(ROOT (S (NP (NN Tür)) (VP (VBZ is) (ADJP (JJ open)))))\n";

  private record Result(int exitCode, String out, String err) {}

  private static Result run(String input, String... args) {
    return run(input, new ByteArrayOutputStream(), args);
  }

  private static Result run(String input, OutputStream out, String... args) {
    var err = new ByteArrayOutputStream();
    InputStream in = new ByteArrayInputStream(input.getBytes(UTF_8));
    int exitCode = Main.run(Terminal.of(in, out, err), args);
    String printed = out instanceof ByteArrayOutputStream bytes ? bytes.toString(UTF_8) : "";
    return new Result(exitCode, printed, err.toString(UTF_8));
  }

  private static void assertRefused(String expected, Result result) {
    assertEquals(2, result.exitCode());
    assertEquals(1, result.err().lines().count(), result.err());
    assertTrue(result.err().contains(expected), result.err());
  }

  private static OutputStream failingWith(String message) {
    return new OutputStream() {
      @Override
      public void write(int b) throws IOException {
        throw new IOException(message);
      }

      @Override
      public void write(byte[] bytes, int offset, int length) throws IOException {
        write(0);
      }
    };
  }

  @Test
  void everyCommandsHelpHasAnExample() {
    assertTrue(checkHelp("") > 20);
  }

  /** Returns how many commands it has checked. */
  private static int checkHelp(String command) {
    Result help = run("", (command + "--help").split(" "));
    assertEquals(0, help.exitCode());
    assertTrue(
        help.out().matches("(?s).*Examples?:.*trellis " + command.strip() + "\\b.*"), command);
    return 1
        + help.out()
            .lines()
            .dropWhile(line -> !line.equals("Commands:"))
            .takeWhile(line -> !line.startsWith("Example"))
            .filter(line -> line.matches("  \\S.*"))
            .mapToInt(line -> checkHelp(command + Lines.words(line).getFirst() + " "))
            .sum();
  }

  @Test
  void typingSlipsGetTheNearestName() {
    assertRefused("did you mean '--depth'?", run("", "templates", "--dpeth", "4"));
    assertRefused("did you mean '--lang'?", run("", "parse", "--lnag=en"));
    assertRefused("did you mean 'parse'?", run("", "prase"));
    assertRefused("--lang", run("", "parse"));
    assertEquals(2, run("").exitCode());
  }

  @Test
  void badInputIsOneLineUnlessDebugging() {
    assertRefused("standard input, line 2", run(TREE + "(S", "templates"));
    assertRefused("no parser for 'fr'", run("", "parse", "--lang", "fr"));
    assertTrue(run("(S", "templates", "--debug").err().contains("\tat trellis."));
  }

  @Test
  void closedPipeIsQuietButAFullDiskIsNot() {
    assertEquals(new Result(0, "", ""), run(TREE, failingWith("Broken pipe"), "templates"));
    assertEquals(
        new Result(1, "", "trellis: standard output: No space left on device\n"),
        run(TREE, failingWith("No space left on device"), "templates"));
  }

  @Test
  void blankLinesStayBlank() {
    assertEquals(new Result(0, "Tür is JJ\n\n", ""), run(TREE + " \n", "templates"));
    assertEquals(new Result(0, "\n\n", ""), run("\n \n", "parse", "--lang", "en"));
    assertEquals(new Result(0, "", ""), run("", "parse", "--lang", "en"));
  }

  @Test
  void depthFollowsTheSourceLength(@TempDir Path folder) throws IOException {
    String source = Files.writeString(folder.resolve("de"), "Wort ".repeat(40)).toString();
    assertEquals("Tür is open\n", run(TREE, "templates", "--source", source).out());
    assertRefused("has 2 lines", run(TREE + TREE, "templates", "--source", source));
  }
}
