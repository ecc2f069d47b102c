package trellis.endtoend;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;
import trellis.engine.HostTensor;
import trellis.engine.Safetensors;
import trellis.kernels.Device;
import trellis.kernels.testing.Backend;
import trellis.nmt.families.Config;
import trellis.nmt.huggingface.HuggingFaceExport;
import trellis.nmt.pipeline.ModelFolder;
import trellis.nmt.pipeline.Translator;

/** Translating with Hugging Face folders, fine-tuning them, and writing them. */
class HuggingFaceTest {
  private static final String LINE = "der Hund läuft\n";

  @TempDir Path scratch;
  private Corpus corpus;

  @BeforeEach
  void writeCorpus() {
    corpus = Corpus.demo(scratch.resolve("corpus"));
  }

  @ParameterizedTest
  @EnumSource(Published.class)
  void realTextComesOutWhole(Published family) {
    String line =
        "  Ein Hund läuft %s über https://example.org/a?b=1 die <b>Wiese</b>. Zwei 😀 Männer.";
    List<String> out = family.translate(family.in(scratch)).run(line + "\n\n739\n").lines();
    assertTrue(out.getFirst().matches("(?s)  .*%s.*"), out.getFirst());
    for (String kept : List.of("https://example.org/a?b=1", "<b>", "</b>", "😀")) {
      assertTrue(out.getFirst().contains(kept), out.getFirst());
    }
    assertEquals(List.of("", "739"), out.subList(1, 3));
  }

  @ParameterizedTest
  @EnumSource(Published.class)
  void int8IsCloseToF32AndOnlySearches(Published family) {
    Path folder = family.in(scratch);
    Command int8 = family.translate(folder).set("--precision int8");
    List<Double> exact = scores(family.translate(folder));
    List<Double> rounded = scores(int8);
    assertNotEquals(exact, rounded);
    assertEquals(exact.getFirst(), rounded.getFirst(), 0.05 * Math.abs(exact.getFirst()));
    fineTune(folder, scratch.resolve("run"))
        .set("--precision int8")
        .run()
        .refused("int8 cannot be trained");
  }

  @Test
  void bf16SearchesAndTrainsOnTheCpu() throws IOException {
    Path folder = Published.MARIAN.in(scratch);
    List<Double> exact = scores(Published.MARIAN.translate(folder));
    List<Double> rounded = scores(Published.MARIAN.translate(folder).set("--precision bf16"));
    assertNotEquals(exact, rounded);
    assertEquals(exact.getFirst(), rounded.getFirst(), 0.02 * Math.abs(exact.getFirst()));
    Path run = scratch.resolve("run");
    fineTune(folder, run).set("--precision bf16 --max-update 2").run().succeeded();
    assertTrue(Files.readString(run.resolve("settings.json")).contains("bf16"));
  }

  @Test
  void marianTakesItsLanguageFromAFlagOrFromEachLine() {
    Command translate = Command.translate(Published.MARIAN.in(scratch)).set("--nbest 1");
    String two = "Der Hund läuft. Zwei Männer stehen.\n";
    String french = translate.set("--target-lang fr").run(two).succeeded().out();
    assertEquals(french, translate.run(">>fra<< " + two).out());
    assertEquals(french, translate.set("--target-lang en").run(">>fra<< " + two).out());
    assertNotEquals(french, translate.set("--target-lang en").run(two).succeeded().out());
    translate.run(two).refused("--target-lang", "eng, fra");
    translate.set("--target-lang it").run(two).refused("'it'", "eng, fra");
    translate.set("--source-lang fr --target-lang en").run(two).refused("only from de");
  }

