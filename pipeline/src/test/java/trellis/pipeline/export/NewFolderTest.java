package trellis.pipeline.export;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import trellis.runs.RunException;

class NewFolderTest {
  private static final List<String> WHOLE = List.of("out/config.json", "out/weights");

  @TempDir Path scratch;

  /** An export that stops half way, until its input ends. */
  static final class Stalled {
    static void main(String[] arguments) throws IOException {
      NewFolder.fill(
          Path.of(arguments[0]),
          draft -> {
            Files.writeString(draft.resolve("weights"), "half");
            System.out.println("writing");
            System.in.readAllBytes();
          });
    }
  }

  private static void model(Path draft) throws IOException {
    Files.writeString(draft.resolve("weights"), "whole");
    Files.writeString(draft.resolve("config.json"), "{}");
  }

  private Path out(boolean exists) throws IOException {
    return exists ? Files.createDirectory(scratch.resolve("out")) : scratch.resolve("out");
  }

  private List<String> files() throws IOException {
    try (Stream<Path> all = Files.walk(scratch)) {
      return all.filter(Files::isRegularFile)
          .map(file -> scratch.relativize(file).toString())
          .sorted()
          .toList();
    }
  }

  @ParameterizedTest
  @CsvSource({"false, false", "true, true"})
  void anotherProcessRefusesItAndASignalLeavesItRepeatable(boolean exists, boolean killed)
      throws Exception {
    Path out = out(exists);
    Process other =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-cp",
                System.getProperty("java.class.path"),
                Stalled.class.getName(),
                out.toString())
            .start();
    try {
      assertEquals("writing", other.inputReader(UTF_8).readLine());
      assertThrows(RunException.class, () -> NewFolder.fill(out, NewFolderTest::model));
      assertEquals(exists, Files.exists(out));
      // Its handle leaves the process's input open, as a signal does.
      assertTrue(killed ? other.toHandle().destroyForcibly() : other.toHandle().destroy());
      other.waitFor();
    } finally {
      other.destroyForcibly();
    }
    assertEquals(killed, !files().isEmpty());
    NewFolder.fill(out, NewFolderTest::model);
    assertEquals(WHOLE, files());
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void ofTwoAtOnceTheLaterIsRefused(boolean exists) throws IOException {
    Path out = out(exists);
    NewFolder.fill(
        out,
        draft -> {
          assertThrows(RunException.class, () -> NewFolder.fill(out, NewFolderTest::model));
          model(draft);
        });
    assertEquals(WHOLE, files());
    assertThrows(RunException.class, () -> NewFolder.fill(out, NewFolderTest::model));
    assertEquals(WHOLE, files());
  }

  @Test
  void aFullDiskLeavesALinkedFolderEmpty() throws IOException {
    Path link = Files.createSymbolicLink(scratch.resolve("link"), out(true));
    NewFolder.Contents failing =
        draft -> {
          model(draft);
          throw new IOException("No space left on device");
        };
    String message =
        assertThrows(UncheckedIOException.class, () -> NewFolder.fill(link, failing)).getMessage();
    assertTrue(message.endsWith(link + ": No space left on device"), message);
    assertEquals(List.of(), files());
    NewFolder.fill(link, NewFolderTest::model);
    assertEquals(WHOLE, files());
  }
}
