package trellis.parsing;

import java.util.BitSet;
import java.util.List;
import java.util.Optional;

/**
 * A constituency parser for one language. It sees plain words, and each tree's leaves are exactly
 * those. Thread-safe. {@link CorpusParser} adds tokens, length limits and threads.
 */
public interface Parser {
  /** The best tree of one or more words; empty if the parser fails on them. */
  Optional<Tree> parse(List<String> words);

  /** Up to {@code k} trees, best first, in time cubic in the length; none on failure. */
  List<ScoredTree> kBest(List<String> words, int k);

  /** Where the parser's treebank would start words in raw text; nowhere, to take our tokens. */
  default BitSet wordStarts(String text) {
    return new BitSet();
  }

  /** Cuts text that is written without spaces into words. */
  default List<String> segment(String text) {
    return List.of(text);
  }
}