  @Test
  void mariansPaddingTakesNoShareOfTheSoftmax() throws IOException {
    Path folder = Files.createDirectory(scratch.resolve("copy"));
    new HuggingFaceExport(
            new ModelFolder(Published.MARIAN.in(scratch)).open(Published.MARIAN.languages))
        .writeTo(folder);
    Command translate = Published.MARIAN.translate(folder).set("--nbest 3");
    List<String> before = translate.run("der Hund\n").lines();
    Map<String, HostTensor> tensors = Safetensors.read(folder.resolve(Runs.MODEL));
    float[] bias = tensors.get("final_logits_bias").values();
    bias[bias.length - 1] += 20;
    Safetensors.write(folder.resolve(Runs.MODEL), tensors);
    assertEquals(before, translate.run("der Hund\n").lines());
  }

  @Test
  void aMultilingualModelNeedsBothLanguages() {
    Command translate = Command.translate(Published.NLLB.in(scratch));
    translate.set("--target-lang en").run(LINE).refused("needs --source-lang", "deu_Latn");
    translate.set("--source-lang de").run(LINE).refused("needs --target-lang");
    translate.set("--source-lang de --target-lang zh").run(LINE).refused("zho_Hans, zho_Hant");
    translate.set("--source-lang de --target-lang de-Cyrl").run(LINE).refused("deu_Latn");
    translate.set("--source-lang de-AT --target-lang zh-Hant").run(LINE).succeeded();
  }

  @Test
  void nllbReadsTheSameFromItsOlderFiles() throws IOException {
    Path folder = Published.NLLB.in(scratch);
    Command translate = Published.NLLB.translate(folder);
    List<Double> expected = scores(translate);
    String pieces = "sentencepiece.bpe.model"; // Both fixtures learnt the same.
    Files.copy(Published.M2M100.in(scratch).resolve(pieces), folder.resolve(pieces));
    assertEquals(expected, scores(translate));
    Files.delete(folder.resolve("tokenizer.json"));
    Files.writeString(
        folder.resolve("special_tokens_map.json"),
        "{\"additional_special_tokens\": [\"<mask>\", \"deu_Latn\", \"eng_Latn\"]}");
    assertEquals(expected, scores(translate));
  }

  @Test
  void fineTuningTakesAMemory() {
    Path run = scratch.resolve("run");
    fineTune(Published.BART.in(scratch), run)
        .set("--system st-nmt --template-source memory --max-update 2 --stop-after model")
        .run()
        .succeeded();
    String source = corpus.lines("train.de").getFirst().replace(".", " nicht.");
    String shown =
        Command.translate(run).with("--show-template").run(source + "\n").lines().getFirst();
    assertTrue(shown.matches("(?s).*\t.*match\\d.*"), shown);
    assertFalse(shown.contains("￭"), shown);
  }

  @Test
  void theModelsOwnSearchIsTheDefault() {
    Path folder = Published.BART.in(scratch);
    Command translate = Command.translate(folder).set("--nbest 1");
    String own = translate.run(LINE).succeeded().out();
    assertEquals(own, translate.set("--beam 3").run(LINE).out());
    assertNotEquals(own, translate.set("--beam 5").run(LINE).succeeded().out());
    try (Device device = Backend.CPU.open();
        Translator translator = Translator.open(folder, device)) {
      assertEquals(
          Command.translate(folder).run(LINE).lines(), translator.translate(List.of(LINE.strip())));
    }
  }

  @ParameterizedTest
  @EnumSource(Published.class)
  void fineTuningLearnsAndItsExportIsTheSameModel(Published family) {
    String target = "Two men stand before the green house.";
    corpus = Corpus.of(scratch.resolve("one"), List.of(LINE.strip()), List.of(target));
    Path run = scratch.resolve("run");
    Path parent = family.in(scratch);
    fineTune(parent, run)
        .set("--max-tokens 64 --max-update 99 --dropout 0 --validate-interval-updates 99")
        .set("--stop-after model")
        .run()
        .succeeded();
    assertEquals(List.of(target), Command.translate(run).run(LINE).lines());
    assertSameWhenExported(run);
    assertEquals(List.of(target), Command.translate(scratch.resolve("exported")).run(LINE).lines());
    for (String id : List.of("pad_token_id", "eos_token_id", "decoder_start_token_id")) {
      assertEquals(
          Config.read(parent.resolve(Config.MODEL)).count(id),
          Config.read(scratch.resolve("exported").resolve(Config.MODEL)).count(id),
          id);
    }
    Command again = fineTune(run, scratch.resolve("again")).set("--max-update 1");
    again.set("--vocabulary sentencepiece").run().refused("keeps the vocabulary");
    again.set("--heads 1").run().refused("keeps the model's sizes");
  }

