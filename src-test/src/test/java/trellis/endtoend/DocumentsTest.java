package trellis.endtoend;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Whole files through the command, with a small English-German model. */
class DocumentsTest {
  @TempDir static Path shared;
  private static String sentence;
  private static String translation;

  @TempDir Path folder;

  @BeforeAll
  static void train() throws IOException {
    Corpus corpus = Corpus.demo(shared.resolve("data"));
    Toy.PHRASE.train(corpus, shared.resolve("run")).run().succeeded();
    sentence = Files.readAllLines(corpus.file("test.en")).getFirst();
    translation = translate().run(sentence).succeeded().out().strip();
    assertFalse(translation.equals(sentence));
  }

  private static Command translate() {
    return Toy.PHRASE.translate(shared.resolve("run"), List.of());
  }

  private Path write(String name, String text) throws IOException {
    return Files.writeString(folder.resolve(name), text);
  }

  private String translated(Command command, Path input) throws IOException {
    Path output = folder.resolve("out-" + input.getFileName());
    assertEquals(
        "", command.with("--input", input).with("--output", output).run().succeeded().out());
    return Files.readString(output);
  }

  @Test
  void theFormatComesFromTheExtensionOrTheFlag() throws IOException {
    assertEquals(
        "# " + translation + "\r\n",
        translated(translate(), write("a.md", "# " + sentence + "\r\n")));
    assertEquals(translation + "\n", translated(translate(), write("test.en", sentence)));
    assertEquals(
        "<p>" + translation + "</p>",
        translate().set("--input-format html").run("<p>" + sentence + "</p>").succeeded().out());
  }

  @Test
  void onlyAMemorysMatchOfTheSameContextIsNotFuzzy() throws IOException {
    String entries =
"""
msgctxt "a"
msgid "Open"
msgstr "%s"

msgctxt "b"
msgid "Open"
msgstr "%s"

""";
    String fresh = "msgid \"" + sentence + "\"\nmsgstr \"%s\"\n";
    Path memory = write("old.po", entries.formatted("Offen", "Öffnen"));
    String out =
        translated(
            translate().with("--memory", memory),
            write("new.pot", (entries + fresh).formatted("", "", "")));
    assertTrue(out.contains("\n\n" + entries.formatted("Offen", "Öffnen")), out);
    assertTrue(out.endsWith("#, fuzzy\n" + fresh.formatted(translation)), out);
  }

  @Test
  void markupSurvivesEvenWithoutTheGuarantees() throws IOException {
    Path page = write("a.html", "<p>" + sentence.replaceFirst("\\w+", "<a href='x y'>$0</a>"));
    for (Command command : List.of(translate(), translate().set("--plain"))) {
      assertTrue(translated(command, page).matches("<p>[^<]*<a href='x y'>[^<]*</a>[^<]*"));
    }
  }

  @Test
  void aFailureLeavesEveryFileAsItWas() throws IOException {
    Path damaged = write("a.json", "{\"a\": \"b\",\n\"c\"}");
    Path lines = write("a.txt", sentence + "\n");
    Files.write(lines, new byte[] {(byte) 0xFF, '\n'}, StandardOpenOption.APPEND);
    Path earlier = write("out", "earlier");
    Path link = Files.createSymbolicLink(folder.resolve("link.json"), damaged);
    Command command = translate().with("--input", damaged).with("--output", earlier);
    command.run().refused("a.json, line 2: not valid JSON");
    command.with("--input", lines).run().refused("a.txt, line 2");
    command.with("--output", link).run().refused("is also an input, and would be overwritten");
    command.with("--memory", earlier).run().refused("is also an input, and would be overwritten");
    command
        .with("--input", write("a.yaml", ""))
        .run()
        .refused("give --input-format as one of text");
    command.set("--nbest 2").run().refused("--nbest is for lines of text");
    assertEquals("earlier", Files.readString(earlier));
    try (Stream<Path> files = Files.list(folder)) {
      assertEquals(5, files.count());
    }
  }
}
