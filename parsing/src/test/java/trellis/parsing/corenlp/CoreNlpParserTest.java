package trellis.parsing.corenlp;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import trellis.parsing.CorpusParser;
import trellis.parsing.Parsers;
import trellis.parsing.ScoredTree;
import trellis.parsing.Template;
import trellis.parsing.Tree;
import trellis.parsing.Treebank;
import trellis.text.Tokenizer;

/**
 * Runs the real models where they have been downloaded, and never downloads them. Each language is
 * slow to load, so only English runs unless asked: {@code -Dtrellis.parsers=en,de,zh}.
 */
class CoreNlpParserTest {
  private static final Tokenizer RAW = Tokenizer.of(/* tokenized= */ false);

  private static CorpusParser parser(String language) {
    assumeTrue(System.getProperty("trellis.parsers", "en").contains(language), "not asked for");
    assumeTrue(Parsers.isDownloaded(language), "the models are not downloaded");
    return new CorpusParser(language, RAW, 4, _ -> {});
  }

  /** Several threads must give the trees of one, with the text intact. */
  private static List<Tree> parseAll(CorpusParser parser, String... lines) {
    List<List<String>> sentences =
        IntStream.range(0, 8 * lines.length)
            .mapToObj(i -> RAW.tokenize(lines[i % lines.length]))
            .toList();
    Treebank parsed = parser.trees(sentences, _ -> {});
    assertEquals(0, parsed.flatCount());
    assertEquals(sentences.stream().map(parser::parse).toList(), parsed.trees());
    for (int i = 0; i < lines.length; i++) {
      assertEquals(lines[i], RAW.detokenize(parsed.trees().get(i).leaves()));
    }
    return parsed.trees();
  }

  @Test
  void english() {
    CorpusParser parser = parser("en");
    List<Tree> trees =
        parseAll(
            parser,
            "There are some people running",
            "there are some people running",
            "Stop. Go.",
            "",
            "He didn’t say “f(x)” :) 🚲");
    assertEquals("There are NP VP", Template.of(trees.get(0), 4).toString());
    assertEquals("there are NP VP", Template.of(trees.get(1), 4).toString());

    List<Tree> abbreviated =
        parseAll(parser, "Mr. Brown moved to the U.S. in May.", "We cannot board.");
    assertTrue(
        abbreviated
            .getFirst()
            .toString()
            .contains("(NP (DT the) (NNP U) (NNP ￭.￭) (NNP S) (NNP ￭.))"));
    assertEquals("PRP MD VP ￭.", Template.of(abbreviated.getLast(), 3).toString());

    List<String> ambiguous = RAW.tokenize("She saw the man with a telescope.");
    List<ScoredTree> parses = parser.kBest(ambiguous, 10);
    assertTrue(parses.size() > 5);
    for (int i = 1; i < parses.size(); i++) {
      assertEquals(ambiguous, parses.get(i).tree().leaves());
      assertTrue(parses.get(i).logProbability() <= parses.get(i - 1).logProbability());
    }
  }

  @Test
  void german() {
    Tree tree = parseAll(parser("de"), "Ein Hund spielt im Park.", "Guten Morgen").getFirst();
    assertTrue(tree.toString().contains("(PP (ADP im) (NOUN Park))"), tree.toString());
  }

  @Test
  void chinese() {
    CorpusParser parser = parser("zh");
    Tree tree = parseAll(parser, "我们今天去北京。", "《 书 》 🚲", "他说“ok”…€5").getFirst();
    assertEquals(List.of("我们", "今天", "去", "北京", "。"), tree.mapLeaves(RAW::surface).leaves());
    assertTrue(parser.kBest(RAW.tokenize("我们今天去北京。"), 5).size() > 1);
  }
}
