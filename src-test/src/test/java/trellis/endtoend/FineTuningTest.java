package trellis.endtoend;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import trellis.engine.HostTensor;
import trellis.engine.Safetensors;
import trellis.nmt.checkpoint.Stored;
import trellis.nmt.checkpoint.TextCodec;
import trellis.nmt.pipeline.RunSettings;
import trellis.nmt.prompt.Prompt;
import trellis.runs.RunFolder;

/** Fine-tuning under a prompt: with adapters, with a memory, and what is exported. */
class FineTuningTest {
  private static final List<String> SOURCES =
      List.of("a red cat sat", "a red dog sat", "a big dog ran", "a big cat ran");
  private static final List<String> TARGETS =
      List.of("rot katze", "rot hund", "gross hund", "gross katze");

  @TempDir Path scratch;
  private Corpus corpus;
  private Path run;

  @BeforeEach
  void writeCorpus() {
    corpus = Corpus.of(scratch.resolve("corpus"), SOURCES, TARGETS);
    run = scratch.resolve("run");
  }

  private Command train(RandomModel family) {
    return corpus
        .data(run)
        .without("--test")
        .with("--finetune-from-model", family.in(scratch))
        .with("--prompt", corpus.write("prompt.txt", "[plain]\n{text}:\n"))
        .set(
            "--device cpu --threads 1 --max-tokens 256 --max-update 12 --warmup-updates 2 --lr"
                + " 0.02")
        .set("--validate-interval-updates 6 --average-checkpoints 1 --beam 1");
  }

  private List<Double> scores(Command translate) {
    return translate
        .with("--score-reference", corpus.file("valid.en"))
        .run(Corpus.text(SOURCES))
        .lines()
        .stream()
        .map(line -> Double.valueOf(line.split("\t", -1)[1]))
        .toList();
  }

  @ParameterizedTest
  @CsvSource({"T5, f32", "GEMMA2, f32", "QWEN2, int8", "LLAMA, int4"})
  void adaptersLearnOutliveTheirParentAndMergeIntoTheSameModel(RandomModel family, String precision)
      throws IOException {
    List<Double> before =
        scores(
            Command.translate(family.in(scratch))
                .set("--source-lang de --target-lang en")
                .with("--prompt", corpus.write("prompt.txt", "[plain]\n{text}:\n")));
    train(family).set("--lora-rank 4").with("--precision", precision).run().succeeded();
    Files.move(family.in(scratch), scratch.resolve("elsewhere"));
    List<Double> after = scores(Command.translate(run));

    Path merged = scratch.resolve("merged");
    Command.of("export", run).with("--out", merged).set("--format hf").run().succeeded();
    List<Double> exported = scores(Command.translate(merged));
    for (int i = 0; i < after.size(); i++) {
      assertTrue(after.get(i) > before.get(i) + 0.2, before + " became " + after);
      assertEquals(after.get(i), exported.get(i), 1e-3);
    }
  }

  @Test
  void aPeftAdapterIsTheDifferenceBetweenTheMergedModelAndItsParent() throws IOException {
    train(RandomModel.MISTRAL).set("--lora-rank 4 --lora-alpha 6").run().succeeded();
    Command export = Command.of("export", run).set("--format hf");
    export.with("--out", scratch.resolve("merged")).run().succeeded();
    export.with("--out", scratch.resolve("peft")).set("--adapter").run().succeeded();
    var adapter = Safetensors.read(scratch.resolve("peft/adapter_model.safetensors"));
    var parent = Safetensors.read(RandomModel.MISTRAL.in(scratch).resolve(Runs.MODEL));
    var merged = Safetensors.read(scratch.resolve("merged").resolve(Runs.MODEL));

    assertEquals(2 * 2 * 7, adapter.size());
    parent.forEach(
        (name, weight) -> {
          String module = "base_model.model." + name.replace(".weight", "");
          HostTensor a = adapter.get(module + ".lora_A.weight");
          HostTensor b = adapter.get(module + ".lora_B.weight");
          for (int i = 0; i < weight.values().length; i++) {
            double expected = weight.values()[i];
            for (int r = 0; a != null && r < 4; r++) {
              expected +=
                  6.0
                      / 4
                      * b.values()[i / a.columns() * 4 + r]
                      * a.values()[r * a.columns() + i % a.columns()];
            }
            assertEquals(expected, merged.get(name).values()[i], 1e-5, name);
          }
        });
  }

  @Test
  void resumingWithAdaptersIsExact() {
    Command train = train(RandomModel.QWEN3).set("--lora-rank 2 --dropout 0.1");
    train.with("--out", scratch.resolve("whole")).run().succeeded();
    train.set("--max-update 6").run().succeeded();
    train.run().succeeded();
    assertEquals(Runs.bits(scratch.resolve("whole"), Runs.MODEL), Runs.bits(run, Runs.MODEL));
  }

  @ParameterizedTest
  @EnumSource(names = {"T5", "MISTRAL"})
  void aMemorysMatchesGoIntoThePrompts(RandomModel family) {
    train(family).set("--template-source memory --lora-rank 2").run().succeeded();
    RunFolder folder = RunFolder.openReadOnly(run);
    TextCodec codec = RunSettings.checkpointOf(folder).codec();
    assertArrayEquals(
        codec
            .encodeSource(
                SOURCES.get(0), List.of(new Prompt.Example(SOURCES.get(1), TARGETS.get(1))))
            .whole(),
        Stored.sentences(folder, Stored.ids("train", "match")).get(0));
    assertTrue(
        codec
            .decode(Stored.sentences(folder, Stored.ids("train", "match")).get(0))
            .contains("rot hund"));
    assertEquals(SOURCES.get(0), codec.decodeSource(codec.encodeSource(SOURCES.get(0)).whole()));

    Command json = Command.translate(run).set("--format jsonl");
    String near = json.run("a red cat sat here\n").lines().getFirst();
    assertTrue(near.contains("\"target\":\"rot katze\""), near);
    assertFalse(
        json.set("--without-memory")
            .run("a red cat sat here\n")
            .lines()
            .getFirst()
            .contains("\"target\""));
    assertEquals(List.of("rot hund"), Command.translate(run).run("a red dog sat\n").lines());
    Command.of("export", run)
        .with("--out", scratch.resolve("merged"))
        .set("--format hf")
        .run()
        .succeeded();
  }

  @Test
  void aLanguageModelTakesNoOtherTemplates() {
    train(RandomModel.MISTRAL).set("--template-source draft").run().refused("no encoder");
    train(RandomModel.T5)
        .set("--template-source draft --lora-rank 2")
        .run()
        .refused("template encoder");
  }
}
