package trellis.endtoend;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import trellis.engine.HostTensor;
import trellis.engine.Safetensors;

/** A Hugging Face folder that cannot be used gets one line that says why. */
class DamagedModelsTest {
  private static final String LINE = "der Hund … läuft ＡＢ\n";

  /** A pickle and a safetensors header lie within so many first bytes. */
  private static final int HEADER_BYTES = 12_000;

  @TempDir Path scratch;

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          config.json | "marian" | "mamba" | its model_type is 'mamba'
          config.json | "marian" | "t5" | a whole number for num_heads
          config.json | "swish" | "gelu_new" | its activation_function is 'gelu_new'
          config.json | "d_model": 32 | "d_model": 64 | does not fit its config.json
          config.json | "d_model": 32 | "d_model": 24 | not a multiple of 8
          config.json | "encoder_layers": 2 | "encoder_layers": 3 | lacks the tensor model.encoder.layers.2
          config.json | "encoder_layers": 2 | "encoder_layers": 1 | more layers than its config.json
          config.json | "decoder_ffn_dim": 24 | "decoder_ffn_dim": 8 | fc1.weight is
          config.json | decoder_vocab_size": 97 | decoder_vocab_size": 98 | its decoder_vocab_size of 98
          config.json | "vocab_size": | "vocab_size": 9, "was": | does not fit its model
          config.json | { | [ | config.json is damaged
          vocab.json | "</s>" | "<//s>" | lacks </s>
          tokenizer_config.json | vocabs": false | vocabs": true | a vocabulary for each language
          tokenizer_config.json | decoder": { | decoder": {"7": {"content": "<b>", "special": false}, | have the id 7
          generation_config.json | "eos_token_id": 0 | "eos_token_id": 1 | eos_token_id
          """)
  void namesTheCause(String name, String old, String changed, String cause) throws IOException {
    Path file = Published.MARIAN.in(scratch).resolve(name);
    String text = Files.readString(file);
    assertNotEquals(text, text.replace(old, changed));
    Files.writeString(file, text.replace(old, changed));
    Published.MARIAN.translate(file.getParent()).run(LINE).refused(cause);
  }

  @ParameterizedTest
  @EnumSource(Published.class)
  void namesWeightsThatAreCutShortOrWereNeverDownloaded(Published family) throws IOException {
    Path folder = family.in(scratch);
    Path file =
        files(folder).stream().filter(DamagedModelsTest::holdsWeights).findAny().orElseThrow();
    String name = file.getFileName().toString();
    Command translate = family.translate(folder);
    Files.write(file, Arrays.copyOf(Files.readAllBytes(file), (int) Files.size(file) - 100));
    translate.run(LINE).refused(name);
    Files.writeString(file, "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n");
    translate.run(LINE).refused(name, "Git LFS");
    Files.delete(file);
    translate.run(LINE).refused(name);
  }

  @Test
  void aTiedModelIgnoresAStrayOutputTable() throws IOException {
    Path folder = Published.BART.in(scratch);
    List<String> before = Published.BART.translate(folder).set("--nbest 2").run(LINE).lines();
    Path file = folder.resolve("model.safetensors");
    Map<String, HostTensor> tensors = new HashMap<>(Safetensors.read(file));
    HostTensor shared = tensors.get("model.shared.weight");
    tensors.put(
        "lm_head.weight",
        new HostTensor(shared.rows(), shared.columns(), new float[shared.values().length]));
    Safetensors.write(file, tensors);
    assertEquals(before, Published.BART.translate(folder).set("--nbest 2").run(LINE).lines());
  }

  @Test
  void aChangedWeightFailsItsZipsChecksum() throws IOException {
    Path file = Published.MARIAN.in(scratch).resolve("pytorch_model.bin");
    byte[] bytes = Files.readAllBytes(file);
    bytes[bytes.length / 2] ^= 1;
    Files.write(file, bytes);
    Published.MARIAN.translate(file.getParent()).run(LINE).refused("checksum");
  }

  @Test
  void nothingInAPickleIsRun() throws IOException {
    Path folder = Published.M2M100.in(scratch);
    Path made = scratch.resolve("made");
    String pickle = "\u0080\2cos\nmkdir\nU" + (char) made.toString().length() + made + "\u0085R.";
    Files.writeString(folder.resolve("pytorch_model.bin"), pickle, ISO_8859_1);
    Published.M2M100.translate(folder).run(LINE).refused("asks to run os.mkdir");
    assertFalse(Files.exists(made));
  }

  @ParameterizedTest
  @EnumSource(Published.class)
  void enduresDamageToEachFile(Published family) throws IOException {
    Path folder = family.in(scratch);
    Command translate =
        family
            .translate(folder)
            .with("--score-reference", Files.writeString(scratch.resolve("reference"), "a dog\n"));
    var damage = new Damage();
    for (Path file : files(folder)) {
      byte[] whole = Files.readAllBytes(file);
      for (int i = 0; i < 8 * Damage.EFFORT; i++) {
        byte[] changed =
            file.toString().endsWith(".json") ? damage.toText(whole) : damage.toBytes(whole);
        if (holdsWeights(file) && i % 2 == 0) {
          byte[] header = damage.toBytes(Arrays.copyOf(whole, HEADER_BYTES));
          changed = whole.clone();
          System.arraycopy(header, 0, changed, 0, header.length);
        }
        Files.write(file, changed);
        Damage.endured(file + ", change " + i, () -> translate.run(LINE));
      }
      Files.write(file, whole);
    }
  }

  private static boolean holdsWeights(Path file) {
    return file.toString().matches(".*\\.(bin|safetensors)");
  }

  private static List<Path> files(Path folder) throws IOException {
    try (Stream<Path> files = Files.list(folder)) {
      return files.filter(file -> !file.endsWith("expected.json")).sorted().toList();
    }
  }
}
