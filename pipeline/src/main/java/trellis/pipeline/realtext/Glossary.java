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
import java.util.function.Consumer;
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
  private static final String TOO_LONG =
      "a term or its translation is over " + MAX_TERM_LENGTH + " characters";

  private final Map<String, String> translations = new HashMap<>();
  private final int longest;

  /** Has the terms that this one lacks. */
  private final @Nullable Glossary fallback;

  /** From each term to its translation. */
  public Glossary(Map<String, String> terms) {
    this(terms, null);
  }

  private Glossary(Map<String, String> terms, @Nullable Glossary fallback) {
    this.fallback = fallback;
    terms.forEach((term, translation) -> translations.put(clean(term), clean(translation)));
    if (translations.containsKey("") || translations.containsValue("")) {
      throw new InputException("a glossary's terms and translations cannot be blank");
    }
    if (translations.entrySet().stream()
        .anyMatch(term -> isTooLong(term.getKey(), term.getValue()))) {
      throw new InputException(TOO_LONG);
    }
    new TreeMap<>(translations)
        .forEach(
            (term, translation) -> {
              int second = term.offsetByCodePoints(0, 1);
              String initial = term.substring(0, second).toUpperCase(Locale.ROOT);
              translations.putIfAbsent(initial + term.substring(second), translation);
              translations.putIfAbsent(term.toUpperCase(Locale.ROOT), translation);
            });
    int own = translations.keySet().stream().mapToInt(String::length).max().orElse(0);
    longest = Math.max(own, fallback == null ? 0 : fallback.longest);
  }

  /** This glossary under a request's own terms, which win. Nothing is copied. */
  Glossary with(Map<String, String> terms) {
    return terms.isEmpty() ? this : new Glossary(terms, this);
  }

  private @Nullable String translationOf(String term) {
    String own = translations.get(term);
    return own != null || fallback == null ? own : fallback.translationOf(term);
  }

  private static String clean(String term) {
    return String.join(" ", Lines.words(Invisible.strip(term)));
  }

  /** Reads a term and its translation from each row of a TSV file, or each unit of a TMX file. */
  public static Glossary read(Path file, String sourceLanguage, String targetLanguage) {
    return read(file, sourceLanguage, targetLanguage, _ -> {});
  }

  /** The same, with a line for the user if some entries lack one of the languages. */
  public static Glossary read(
      Path file, String sourceLanguage, String targetLanguage, Consumer<String> notes) {
    Map<String, String> terms = new HashMap<>();
    List<Long> gaps = new ArrayList<>();
    PairFile.forEachTerm(
        file,
        sourceLanguage,
        targetLanguage,
        pair -> {
          String term = clean(pair.source());
          String translation = clean(pair.target());
          if (term.isEmpty() || translation.isEmpty()) {
            gaps.add(pair.line());
            return;
          }
          if (isTooLong(term, translation)) {
            throw new InputException(file, pair.line(), TOO_LONG);
          }
          String earlier = terms.putIfAbsent(term, translation);
          if (earlier != null && !earlier.equals(translation)) {
            throw new InputException(
                file,
                pair.line(),
                "'%s' already has the translation '%s'".formatted(term, earlier));
          }
        });
    if (!gaps.isEmpty()) {
      if (terms.isEmpty()) {
        throw new InputException(
            file, gaps.getFirst(), "no entry has both a term and its translation");
      }
      notes.accept(
          String.format(
              Locale.ROOT,
              "%s: skipped %,d of %,d entries that lack %s or %s, the first at line %d",
              file,
              gaps.size(),
              gaps.size() + terms.size(),
              sourceLanguage,
              targetLanguage,
              gaps.getFirst()));
    }
    return new Glossary(terms);
  }

  private static boolean isTooLong(String term, String translation) {
    return Math.max(term.length(), translation.length()) > MAX_TERM_LENGTH;
  }

  /** Whether a text has a phrase as whole words, case aside: "supported" has no "port". */
  static boolean hasWords(String text, String phrase) {
    String all = clean(text).toLowerCase(Locale.ROOT);
    String wanted = phrase.toLowerCase(Locale.ROOT);
    BitSet edges = wordEdges(all);
    for (int at = all.indexOf(wanted); at >= 0; at = all.indexOf(wanted, at + 1)) {
      if (edges.get(at) && edges.get(at + wanted.length())) {
        return true;
      }
    }
    return false;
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
      if (!stretch.isNumeric() && stretch.kind() != Stretch.Kind.CODE) {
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
          String translation = translationOf(String.join(" ", Lines.words(words)));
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