  @ParameterizedTest
  @EnumSource(names = {"MARIAN", "NLLB"})
  void fineTuningTakesTemplatesAndTheOtherFeatures(Published family) {
    Path run = scratch.resolve("run");
    fineTune(family.in(scratch), run)
        .set("--system st-nmt --max-update 2 --bidirectional-updates 2 --update-freq 2")
        .with(
            "--trees",
            corpus.file("train.tree"),
            corpus.file("valid.tree"),
            corpus.file("test.tree"))
        .run()
        .succeeded();
    List<String> out =
        Command.translate(run)
            .with("--templates", corpus.write("templates", "the dog VP\n"))
            .with("--prefixes", corpus.write("prefixes", "the dog\n"))
            .with("--show-template")
            .run(LINE)
            .lines();
    assertTrue(out.getFirst().matches("(?s)the dog.*\tthe dog VP"), out.getFirst());
    export(run).run().refused("--system st-nmt");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "--seed 1",
        "--pre-norm --activation gelu --decoder-layers 2",
        "--vocabulary sentencepiece",
        "--vocabulary sentencepiece --pre-norm --positions learned --tokenized"
      })
  void aRunSurvivesItsExport(String flags) {
    Path run = scratch.resolve("run");
    corpus.transformer(run).set(flags).run().succeeded();
    assertSameWhenExported(run);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "--activation swiglu",
        "--norm rms",
        "--positions rope",
        "--qk-norm",
        "--copy",
        "--kv-heads 1"
      })
  void whatTheFormatCannotExpressIsRefused(String flag) {
    Path run = scratch.resolve("run");
    corpus.transformer(run).set(flag).set("--max-update 1 --stop-after model").run().succeeded();
    export(run).run().refused(flag.replace(" 1", ""));
    assertFalse(Files.exists(scratch.resolve("exported")));
  }

  @Test
  void anExportOverwritesNothing() throws IOException {
    Path run = scratch.resolve("run");
    corpus.transformer(run).set("--max-update 1 --stop-after model").run().succeeded();
    var before = Runs.contents(corpus.folder());
    export(run).with("--out", corpus.folder()).run().refused("is not empty");
    assertEquals(before, Runs.contents(corpus.folder()));
  }

  private Command fineTune(Path parent, Path out) {
    return corpus
        .data(out)
        .with("--finetune-from-model", parent)
        .set("--device cpu --threads 1 --max-tokens 512 --max-update 6 --warmup-updates 2")
        .set("--lr 0.01 --beam 2");
  }

  private Command export(Path run) {
    return Command.of("export", run).with("--out", scratch.resolve("exported")).set("--format hf");
  }

  private void assertSameWhenExported(Path run) {
    export(run).run().succeeded();
    Command exported = Command.translate(scratch.resolve("exported"));
    // The export drops our start token from the softmax, where a toy model leaves it up to 2%.
    assertEquals(sum(scores(Command.translate(run))), sum(scores(exported)), 0.1);
  }

  /** The validation set's log-probabilities, each divided by its length. */
  private List<Double> scores(Command translate) {
    return translate
        .with("--score-reference", corpus.file("valid.en"))
        .run(Corpus.text(corpus.lines("valid.de")))
        .lines()
        .stream()
        .map(line -> Double.valueOf(line.split("\t", -1)[1]))
        .toList();
  }

  private static double sum(List<Double> scores) {
    return scores.stream().mapToDouble(score -> score).sum();
  }
}
