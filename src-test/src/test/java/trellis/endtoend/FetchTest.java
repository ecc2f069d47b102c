package trellis.endtoend;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import trellis.runs.Checksums;
import trellis.text.pretrained.TokenizerFiles;

/** {@code fetch}, from a folder that is laid out as the hub is. */
class FetchTest {
  @TempDir Path scratch;

  private Command fetch(String modelType) throws IOException {
    Path model = Published.MARIAN.in(scratch);
    Path config = model.resolve("config.json");
    Files.writeString(config, Files.readString(config).replace("\"marian\"", modelType));
    Path hub = scratch.resolve("hub");
    Path files =
        Runs.copy(model, Files.createDirectories(hub.resolve("a/b/resolve")).resolve("main"));
    List<?> listing;
    try (Stream<Path> all = Files.list(files)) {
      listing =
          all.map(
                  file ->
                      Map.of(
                          "path", file.getFileName().toString(),
                          "size", file.toFile().length(),
                          "lfs", Map.of("oid", Checksums.of(file))))
              .toList();
    }
    Files.write(
        Files.createDirectories(hub.resolve("api/models/a/b/tree")).resolve("main"),
        TokenizerFiles.toJson(listing));
    return Command.of("fetch", "a/b", scratch.resolve("out")).with("--mirror", hub.toUri());
  }

  @Test
  void fetchesAModelThatRuns() throws IOException {
    fetch("\"marian\"").run().succeeded();
    assertTrue(Files.exists(scratch.resolve("out/pytorch_model.bin")));
  }

  @Test
  void refusesAFamilyThatCannotRunBeforeItsWeights() throws IOException {
    fetch("\"mamba\"").run().refused("a/b/config.json", "model_type is 'mamba'");
    assertFalse(Files.exists(scratch.resolve("out")));
  }
}
