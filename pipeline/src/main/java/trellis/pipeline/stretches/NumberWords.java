package trellis.pipeline.stretches;

import com.ibm.icu.text.RuleBasedNumberFormat;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import trellis.text.Lazy;
import trellis.text.Lines;
import trellis.text.Scripts;

/** How one language spells numbers out, by ICU's rules, which are loaded when first needed. */
public final class NumberWords {
  private static final int MOST_CACHED = 2100;

  private final Locale language;
  private final Lazy<RuleBasedNumberFormat> rules;
  private final Map<Long, Set<String>> spellings = new ConcurrentHashMap<>();

  /** The words that make a longer number of one beside them. */
  private final Lazy<Set<String>> parts = new Lazy<>(this::partsOfNumbers);

  public NumberWords(Locale language) {
    this.language = language;
    rules = new Lazy<>(() -> new RuleBasedNumberFormat(language, RuleBasedNumberFormat.SPELLOUT));
  }

  /** Where a text spells a number out, in any gender or case, or as an ordinal: starts and ends. */
  public List<int[]> find(String text, long number) {
    String folded = folded(text);
    Map<Integer, int[]> found = new TreeMap<>();
    for (String word : of(number)) {
      for (int at = folded.indexOf(word); at >= 0; at = folded.indexOf(word, at + 1)) {
        int end = at + word.length();
        if (standsAlone(folded, at - 1, -1) && standsAlone(folded, end, 1)) {
          found.put(at, new int[] {at, end});
        }
      }
    }
    return List.copyOf(found.values());
  }

  /** Whether a text has the word for a minus sign. */
  public boolean saysMinus(String text) {
    String one = spelled(1, null);
    return folded(text).contains(spelled(-1, null).replace(one, "").strip());
  }

  /** Whether the word ends at a place, and no "twenty" or "hundred" stands beyond. */
  private boolean standsAlone(String text, int edge, int step) {
    if (isWordPart(text, edge)) {
      return false;
    }
    int far = edge + step;
    while (isWordPart(text, far)) {
      far += step;
    }
    return far == edge + step
        || text.charAt(edge) != ' '
        || !parts.get().contains(text.substring(Math.min(edge, far) + 1, Math.max(edge, far)));
  }

  private static boolean isWordPart(String text, int at) {
    return at >= 0 && at < text.length() && Scripts.isSpacedWordPart(text.charAt(at));
  }

  private Set<String> partsOfNumbers() {
    Set<String> words = new HashSet<>();
    for (long number :
        new long[] {2, 3, 4, 5, 6, 7, 8, 9, 20, 30, 40, 50, 60, 70, 80, 90, 200, 2000}) {
      words.add(Lines.split(spelled(number, null)).getLast());
    }
    return words;
  }

  private Set<String> of(long number) {
    return number <= MOST_CACHED ? spellings.computeIfAbsent(number, this::all) : all(number);
  }

  private Set<String> all(long number) {
    Set<String> words = new HashSet<>();
    for (String ruleSet : rules.get().getRuleSetNames()) {
      words.add(spelled(number, ruleSet));
    }
    words.removeIf(word -> word.isEmpty() || word.chars().anyMatch(Character::isDigit));
    return words;
  }

  private synchronized String spelled(long number, @Nullable String ruleSet) {
    String word =
        ruleSet == null ? rules.get().format(number) : rules.get().format(number, ruleSet);
    return folded(word.replace("\u00AD", "").replace("\u200B", ""));
  }

  /** In small letters, with spaces for hyphens, and of the same length. */
  private String folded(String text) {
    String lower = text.toLowerCase(language);
    return (lower.length() == text.length() ? lower : text).replace('-', ' ');
  }
}
