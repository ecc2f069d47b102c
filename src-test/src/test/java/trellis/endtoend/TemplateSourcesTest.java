package trellis.endtoend;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import trellis.nmt.checkpoint.Stored;
import trellis.nmt.data.Sentences;
import trellis.nmt.pipeline.RunSettings;
import trellis.runs.RunFolder;

/** Templates from a translation memory and from drafts. */
class TemplateSourcesTest {
  private static final String RARE_SOURCE = "Der Zwerg schläft im Garten.";
  private static final String RARE_TARGET = "The gnome sleeps in the garden.";

  @TempDir static Path folder;
  private static Corpus corpus;
  private static Path run;

  @BeforeAll
  static void train() {
    corpus = Corpus.demo(folder.resolve("text"));
    List<String> sources = new ArrayList<>(corpus.lines("train.de"));
    List<String> targets = new ArrayList<>(corpus.lines("train.en"));
    sources.addAll(0, List.of(RARE_SOURCE, RARE_SOURCE, "Der Hund sieht %s."));
    targets.addAll(0, List.of(RARE_TARGET, RARE_TARGET, "The dog sees it."));
    corpus.write("train", sources, targets);
    run = folder.resolve("run");
    both(run).with("--max-update", 20).run().succeeded();
  }

  private static Command both(Path out) {
    return corpus
        .transformer(out)
        .set("--system st-nmt --template-source memory,draft --draft-system phrase");
  }

  private static JsonNode json(Command translate, String line) throws IOException {
    return new JsonMapper()
        .readTree(translate.with("--format", "jsonl").run(line + "\n").lines().getFirst());
  }

  @Test
  void noTrainingPairSeesItsOwnTranslation() {
    RunFolder stored = RunFolder.openReadOnly(run);
    var codec = RunSettings.checkpointOf(stored).codec();
    for (String kind : List.of("match", "draft")) {
      Sentences templates = Stored.sentences(stored, Stored.ids("train", kind));
      List<String> texts =
          IntStream.range(0, 2).mapToObj(i -> codec.decode(templates.get(i))).toList();
      texts.forEach(text -> assertFalse(text.contains("gnome"), text));
      texts.forEach(text -> assertTrue(text.contains("Zwerg"), text));
    }
    Command withoutMemory = Command.translate(run).with("--without-memory").with("--show-template");
    assertTrue(withoutMemory.run(RARE_SOURCE + "\n").lines().getFirst().contains("gnome"));
  }

  @Test
  void aModelThatIsHardlyTrainedGivesItsDraftsUnlessALineAsksForMore() {
    String text = Corpus.text(corpus.lines("test.de"));
    Command translate = Command.translate(run).with("--without-memory");
    List<String> drafts =
        Command.of("translate").with("--model", run.resolve("draft")).run(text).lines();
    assertEquals(drafts, translate.run(text).lines());
    assertNotEquals(drafts, translate.with("--sampling").run(text).lines());
    String prefixed =
        translate
            .with("--input-format", "jsonl")
            .run("{\"text\": \"Der Hund schläft.\", \"prefix\": \"gnome\"}\n")
            .lines()
            .getFirst();
    assertTrue(prefixed.contains("\"text\":\"gnome"), prefixed);
  }

  @Test
  void aNewMemoryComesAsTmxOrTsvOrTwoFiles() throws IOException {
    Path tmx =
        corpus.write(
            "m.tmx",
            """
            <tmx version="1.4"><header/><body><tu>
            <tuv xml:lang="en"><seg>Five  sea miles. Go!</seg></tuv>
            <tuv xml:lang="de"><seg>Es sind 5 Meilen. Los!</seg></tuv>
            </tu></body></tmx>
            """);
    Path tsv =
        corpus.write(
            "m.tsv", "Es sind 5 Meilen. Los!\tOld\nEs sind 5 Meilen. Los!\tFive  sea miles. Go!\n");
    Path source = corpus.write("m.de", "Es sind 5 Meilen. Los!\n");
    Path target = corpus.write("m.en", "Five  sea miles. Go!\n");
    for (List<Path> files : List.of(List.of(tmx), List.of(tsv), List.of(source, target))) {
      List<String> lines =
          Command.translate(run)
              .with("--memory", files.toArray())
              .run("Es sind 5 Meilen. Los!\n\nes sind 5 Meilen. Los!\n")
              .lines();
      assertEquals(List.of("Five  sea miles. Go!", ""), lines.subList(0, 2));
      assertNotEquals(lines.getFirst(), lines.get(2));
    }
    JsonNode near = json(Command.translate(run).with("--memory", tsv), "Es sind 742 Meilen.");
    assertEquals("Es sind 5 Meilen. Los!", near.at("/matches/0/source").asText());
    assertEquals(4 / 7.0, near.at("/matches/0/similarity").asDouble(), 1e-4);
    assertTrue(near.path("text").asText().contains("742"), near.toString());
    Path later = corpus.write("later.tsv", "Es sind 5 Meilen. Los!\t5 miles!\nTor\tGate\n");
    assertEquals(
        List.of("Five  sea miles. Go!", "Gate"),
        Command.translate(run)
            .with("--memory", tsv)
            .again("--memory", later)
            .run("Es sind 5 Meilen. Los!\nTor\n")
            .lines());
    Command.translate(run).with("--memory", corpus.write("none.tsv", "")).run().refused("none.tsv");
  }

