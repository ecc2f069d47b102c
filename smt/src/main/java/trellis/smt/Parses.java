package trellis.smt;

import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import trellis.parsing.Tree;

/** The trees that one language's parser has given, for systems that meet the same sentences. */
final class Parses {
  /** Remembers nothing. */
  static final Parses NONE = new Parses(null);

  /** Each sentence's brackets, which take a fraction of its tree's memory. */
  private final @Nullable Map<String, String> known;

  private Parses(@Nullable Map<String, String> known) {
    this.known = known;
  }

  static Parses remembered() {
    return new Parses(new ConcurrentHashMap<>());
  }

  Tree of(List<String> words, Function<List<String>, Tree> parser) {
    if (known == null) {
      return parser.apply(words);
    }
    String sentence = String.join(" ", words);
    String brackets = known.get(sentence);
    if (brackets != null) {
      return Tree.parse(brackets);
    }
    Tree tree = parser.apply(words);
    known.put(sentence, tree.toString());
    return tree;
  }
}
