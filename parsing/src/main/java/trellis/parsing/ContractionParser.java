package trellis.parsing;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;

/** Shows a German parser {@code in dem} for {@code im}, which returns as one preposition. */
record ContractionParser(Parser parser) implements Parser {
  @Override
  public Optional<Tree> parse(List<String> words) {
    return parser.parse(expand(words)).map(tree -> fold(tree, words));
  }

  @Override
  public List<ScoredTree> kBest(List<String> words, int k) {
    return ScoredTree.map(parser.kBest(expand(words), k), tree -> fold(tree, words));
  }

  @Override
  public BitSet wordStarts(String text) {
    return parser.wordStarts(text);
  }

  private static List<String> expand(List<String> words) {
    return words.stream().flatMap(word -> Contractions.expand(word).stream()).toList();
  }

  private static Tree fold(Tree tree, List<String> words) {
    List<List<String>> wordsOfEachLeaf = new ArrayList<>();
    for (String word : words) {
      wordsOfEachLeaf.add(List.of(word));
      if (Contractions.expand(word).size() > 1) {
        wordsOfEachLeaf.add(List.of());
      }
    }
    return tree.replaceLeaves(wordsOfEachLeaf);
  }
}
