package trellis.smt;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import trellis.parsing.Tree;

class ParsesTest {
  @Test
  void aSentenceIsParsedOnceAndKeepsItsTree() {
    List<List<String>> sentences =
        List.of(List.of("a", "(", "-LRB-", "\\", ")"), List.of("ab"), List.of("a", "b"));
    List<List<String>> parsed = new ArrayList<>();
    Function<List<String>, Tree> parser =
        words -> {
          parsed.add(words);
          return Tree.flat(words);
        };
    Parses parses = Parses.remembered();
    for (int pass = 0; pass < 2; pass++) {
      sentences.forEach(words -> assertEquals(Tree.flat(words), parses.of(words, parser)));
    }
    assertEquals(sentences, parsed);
  }
}
