package trellis.parsing.corenlp;

import edu.stanford.nlp.international.german.process.GermanTokenizerPostProcessor;
import edu.stanford.nlp.ling.CoreLabel;
import edu.stanford.nlp.ling.Word;
import edu.stanford.nlp.parser.common.ParserGrammar;
import edu.stanford.nlp.parser.common.ParserQuery;
import edu.stanford.nlp.process.CoreLabelTokenFactory;
import edu.stanford.nlp.process.PTBTokenizer;
import edu.stanford.nlp.tagger.maxent.MaxentTagger;
import java.io.StringReader;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;
import trellis.parsing.Parser;
import trellis.parsing.ScoredTree;
import trellis.parsing.Tree;
import trellis.text.Lines;

/** The shift-reduce parser for the best tree, in linear time, and the PCFG for the k best. */
public final class CoreNlpParser implements Parser {
  /** The tagger's patterns and the segmenter's search are not made for a page without a space. */
  private static final int MAX_WORD_LENGTH = 1000;

  private static final int MAX_TOKENIZED_LENGTH = 5000;

  private final Models language;
  private final ModelLoader loader;

  public CoreNlpParser(Models language, Consumer<String> notices) {
    this.language = language;
    loader = new ModelLoader(new ModelRepository(notices));
  }

  @Override
  public Optional<Tree> parse(List<String> words) {
    Models models = modelsFor(words);
    Supplier<ParserGrammar> loading = loader.grammar(models.shiftReduce);
    MaxentTagger tagger = loader.tagger(models.tagger).get();
    ParserQuery query = loading.get().parserQuery();
    try {
      return query.parse(tagger.tagSentence(sentence(words, models)))
          ? convert(query.getBestParse(), words)
          : Optional.empty();
    } catch (RuntimeException e) {
      return Optional.empty(); // One odd sentence must not end hours of parsing; it is counted.
    }
  }

  @Override
  public List<ScoredTree> kBest(List<String> words, int k) {
    Models models = modelsFor(words);
    ParserQuery query = loader.grammar(models.pcfg).get().parserQuery();
    List<ScoredTree> parses = new ArrayList<>();
    try {
      if (query.parse(sentence(words, models))) {
        for (var parse : query.getKBestPCFGParses(k)) {
          convert(parse.object(), words)
              .ifPresent(t -> parses.add(new ScoredTree(t, parse.score())));
        }
      }
      return parses;
    } catch (RuntimeException e) {
      return List.of(); // As in parse.
    }
  }

  /** CoreNLP's tokeniser knows the abbreviations, and German's ordinal numbers. */
  @Override
  public BitSet wordStarts(String text) {
    var starts = new BitSet();
    if (language == Models.CHINESE || text.length() > MAX_TOKENIZED_LENGTH) {
      return starts;
    }
    String options =
        "invertible,untokenizable=noneKeep,splitAssimilations=" + (language != Models.GERMAN);
    List<CoreLabel> words =
        new PTBTokenizer<>(new StringReader(text), new CoreLabelTokenFactory(), options).tokenize();
    if (language == Models.GERMAN) {
      words = new GermanTokenizerPostProcessor().process(words);
    }
    words.forEach(word -> starts.set(word.beginPosition()));
    return starts;
  }

  @Override
  public List<String> segment(String text) {
    if (language != Models.CHINESE || text.length() == 1) {
      return List.of(text);
    }
    List<String> words = new ArrayList<>();
    for (int start = 0; start < text.length(); ) {
      int end = Math.min(start + MAX_WORD_LENGTH, text.length());
      end += Character.isHighSurrogate(text.charAt(end - 1)) && end < text.length() ? 1 : 0;
      for (String word : loader.segmenter().segmentString(text.substring(start, end))) {
        words.addAll(Lines.split(word));
      }
      start = end;
    }
    return words;
  }

  /** Chosen for each sentence, so that it parses the same alone as in its corpus. */
  private Models modelsFor(List<String> words) {
    if (language != Models.ENGLISH) {
      return language;
    }
    String text = String.join(" ", words);
    boolean cased =
        text.chars().anyMatch(Character::isUpperCase)
            && text.chars().anyMatch(Character::isLowerCase);
    return cased ? Models.ENGLISH : Models.CASELESS_ENGLISH;
  }

  private static List<Word> sentence(List<String> words, Models models) {
    List<Word> sentence = new ArrayList<>();
    for (String word : words) {
      String seen = word.substring(0, Math.min(word.length(), MAX_WORD_LENGTH));
      if (models != Models.CHINESE) {
        // The English and German treebanks have straight quotes.
        seen = seen.replace('’', '\'').replace('‘', '\'');
        seen = seen.replace('“', '"').replace('”', '"').replace('„', '"');
      }
      sentence.add(
          new Word(models == Models.CASELESS_ENGLISH ? seen.toLowerCase(Locale.ROOT) : seen));
    }
    return sentence;
  }

  /** Puts the words back by position, since CoreNLP respells some. */
  private static Optional<Tree> convert(edu.stanford.nlp.trees.Tree parsed, List<String> words) {
    Tree tree = copy(parsed);
    return tree.isLeaf() || tree.leaves().size() != words.size()
        ? Optional.empty()
        : Optional.of(tree.replaceLeaves(words.stream().map(List::of).toList()));
  }

  private static Tree copy(edu.stanford.nlp.trees.Tree node) {
    List<Tree> children = new ArrayList<>();
    for (var child : node.children()) {
      children.add(copy(child));
    }
    return new Tree(node.isLeaf() ? node.value() : node.value().intern(), children);
  }
}
