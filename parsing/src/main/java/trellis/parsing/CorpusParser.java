package trellis.parsing;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;
import trellis.text.InputException;
import trellis.text.Tokenizer;

/**
 * Gives every tokenised sentence a tree whose leaves are its tokens, except that raw Chinese is cut
 * into words. A sentence's tree depends on no other sentence, nor on the number of threads.
 *
 * <p>Thread-safe. Models are loaded on first use and kept, so use one of these for a whole run.
 * Each {@code progress} is told, on the calling thread, how many sentences are done.
 */
public final class CorpusParser {
  /** A longer sentence gets a flat tree. */
  public static final int MAX_WORDS = 250;

  /** A longer sentence gets only its best tree, since k-best parsing takes cubic time. */
  public static final int MAX_K_BEST_WORDS = 40;

  private final String language;
  private final Tokenizer tokenizer;
  private final int threads;
  private final Consumer<String> notices;
  private @Nullable Parser parser;

  /**
   * For any language; one without a parser is refused when a sentence has to be parsed.
   *
   * @param notices is told of downloads, a line at a time
   */
  public CorpusParser(String language, Tokenizer tokenizer, int threads, Consumer<String> notices) {
    if (threads < 1) {
      throw new InputException("the number of threads must be at least 1, not " + threads);
    }
    this.language = language;
    this.tokenizer = tokenizer;
    this.threads = threads;
    this.notices = notices;
  }

  /** With a parser of the caller's own. */
  public CorpusParser(Parser parser, Tokenizer tokenizer, int threads) {
    this("", tokenizer, threads, _ -> {});
    this.parser = parser;
  }

  /** Each sentence's {@link #parse}. */
  public Treebank trees(List<List<String>> sentences, LongConsumer progress) {
    ExecutorService pool =
        Executors.newFixedThreadPool(threads, Thread.ofPlatform().daemon().factory());
    try {
      List<CompletableFuture<Tree>> pending =
          sentences.stream()
              .map(tokens -> CompletableFuture.supplyAsync(() -> parse(tokens), pool))
              .toList();
      List<Tree> trees = new ArrayList<>(sentences.size());
      for (CompletableFuture<Tree> tree : pending) {
        trees.add(tree.join());
        progress.accept(trees.size());
      }
      return new Treebank(trees);
    } catch (CompletionException e) {
      throw e.getCause() instanceof RuntimeException cause ? cause : e;
    } finally {
      pool.shutdownNow();
    }
  }

  /** The best tree, or a flat one if the sentence is too long or the parser fails. */
  public Tree parse(List<String> tokens) {
    return parseWords(segment(tokens));
  }

  private Tree parseWords(List<String> words) {
    if (words.isEmpty() || words.size() > MAX_WORDS) {
      return Tree.flat(words);
    }
    ParserWords seen = forParser(words);
    return parser().parse(seen.words()).map(seen::restore).orElseGet(() -> Tree.flat(words));
  }

  /**
   * From 1 to {@code k} distinct trees, best first, from a PCFG: its best may not be that of {@link
   * #parse}. Where it fails or the sentence is too long, that one tree, with a log-probability of
   * 0.
   */
  public List<ScoredTree> kBest(List<String> tokens, int k) {
    List<String> words = segment(tokens);
    if (!words.isEmpty() && words.size() <= MAX_K_BEST_WORDS) {
      ParserWords seen = forParser(words);
      List<ScoredTree> parses = parser().kBest(seen.words(), k);
      if (!parses.isEmpty()) {
        return ScoredTree.map(parses, seen::restore);
      }
    }
    return List.of(new ScoredTree(parseWords(words), 0));
  }

  /** The leaves that the sentence's tree will have. Only raw Chinese needs a model for this. */
  public List<String> segment(List<String> tokens) {
    if (!isRaw() || !(language.isEmpty() || Parsers.base(language).equals("zh"))) {
      return tokens;
    }
    List<String> words = new ArrayList<>();
    for (String token : tokens) {
      words.addAll(
          hasChinese(token)
              ? tokenizer.split(token, parser().segment(tokenizer.surface(token)))
              : List.of(token));
    }
    return words;
  }

  /** A tokeniser for text that came tokenised makes no further cut. */
  private boolean isRaw() {
    return tokenizer.split("ab", List.of("a", "b")).size() > 1;
  }

  static boolean hasChinese(String token) {
    return token.codePoints().anyMatch(Character::isIdeographic);
  }

  private ParserWords forParser(List<String> tokens) {
    return isRaw()
        ? ParserWords.ofRawText(tokens, tokenizer, parser())
        : ParserWords.asGiven(tokens, tokenizer);
  }

  private synchronized Parser parser() {
    if (parser == null) {
      parser = Parsers.open(language, notices);
    }
    return parser;
  }
}
