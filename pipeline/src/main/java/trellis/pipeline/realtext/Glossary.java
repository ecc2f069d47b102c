package trellis.pipeline.realtext;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import trellis.pipeline.stretches.Stretch;
import trellis.text.InputException;
import trellis.text.Lines;
import trellis.text.PairFile;
import trellis.text.Scripts;

/**
 * Terms and the translations that they must get. A term matches whole words, as it is spelled, with
 * a capital first, or all in capitals. Immutable.
 */
public final class Glossary {
  public static final Glossary NONE = new Glossary(Map.of());

  private static final int MAX_TERM_LENGTH = 200;

  private final Map<String, String> translations = new HashMap<>();
  private final int longest;

  /** From each term to its translation. */
  public Glossary(Map<String, String> terms) {
    terms.forEach((term, translation) -> translations.put(clean(term), clean(translation)));
    if (translations.containsKey("") || translations.containsValue("")) {
      throw new InputException("a glossary's terms and translations cannot be blank");
    }
    new TreeMap<>(translations)
        .forEach(
            (term, translation) -> {
              int second = term.offsetByCodePoints(0, 1);
              String initial = term.substring(0, second).toUpperCase(Locale.ROOT);
              translations.putIfAbsent(initial + term.substring(second), translation);
              translations.putIfAbsent(term.toUpperCase(Locale.ROOT), translation);
            });
    longest = translations.keySet().stream().mapToInt(String::length).max().orElse(0);
  }

  private static String clean(String term) {
    return String.join(" ", Lines.words(Invisible.strip(term)));
  }

  /** Reads a term and its translation from each row of a TSV file, or each unit of a TMX file. */
  public static Glossary read(Path file, String sourceLanguage, String targetLanguage) {
    Map<String, String> terms = new HashMap<>();
    PairFile.forEach(
        file,
        sourceLanguage,
        targetLanguage,
        pair -> {
          String term = clean(pair.source());
          String translation = clean(pair.target());
          if (!term.isEmpty() || !translation.isEmpty()) {
            String fault = fault(term, translation, terms.putIfAbsent(term, translation));
            if (fault != null) {
              throw new InputException(file.toString(), pair.line(), fault);
            }
          }
        });
    return new Glossary(terms);
  }

  private static @Nullable String fault(String term, String translation, @Nullable String earlier) {
    if (term.isEmpty() || translation.isEmpty()) {
      return "a glossary needs both a term and its translation";
    }
    if (Math.max(term.length(), translation.length()) > MAX_TERM_LENGTH) {
      return "a term or its translation is over " + MAX_TERM_LENGTH + " characters";
    }
    return earlier == null || earlier.equals(translation)
        ? null
        : "'%s' already has the translation '%s'".formatted(term, earlier);
  }

  boolean isEmpty() {
    return translations.isEmpty();
  }

  /**
   * A text's stretches with its terms added, the longest first. A term may hold a whole number or
   * code, as Office 365 does, but no other stretch unless {@code overAny}.
   */
  List<Stretch> addTerms(String text, List<Stretch> found, boolean overAny) {
    if (isEmpty()) {
      return found;
    }
    BitSet edges = wordEdges(text);
    BitSet taken = new BitSet();
    for (Stretch stretch : found) {
      edges.clear(stretch.start() + 1, stretch.end());
      if (stretch.kind() != Stretch.Kind.NUMBER && stretch.kind() != Stretch.Kind.CODE) {
        edges.set(stretch.end());
        taken.set(stretch.start(), stretch.end(), !overAny);
      }
    }
    BitSet inTerms = new BitSet();
    List<Stretch> all = new ArrayList<>();
    for (Stretch term : matches(text, edges)) {
      if (taken.get(term.start(), term.end()).isEmpty()) {
        taken.set(term.start(), term.end());
        inTerms.set(term.start(), term.end());
        all.add(term);
      }
    }
    found.stream().filter(stretch -> !inTerms.get(stretch.start())).forEach(all::add);
    all.sort(Comparator.comparingInt(Stretch::start));
    return all;
  }

  private List<Stretch> matches(String text, BitSet edges) {
    List<Stretch> matches = new ArrayList<>();
    // Decomposed accents and doubled spaces make a term longer in the text.
    int reach = 2 * longest;
    for (int start = edges.nextSetBit(0); start >= 0; start = edges.nextSetBit(start + 1)) {
      if (start == text.length() || Lines.isWhitespace(text.charAt(start))) {
        continue;
      }
      for (int end = edges.nextSetBit(start + 1);
          end >= 0 && end - start <= reach;
          end = edges.nextSetBit(end + 1)) {
        if (!Lines.isWhitespace(text.charAt(end - 1))) {
          String words = text.substring(start, end);
          String translation = translations.get(String.join(" ", Lines.words(words)));
          if (translation != null) {
            matches.add(new Stretch(Stretch.Kind.TERM, start, words, translation));
          }
        }
      }
    }
    matches.sort(Comparator.comparingInt(term -> -term.text().length()));
    return matches;
  }

  /**
   * In a script without spaces a term may start anywhere: dictionaries seldom know users' terms.
   */
  private static BitSet wordEdges(String text) {
    BitSet edges = new BitSet();
    edges.set(0);
    for (int at = 0; at < text.length(); ) {
      int before = text.codePointAt(at);
      at += Character.charCount(before);
      int after = at < text.length() ? text.codePointAt(at) : ' ';
      edges.set(
          at,
          !Scripts.isMark(after)
              && !(Scripts.isSpacedWordPart(before) && Scripts.isSpacedWordPart(after)));
    }
    return edges;
  }
}
