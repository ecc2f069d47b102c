package trellis.parsing;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import trellis.text.Lines;

/**
 * The Penn Treebank's bracket form. A bracket in a word is {@code -LRB-} or {@code -RRB-}, as other
 * tools expect; a backslash marks those letters where the word itself has them.
 */
final class Brackets {
  /** Several times the deepest real sentence, and well within a thread's stack. */
  static final int MAX_NESTING = 500;

  private static final Pattern TO_ESCAPE = Pattern.compile("[()\\\\]|-[LR]RB");
  private static final Pattern ESCAPED = Pattern.compile("\\\\(?:\\\\|-[LR]RB)|-[LR]RB-");

  /** The Penn Treebank's tag for a trace or a dropped subject, which is no word of the text. */
  private static final String EMPTY_ELEMENT = "-NONE-";

  private final String text;
  private final boolean keepsEmptyElements;
  private int at;

  private Brackets(String text, boolean keepsEmptyElements) {
    this.text = text;
    this.keepsEmptyElements = keepsEmptyElements;
  }

  static String write(Tree tree) {
    var text = new StringBuilder();
    append(tree, text);
    return text.toString();
  }

  private static void append(Tree tree, StringBuilder text) {
    if (tree.isLeaf()) {
      text.append(escape(tree.label()));
      return;
    }
    text.append('(').append(tree.label().replace("(", "-LRB-").replace(")", "-RRB-"));
    for (Tree child : tree.children()) {
      append(child, text.append(' '));
    }
    text.append(')');
  }

  private static String escape(String word) {
    if (hasNoEscape(word) && word.indexOf('(') < 0 && word.indexOf(')') < 0) {
      return word;
    }
    return TO_ESCAPE
        .matcher(word)
        .replaceAll(
            match ->
                switch (match.group()) {
                  case "(" -> "-LRB-";
                  case ")" -> "-RRB-";
                  default -> "\\\\$0";
                });
  }

  private static boolean hasNoEscape(String word) {
    return word.indexOf('-') < 0 && word.indexOf('\\') < 0;
  }

  private static String unescape(String word) {
    if (hasNoEscape(word)) {
      return word;
    }
    return ESCAPED
        .matcher(word)
        .replaceAll(
            match ->
                switch (match.group()) {
                  case "-LRB-" -> "(";
                  case "-RRB-" -> ")";
                  default -> Matcher.quoteReplacement(match.group().substring(1));
                });
  }

  static Tree read(String text) {
    return new Brackets(text, /* keepsEmptyElements= */ true).tree();
  }

  static Tree readWithoutEmptyElements(String text) {
    return new Brackets(text, /* keepsEmptyElements= */ false).tree();
  }

  private Tree tree() {
    if (!skipSpace()) {
      return Tree.EMPTY;
    }
    if (text.charAt(at) != '(') {
      throw new IllegalArgumentException(
          "expected a tree in brackets, such as (S (NP (NNS boats)) (VP (VBP sink)))");
    }
    // ROOT does not count, since a tree that came without it is stored with it.
    Tree tree = node(text.startsWith("(ROOT ", at) ? 0 : 1);
    if (skipSpace()) {
      throw new IllegalArgumentException(
          "more text follows the tree's last bracket; each tree starts a line");
    }
    return tree;
  }

  /** Reads from an opening bracket. A node with no words, as in {@code (())}, comes back empty. */
  private Tree node(int nesting) {
    if (nesting > MAX_NESTING) {
      throw new IllegalArgumentException("brackets nest deeper than the limit of " + MAX_NESTING);
    }
    at++;
    skipSpace();
    String label = atom();
    List<Tree> children = new ArrayList<>();
    while (skipSpace() && text.charAt(at) != ')') {
      Tree child = text.charAt(at) == '(' ? node(nesting + 1) : word();
      if (!child.isEmpty()) {
        children.add(child);
      }
    }
    if (at++ >= text.length()) {
      throw new IllegalArgumentException("a bracket is not closed");
    }
    // A corpus has millions of nodes, and some dozens of labels.
    return children.isEmpty() || (!keepsEmptyElements && label.equals(EMPTY_ELEMENT))
        ? Tree.EMPTY
        : new Tree(label.isEmpty() ? Tree.ROOT : category(label).intern(), children);
  }

  /**
   * An index, as in {@code NP-SBJ-1} or {@code PP-LOC=2}, ties a node to a trace, and goes with it.
   */
  private String category(String label) {
    int end = label.length();
    for (int i = end - 1; !keepsEmptyElements && i > 0; i--) {
      char c = label.charAt(i);
      if ((c == '-' || c == '=') && i + 1 < end) {
        end = i;
      } else if (c < '0' || c > '9') {
        break;
      }
    }
    return Lines.normalize(label.substring(0, end));
  }

  private Tree word() {
    return Tree.leaf(unescape(Lines.normalize(atom())));
  }

  private String atom() {
    int start = at;
    while (at < text.length() && !endsAtom(text.charAt(at))) {
      at++;
    }
    return text.substring(start, at);
  }

  private static boolean endsAtom(char c) {
    return c == '(' || c == ')' || Lines.isWhitespace(c);
  }

  /** Moves to the next thing, and says whether there is one. */
  private boolean skipSpace() {
    while (at < text.length() && Lines.isWhitespace(text.charAt(at))) {
      at++;
    }
    return at < text.length();
  }
}