  @Test
  void aStoredTranslationThatBreaksAGuaranteeIsOnlyATemplate() {
    List<String> lines =
        Command.translate(run).run("  " + RARE_SOURCE + "\nDer Hund sieht %s.\n").lines();
    assertEquals("  " + RARE_TARGET, lines.getFirst());
    assertTrue(lines.getLast().contains("%s"), lines.getLast());
    String withTerm =
        Command.translate(run)
            .with("--memory", corpus.write("rare.tsv", RARE_SOURCE + "\t" + RARE_TARGET + "\n"))
            .with("--glossary", corpus.write("terms.tsv", "Zwerg\tdwarf\n"))
            .run(RARE_SOURCE + "\n")
            .lines()
            .getFirst();
    assertTrue(withTerm.contains("dwarf"), withTerm);
  }

  @Test
  void aStoredSentenceIsUsedWithinALongerLine() {
    String output =
        Command.translate(run).run("Die Hexe lacht laut. " + RARE_SOURCE + "\n").lines().getFirst();
    assertTrue(output.endsWith(" " + RARE_TARGET), output);
  }

  @Test
  void anExportHoldsTheDraftsAndTheMemoryOnlyByChoice() throws IOException {
    Path whole = folder.resolve("whole");
    Path bare = folder.resolve("bare");
    Command.of("export", run).with("--out", whole).run().refused("--with-memory");
    Command.of("export", run).with("--out", whole).with("--with-memory").run().succeeded();
    Command.of("export", run).with("--out", bare).with("--without-memory").run().succeeded();
    String text = Corpus.text(corpus.lines("test.de")) + RARE_SOURCE + "\n";
    Command original = Command.translate(run).with("--format", "jsonl");
    assertEquals(original.run(text).lines(), original.with("--model", whole).run(text).lines());
    assertEquals(
        original.with("--without-memory").run(text).lines(),
        original.with("--model", bare).run(text).lines());
    assertFalse(Files.exists(bare.resolve("memory/targets.txt")));
  }

  @Test
  void fineTuningKeepsTheDraftsAndAddsToTheMemory() {
    Corpus small = Corpus.of(folder.resolve("small"), List.of("Guten Tag."), List.of("Good day."));
    Path tuned = folder.resolve("tuned");
    small
        .transformer(tuned)
        .with("--system", "st-nmt")
        .with("--finetune-from-model", run)
        .run()
        .succeeded();
    assertEquals(Runs.bits(run, "draft/weights.json"), Runs.bits(tuned, "draft/weights.json"));
    assertEquals(
        List.of("Good day.", RARE_TARGET),
        Command.translate(tuned).run("Guten Tag.\n" + RARE_SOURCE + "\n").lines());
  }

  @Test
  void boundWordsComeOutInOrder() {
    String output =
        Command.translate(run)
            .with("--templates", corpus.write("typed", "garden NP , gnome\n"))
            .with("--bind-templates")
            .run("Der Hund schläft.\n")
            .lines()
            .getFirst();
    assertTrue(output.matches(".*garden.*gnome.*"), output);
  }

  @Test
  void aMemoryMixesWithPredictionsAndShowsInTheReport() throws IOException {
    Path mixed = folder.resolve("mixed");
    corpus.softTemplate(mixed).with("--template-source", "predicted,memory").run().succeeded();
    JsonNode output =
        json(Command.translate(mixed).with("--attention-maps"), "Der Zwerg schläft im Haus.");
    assertTrue(
        output.path("template").asText().matches(".+ \\[match8] .*gnome.*"),
        output.path("template").asText());
    Command several = Command.translate(mixed).with("--predicted-templates", 3).with("--mbr");
    assertEquals(1, several.run("Der Zwerg schläft im Haus.\n").lines().size());
    several.with("--model", run).run().refused("predicts no templates");
    Path page = folder.resolve("report.html");
    Command.of("report", mixed, run).with("--out", page).run().succeeded();
    assertTrue(Files.readString(page).contains("<dt>Match"));
    assertTrue(Files.readString(page).contains("<dt>Copied"));
  }

  @Test
  void idleFlagsAreRefused() {
    Path unused = folder.resolve("unused");
    both(unused).with("--top-k", 2).run().refused("--top-k", "predicted");
    both(unused).with("--template-source", "memory").run().refused("--draft-system");
    both(run).set("--max-update 20 --template-source draft").run().refused("sources");
  }
}
