package trellis.parsing;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import trellis.text.Tokenizer;

/**
 * A sentence as its parser's treebank would spell it. Our tokeniser cuts {@code U.S.} into four
 * tokens and leaves {@code cannot} whole, and a parser that has seen neither is misled.
 *
 * @param tokensOfEachWord several for a joined word, and none for the later parts of a cut one
 */
record ParserWords(List<String> words, List<List<String>> tokensOfEachWord) {
  /** A word for each token, for text whose owner has tokenised it. */
  static ParserWords asGiven(List<String> tokens, Tokenizer tokenizer) {
    return new ParserWords(
        tokens.stream().map(tokenizer::surface).toList(), tokens.stream().map(List::of).toList());
  }

  /** Joins tokens at full stops, and cuts words, where the parser's own tokeniser does. */
  static ParserWords ofRawText(List<String> tokens, Tokenizer tokenizer, Parser parser) {
    String text = tokenizer.detokenize(tokens);
    BitSet starts = parser.wordStarts(text);
    if (starts.isEmpty()) {
      return asGiven(tokens, tokenizer);
    }
    List<String> words = new ArrayList<>();
    List<List<String>> owners = new ArrayList<>();
    int end = 0;
    for (int i = 0; i < tokens.size(); i++) {
      String surface = tokenizer.surface(tokens.get(i));
      int start = text.indexOf(surface, end);
      if (start < 0) {
        return asGiven(tokens, tokenizer);
      }
      boolean inWord = i > 0 && start == end && !starts.get(start) && !owners.getLast().isEmpty();
      // The last full stop also ends the sentence, so it stays a word.
      boolean atStop =
          surface.equals(".") ? i + 1 < tokens.size() : i > 0 && words.getLast().endsWith(".");
      end = start + surface.length();
      if (inWord && atStop) {
        words.add(words.removeLast() + surface);
        owners.getLast().add(tokens.get(i));
        continue;
      }
      boolean mayCut = surface.chars().allMatch(c -> c < 0x80 && Character.isLetter(c));
      for (int from = start, to; from < end; from = to) {
        int cut = mayCut ? starts.nextSetBit(from + 1) : -1;
        to = cut < 0 ? end : Math.min(cut, end);
        words.add(text.substring(from, to));
        owners.add(new ArrayList<>(from == start ? List.of(tokens.get(i)) : List.of()));
      }
    }
    return new ParserWords(words, owners);
  }

  /** A tree of the words, with the tokens as its leaves. Those of one word share its tag. */
  Tree restore(Tree tree) {
    return tree.replaceLeaves(tokensOfEachWord).rooted();
  }
}
