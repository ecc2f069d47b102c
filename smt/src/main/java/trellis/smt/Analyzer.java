package trellis.smt;

import java.util.ArrayList;
import java.util.List;
import trellis.parsing.CorpusParser;
import trellis.parsing.ScoredTree;
import trellis.parsing.Tree;
import trellis.parsing.TreeReader;
import trellis.smt.storage.Workspace;
import trellis.smt.syntax.Forest;
import trellis.text.Tokenizer;

/** Takes source lines to the trees and forests that are translated, alike in training and use. */
final class Analyzer {
  /** A line with more words than the parser takes is translated in pieces of at most this many. */
  private static final int PIECE_WORDS = 100;

  private static final String SENTENCE_ENDS = ".!?;。！？；";

  private final SmtSettings settings;
  private final Tokenizer tokenizer;
  private final WordSegmenter segmenter;
  private final CorpusParser parser;
  private final Parses parses;

  Analyzer(SmtSettings settings, Workspace workspace, Parses parses) {
    this.settings = settings;
    this.parses = parses;
    tokenizer = Tokenizer.of(settings.tokenized());
    segmenter = new WordSegmenter(settings, settings.sourceLang(), workspace.log());
    // It is given finished words, which it must not segment again.
    Tokenizer asGiven = Tokenizer.of(/* tokenized= */ true);
    parser = new CorpusParser(settings.sourceLang(), asGiven, 1, workspace.log());
  }

  List<String> words(String line) {
    return segmenter.words(line).stream().map(this::word).toList();
  }

  /** A token without the marks of its spacing, which would only divide a source word's counts. */
  private String word(String token) {
    String surface = tokenizer.surface(token);
    if (settings.tokenized() || surface.equals(token)) {
      return token;
    }
    List<String> alone = tokenizer.tokenize(surface);
    return alone.size() == 1 ? alone.getFirst() : surface;
  }

  /** The user's tree of a line, with our words as leaves. */
  Tree given(TreeReader.Entry entry, String line) {
    Tree tree = entry.over(tokenizer.tokenize(line), tokenizer);
    return settings.tokenized() ? tree : tree.mapLeaves(this::word);
  }

  /** A parse, or for the phrase system a flat tree. A long line is parsed in pieces. */
  Tree tree(List<String> words) {
    return settings.parses() ? parses.of(words, this::parse) : Tree.flat(words);
  }

  private Tree parse(List<String> words) {
    if (words.size() <= CorpusParser.MAX_WORDS) {
      return parser.parse(words);
    }
    var parts = new ArrayList<Tree>();
    for (int start = 0; start < words.size(); ) {
      int end = pieceEnd(words, start);
      parts.addAll(parser.parse(words.subList(start, end)).children());
      start = end;
    }
    return new Tree(Tree.ROOT, parts);
  }

  private static int pieceEnd(List<String> words, int start) {
    int end = start + 1;
    while (end < Math.min(words.size(), start + PIECE_WORDS)
        && !SENTENCE_ENDS.contains(words.get(end - 1))) {
      end++;
    }
    return end;
  }

  /** The further parses of a tree's words, if it is to have a forest. */
  List<ScoredTree> alternatives(Tree tree) {
    List<String> words = tree.leaves();
    int longest = Math.min(settings.search().forestWords(), CorpusParser.MAX_K_BEST_WORDS);
    return settings.search().forest() == 0 || words.isEmpty() || words.size() > longest
        ? List.of()
        : parser.kBest(words, settings.search().forest());
  }

  /** What is decoded for a line: nothing if it is blank, and several pieces if it is long. */
  List<Forest> pieces(Tree tree, List<ScoredTree> alternatives) {
    var pieces = new ArrayList<Tree>();
    if (!tree.isEmpty()) {
      cut(tree, pieces);
    }
    return pieces.stream()
        .map(piece -> Forest.of(piece, alternatives, settings.training().binarization()))
        .toList();
  }

  /** Each phrase of a long tree is a piece by itself; single words between them go in runs. */
  private static void cut(Tree tree, List<Tree> pieces) {
    if (tree.leaves().size() <= CorpusParser.MAX_WORDS) {
      pieces.add(tree.rooted());
      return;
    }
    List<Tree> children = tree.children();
    for (int start = 0; start < children.size(); ) {
      var run = new ArrayList<String>();
      while (start + run.size() < children.size()
          && run.size() < PIECE_WORDS
          && children.get(start + run.size()).height() <= 1) {
        run.addAll(children.get(start + run.size()).leaves());
      }
      if (run.isEmpty()) {
        cut(children.get(start++), pieces);
      } else {
        int end = start + pieceEnd(run, 0);
        pieces.add(new Tree(tree.label(), children.subList(start, end)).rooted());
        start = end;
      }
    }
  }
}
