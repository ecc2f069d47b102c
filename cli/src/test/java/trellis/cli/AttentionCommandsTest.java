package trellis.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import trellis.cli.terminal.Terminal;
import trellis.kernels.testing.Backend;

/** The lab's commands, and runs that train with a variant. A word that starts with / is a file. */
class AttentionCommandsTest {
  private static final String TRAIN =
      "train --system transformer --source-lang de --target-lang en --train /text /text --valid"
          + " /text /text --layers 1 --embed-dim 16 --ffn-dim 16 --heads 1 --merges 0 --max-tokens"
          + " 16 --max-length 15 --max-update 1 --beam 1 --stop-after model --out /run ";

  @TempDir Path folder;

  @BeforeEach
  void writeCorpus() throws IOException {
    Files.writeString(folder.resolve("text"), "a b\nb c\n");
  }

  private void assertRun(int exitCode, String said, String command) {
    String[] args =
        Stream.of(command.split(" ", -1))
            .map(word -> word.startsWith("/") ? folder + word : word)
            .toArray(String[]::new);
    var both = new ByteArrayOutputStream();
    int found =
        Main.run(Terminal.of(new ByteArrayInputStream("a\n".getBytes(UTF_8)), both, both), args);
    assertEquals(exitCode, found, both.toString(UTF_8));
    assertTrue(both.toString(UTF_8).contains(said), both.toString(UTF_8));
  }

  @Test
  void aRunsOwnCodeIsCompiledOnlyWhenTrusted() {
    Backend.CUDA_BF16.open().close();
    assertRun(0, "Wrote", "bench attention --new /my.cu --from sliding-window");
    assertRun(0, "my.cu: passed", TRAIN + "--attention /my.cu");
    assertRun(2, "--trust-code", "translate --model /run");
    assertRun(2, "the CPU cannot run", "translate --model /run --trust-code --device cpu");
    assertRun(0, "", "translate --model /run --trust-code");
    assertRun(2, "holds another run", TRAIN + "--attention standard");
  }

  @Test
  void aKernelThatFailsItsCheckTrainsNothing() throws IOException {
    Backend.CUDA_BF16.open().close();
    Files.writeString(
        folder.resolve("idle.cu"),
        "constexpr int TILE = 1, THREADS = 1;\nvoid forward(const Forward&, const Head&, int) {}");
    assertRun(2, "never written", TRAIN + "--attention /idle.cu");
    assertFalse(Files.exists(folder.resolve("run")));
  }

  @Test
  void whatCannotBeAppliedIsRefusedBeforeAnyWork() {
    assertRun(2, "the CPU cannot run", TRAIN + "--attention alibi --device cpu");
    assertRun(2, "the CPU cannot run", TRAIN + "--attention short --device cpu");
    assertRun(2, "there is no attention 'flash'", TRAIN + "--attention flash");
    assertRun(2, "defines none of", TRAIN + "--attention /text");
    assertRun(2, "the CPU cannot run", "bench attention --device cpu --page /page.html");
    assertFalse(Files.exists(folder.resolve("run")));
  }
}
