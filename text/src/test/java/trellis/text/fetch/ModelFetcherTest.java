package trellis.text.fetch;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import trellis.text.InputException;

class ModelFetcherTest {
  // Of "hello\n", as git hash-object and sha256sum print them.
  private static final String SMALL = "\"oid\": \"ce013625030ba8dba906f756967f9e9ca394464a\"";
  private static final String LARGE =
      "\"lfs\": {\"oid\": \"5891b5b522d5df086d0ff0b110fbd9d21bb4fc7163af34d08286a2e846f6be03\"}";

  @TempDir Path hub;
  @TempDir Path folder;

  @Test
  void takesOneCopyOfTheWeightsAndNoCode() throws IOException {
    publish(
        "config.json", "source.spm", "model.safetensors", "pytorch_model.bin", "run.py", "../x");
    assertEquals(3, fetch("some/model"));
    assertEquals(
        List.of("CREDIT.txt", "config.json", "model.safetensors", "source.spm"), fetched());
    assertEquals(0, fetch("some/model"));
  }

  @Test
  void takesShards() throws IOException {
    String[] names = {
      "config.json",
      "pytorch_model-00001-of-00002.bin",
      "pytorch_model-00002-of-00002.bin",
      "pytorch_model.bin.index.json"
    };
    publish(names);
    fetch("some/model");
    assertEquals(List.of(names), fetched().subList(1, 5));
  }

  @Test
  void takesWhatALanguageModelNeeds() throws IOException {
    String[] names = {
      "License.txt",
      "chat_template.jinja",
      "config.json",
      "model-00001-of-00002.safetensors",
      "model.safetensors-00002-of-00002.safetensors",
      "model.safetensors.index.json",
      "spiece.model",
      "tokenizer.json",
      "tokenizer.model"
    };
    publish(
        Stream.concat(Stream.of(names), Stream.of("consolidated.safetensors"))
            .toArray(String[]::new));
    fetch("some/model");
    assertEquals(List.of(names), fetched().subList(1, fetched().size()));
  }

  @Test
  void keepsNoFileThatDiffersFromTheListing() throws IOException {
    for (String name : List.of("config.json", "model.safetensors")) {
      publish("config.json", "model.safetensors");
      Files.writeString(hub.resolve("some/model/resolve/main/" + name), "hullo\n");
      assertThrows(IOException.class, () -> fetch("some/model"));
      assertFalse(fetched().contains(name));
    }
  }

  @Test
  void namesWhatIsNoModel() throws IOException {
    publish("config.json", "tf_model.h5");
    Map.of(
            "some/model",
            "model.safetensors",
            "some/other",
            "check the name",
            "../model",
            "not a model's name")
        .forEach(
            (name, cause) ->
                assertTrue(
                    assertThrows(InputException.class, () -> fetch(name))
                        .getMessage()
                        .contains(cause)));
  }

  private void publish(String... names) throws IOException {
    Path files = Files.createDirectories(hub.resolve("some/model/resolve/main"));
    for (String name : names) {
      Files.writeString(files.resolve(name), "hello\n", UTF_8);
    }
    Files.writeString(
        Files.createDirectories(hub.resolve("api/models/some/model/tree")).resolve("main"),
        Stream.of(names)
            .map(
                name ->
                    "{\"path\": \"%s\", \"size\": 6, %s}"
                        .formatted(name, name.endsWith(".json") ? SMALL : LARGE))
            .collect(Collectors.joining(",", "[", "]")));
  }

  private int fetch(String name) throws IOException {
    var downloader = new Downloader(Map.of());
    var endpoint = ModelFetcher.hub(Map.of("HF_ENDPOINT", hub.toUri().toString()));
    Dataset model = new ModelFetcher(name, endpoint, downloader).list();
    return new Fetcher(model, model.origin(), downloader).fetchInto(folder, _ -> {});
  }

  private List<String> fetched() throws IOException {
    try (Stream<Path> files = Files.list(folder)) {
      return files.map(file -> file.getFileName().toString()).sorted().toList();
    }
  }
}
