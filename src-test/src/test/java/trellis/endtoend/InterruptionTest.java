package trellis.endtoend;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;
import static trellis.endtoend.Runs.MODEL;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.SplittableRandom;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import trellis.endtoend.Command.Result;
import trellis.runs.RunFolder;

/** Training that is cut short, in a real process, ends with the bits of one that never was. */
class InterruptionTest {
  private static final String STATE = "model/state.safetensors";
  private static final int KILLS = Integer.getInteger("trellis.kills", 2);

  @TempDir static Path shared;
  private static Corpus corpus;
  @TempDir Path folder;

  @BeforeAll
  static void writeCorpus() {
    corpus = Corpus.demo(shared);
  }

  private Command train() {
    return corpus
        .transformer(folder.resolve("run"))
        .set("--max-update 100000 --patience 0 --validate-interval-updates 3");
  }

  /** Resumes the run for a few more updates, beside one that goes there straight. */
  private void assertResumes(Command train) throws IOException {
    Matcher saved =
        Pattern.compile("\"update\" : (\\d+)")
            .matcher(
                RunFolder.openReadOnly(folder.resolve("run"))
                    .read("model/state.json", Files::readString));
    assertTrue(saved.find());
    Command finish = train.with("--max-update", Integer.parseInt(saved.group(1)) + 4);
    assertTrue(
        finish
            .run()
            .succeeded()
            .err()
            .contains("Resuming the model after update " + saved.group(1)));
    finish.with("--out", folder.resolve("whole")).run().succeeded();
    for (String file : List.of(STATE, MODEL)) {
      assertEquals(
          Runs.bits(folder.resolve("whole"), file), Runs.bits(folder.resolve("run"), file), file);
    }
    assertEquals(
        Runs.series(folder.resolve("whole"), "model", "valid_loss"),
        Runs.series(folder.resolve("run"), "model", "valid_loss"));
  }

  @Test
  void killedAtAnyMoment() throws Exception {
    var random = new SplittableRandom(1);
    for (int kill = 0; kill < KILLS; kill++) {
      // It saves after every update, so most kills land in a save.
      try (Child child = Child.start(train().process("-Dtrellis.saveSeconds=0"), folder)) {
        child.await(
            () ->
                Files.readString(child.err()).contains("First update")
                    && Files.exists(folder.resolve("run").resolve(STATE)));
        train().run().refused("in use");
        Thread.sleep(random.nextInt(200));
      }
    }
    assertResumes(train());
  }

  @ParameterizedTest
  @CsvSource({"INT, 2", "TERM, 15"})
  void aSignalSavesAndExits(String signal, int number) throws Exception {
    assumeTrue(!isIgnored(number), "a shell's background job ignores SIG" + signal);
    try (Child child = Child.start(train().process(), folder)) {
      child.await(() -> Files.readString(child.err()).contains("First update"));
      new ProcessBuilder("sh", "-c", "kill -" + signal + " " + child.process().pid())
          .start()
          .waitFor();
      Result result = child.result();
      assertEquals(128 + number, result.exitCode());
      assertTrue(result.err().endsWith("the same command resumes\n"), result.err());
    }
    assertResumes(train());
  }

  private static boolean isIgnored(int signal) throws IOException {
    Path status = Path.of("/proc/self/status");
    return Files.exists(status)
        && Files.readAllLines(status).stream()
            .filter(line -> line.startsWith("SigIgn:"))
            .anyMatch(
                line ->
                    (Long.parseUnsignedLong(line.substring(7).strip(), 16) >> (signal - 1) & 1)
                        != 0);
  }

  @Test
  void aDiskWithNoRoomForTheNextSaveKeepsTheLast() throws Exception {
    train().set("--max-update 3").run().succeeded();
    ProcessBuilder cramped = train().set("--max-update 6").process("-XX:-UsePerfData");
    long blocks = Files.size(folder.resolve("run").resolve(STATE)) / 2 / 512;
    cramped
        .command()
        .addAll(0, List.of("sh", "-c", "ulimit -f " + blocks + " && exec \"$@\"", "sh"));
    Result result = Child.run(cramped, folder);
    assertEquals(1, result.exitCode(), result.err());
    assertTrue(
        result.err().lines().toList().getLast().startsWith("trellis: " + folder), result.err());
    assertResumes(train());
  }
}
