package trellis.endtoend;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import trellis.nmt.checkpoint.LanguageChoice;

/**
 * A small random model of each family, with what Transformers made of some lines.
 * src/test/python/huggingface_fixtures.py writes them.
 */
enum Published {
  /** Multilingual, with unigram pieces, in a zipped pytorch_model.bin. */
  MARIAN(new LanguageChoice(null, "en")),
  /** In f16, in a pytorch_model.bin from before PyTorch 1.6. */
  M2M100(new LanguageChoice("de", "en")),
  /** In bf16 and in shards, with a shallower decoder and only a tokenizer.json. */
  NLLB(new LanguageChoice("de", "eng_Latn")),
  /** With a least length, and no trigram twice. */
  BART(LanguageChoice.NONE);

  @SuppressWarnings("ImmutableEnumChecker")
  final LanguageChoice languages;

  Published(LanguageChoice languages) {
    this.languages = languages;
  }

  /** Unpacks it as a new folder in another. */
  Path in(Path parent) {
    String name = name().toLowerCase(Locale.ROOT);
    try (InputStream bytes = getClass().getResourceAsStream("/huggingface/" + name + ".zip")) {
      Path archive = Files.createDirectories(parent).resolve(name + ".zip");
      Files.copy(bytes, archive);
      try (FileSystem zip = FileSystems.newFileSystem(archive)) {
        return Runs.copy(zip.getPath("/"), parent.resolve(name));
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static List<JsonNode> cases(Path folder) throws IOException {
    return new JsonMapper()
        .readTree(folder.resolve("expected.json").toFile())
        .valueStream()
        .toList();
  }

  Command translate(Path folder) {
    Command command = Command.translate(folder);
    command =
        languages.source() == null ? command : command.with("--source-lang", languages.source());
    return languages.target() == null ? command : command.with("--target-lang", languages.target());
  }
}
