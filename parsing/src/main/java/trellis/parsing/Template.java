package trellis.parsing;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import trellis.parsing.Symbol.Label;
import trellis.parsing.Symbol.Word;
import trellis.text.Lines;

/**
 * A soft template: what is left at the edge of a tree that is cut at some depth.
 *
 * <p>In text, as in {@code There are NP VP}, a label is {@code S}, {@code X}, or two or more
 * capitals. Any other label goes in square brackets ({@code [.]}), and a word that could be taken
 * for a label follows a backslash ({@code \TV}).
 */
public record Template(List<Symbol> symbols) {
  private static final Pattern BARE_LABEL = Pattern.compile("[SX]|[A-Z]{2}[A-Z$-]*");

  public Template {
    symbols = List.copyOf(symbols);
  }

  /** Cuts a tree. Depth 1 is the node under {@code ROOT}, and words count as nodes. */
  public static Template of(Tree tree, int depth) {
    if (depth < 1) {
      throw new IllegalArgumentException("a template's depth is at least 1, not " + depth);
    }
    List<Symbol> symbols = new ArrayList<>();
    if (!tree.isEmpty()) {
      cut(tree.rooted(), depth, symbols);
    }
    return new Template(symbols);
  }

  private static void cut(Tree node, int levelsLeft, List<Symbol> symbols) {
    if (node.isLeaf()) {
      symbols.add(new Word(node.label()));
    } else if (levelsLeft == 0) {
      symbols.add(new Label(node.label()));
    } else {
      node.children().forEach(child -> cut(child, levelsLeft - 1, symbols));
    }
  }

  /** Reads what {@link #toString} writes. Any line is a template. */
  public static Template parse(String text) {
    return new Template(Lines.words(text).stream().map(Template::symbol).toList());
  }

  private static Symbol symbol(String item) {
    if (item.length() > 1 && item.startsWith("\\")) {
      return new Word(item.substring(1));
    }
    if (item.length() > 2 && item.startsWith("[") && item.endsWith("]")) {
      return new Label(item.substring(1, item.length() - 1));
    }
    return BARE_LABEL.matcher(item).matches() ? new Label(item) : new Word(item);
  }

  /** The words, without the labels. */
  public List<String> words() {
    return symbols.stream().filter(Word.class::isInstance).map(Symbol::text).toList();
  }

  /**
   * Equation 9, over a test set: the fraction of the templates' words that their translations have
   * too, a repeated word counting no more often than it is translated. 0 if they have no words.
   */
  public static double overlapRatio(List<Template> templates, List<List<String>> translations) {
    if (templates.size() != translations.size()) {
      throw new IllegalArgumentException(
          templates.size() + " templates for " + translations.size() + " translations");
    }
    long shared = 0;
    long total = 0;
    for (int i = 0; i < templates.size(); i++) {
      Map<String, Integer> unmatched = new HashMap<>();
      translations.get(i).forEach(word -> unmatched.merge(word, 1, Integer::sum));
      for (String word : templates.get(i).words()) {
        shared += unmatched.merge(word, -1, Integer::sum) >= 0 ? 1 : 0;
        total++;
      }
    }
    return total == 0 ? 0 : (double) shared / total;
  }

  @Override
  public String toString() {
    return symbols.stream().map(Template::item).collect(joining(" "));
  }

  private static String item(Symbol symbol) {
    if (symbol(symbol.text()).equals(symbol)) {
      return symbol.text();
    }
    return switch (symbol) {
      case Word(String word) -> "\\" + word;
      case Label(String label) -> "[" + label + "]";
    };
  }
}
