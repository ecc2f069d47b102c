package trellis.parsing;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import trellis.text.InputException;
import trellis.text.Lines;
import trellis.text.Tokenizer;

class TreebankTest {
  private static final Tokenizer RAW = Tokenizer.of(/* tokenized= */ false);
  private static final Tokenizer TOKENIZED = Tokenizer.of(/* tokenized= */ true);

  @TempDir Path folder;

  private Treebank read(String trees, Tokenizer tokenizer, String... lines) throws IOException {
    Path file = Files.writeString(folder.resolve("my.tree"), trees);
    return Treebank.read(file, Stream.of(lines).map(tokenizer::tokenize).toList(), tokenizer);
  }

  private String aligned(String tree, Tokenizer tokenizer, String line) throws IOException {
    Tree result = read(tree, tokenizer, line).trees().getFirst();
    assertEquals(line, tokenizer.detokenize(result.leaves()));
    return result.children().getFirst().toString().replace("￭", "");
  }

  private void assertRefused(String expected, String trees, String... lines) {
    var refusal = assertThrows(InputException.class, () -> read(trees, TOKENIZED, lines));
    assertTrue(refusal.getMessage().contains(expected), refusal.getMessage());
  }

  @Test
  void leavesTakeTheCorpusSpelling() throws IOException {
    assertEquals(
        "(NP (NN colour) (POS &apos;s) (`` &quot;) (NN \\-LRB-) (-LRB- -LRB-))",
        aligned(
            "(NP (NN color) (POS 's) (`` ``) (NN -LRB-) (-LRB- -LRB-))",
            TOKENIZED,
            "colour &apos;s &quot; -LRB- ("));
  }

  @Test
  void anotherTokenisationIsAlignedByCharacters() throws IOException {
    assertEquals(
        "(S (NP (JJ well) (JJ -) (JJ known) (NNS men)) (VP (MD cannot)) (: …))",
        aligned(
            "(S (NP (JJ well-known) (NNS men)) (VP (MD can) (ADVP (RB not))) (: ...))",
            RAW,
            "well-known men cannot…"));
    assertEquals(
        "(PP (ADP Im) (NOUN Park))",
        aligned("(PP (ADP In) (DET dem) (NOUN Park))", RAW, "Im Park"));
  }

  @Test
  void unsegmentedChineseTakesTheTreesWords() throws IOException {
    String tree = "(IP (NP (PN 我们)) (VP (VV 买) (NN 𠮷书)) (PU ！))";
    assertEquals(tree, aligned(tree, RAW, "我们买𠮷书！"));
  }

  @Test
  void emptyElementsAreDropped() throws IOException {
    assertEquals(
        "(S (VP (VB go)))", aligned("( (S (NP-SBJ (-NONE- *)) (VP (VB go))) )", RAW, "go"));
  }

  @Test
  void failedParsesAreFlatAndCountedAndBlanksStayBlank() throws IOException {
    Treebank trees = read("\uFEFF(S (VB go))\r\n(())\r\n\r\n\r\n", RAW, "go", "a b", "c", "");
    assertEquals(2, trees.flatCount());
    assertEquals(Tree.EMPTY, trees.trees().getLast());
    trees.write(folder.resolve("copy"));
    assertEquals(trees, Treebank.read(folder.resolve("copy")));
  }

  @Test
  void errorsNameFileAndLine() {
    String good = "(S (VB go))\n";
    assertRefused("my.tree, line 2: a bracket is not closed", good + "(ROOT\n(S (VB go)))", "go");
    assertRefused("line 1: expected a tree", "go\n", "go");
    assertRefused("line 1: more text follows", "(S (VB go)))\n", "go");
    assertRefused("my.tree has 1 line, but its corpus has 2", good, "go", "go");
    assertRefused(
        "line 2: the tree's 1 leaves are not the sentence's 2", good + good, "go", "go on");
    assertRefused("'red boats' where the sentence has 'two dogs'", "(NP red boats)", "two dogs");
    assertRefused("line 1", good, "");
  }

  @Test
  void realTreesMatchTheirCorpusTokenisedOrRaw() {
    Path data = Path.of(System.getProperty("trellis.data", ""), "multi30k");
    assumeTrue(Files.isDirectory(data));
    Map.of("tok", TOKENIZED, "raw", RAW)
        .forEach(
            (kind, tokenizer) -> {
              List<List<String>> sentences =
                  Lines.read(data.resolve(kind, "valid.en.gz")).stream()
                      .map(tokenizer::tokenize)
                      .toList();
              Path trees = data.resolve("tok/valid.en.tree.gz");
              assertEquals(sentences, Treebank.read(trees, sentences, tokenizer).sentences());
            });
  }
}
