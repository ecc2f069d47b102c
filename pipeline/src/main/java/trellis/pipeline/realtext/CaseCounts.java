package trellis.pipeline.realtext;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** How a text spells each word inside a sentence, alone and before each other word. */
final class CaseCounts {
  private static final int SHORTEST_HEAD = 4;
  private static final int LONGEST_HEAD = 30;

  private final Locale language;

  /** By a word in capitals, or by that and the next. */
  private final Map<String, Map<String, Integer>> spellings = new HashMap<>();

  CaseCounts(Stream<String> lines, Locale language) {
    this.language = language;
    List<String[]> pairs = new ArrayList<>();
    lines
        .filter(line -> !Capitals.fill(line))
        .forEach(
            line -> {
              List<String> words = Capitals.words(line);
              for (int i = 1; i < words.size(); i++) {
                count(key(words.get(i)), words.get(i));
                pairs.add(
                    new String[] {words.get(i), i + 1 < words.size() ? words.get(i + 1) : ""});
              }
            });
    for (String[] pair : pairs) {
      String key = key(pair[0]);
      if (spellings.getOrDefault(key, Map.of()).size() > 1) {
        count(key + " " + key(pair[1]), pair[0]);
      }
    }
  }

  private String key(String word) {
    return word.toUpperCase(language);
  }

  private void count(String key, String spelling) {
    spellings.computeIfAbsent(key, _ -> new HashMap<>(2)).merge(spelling, 1, Integer::sum);
  }

  /** The commonest spelling of a word, before the next if the text has that pair; or null. */
  @Nullable String spelling(String word, String next) {
    Map<String, Integer> counts =
        spellings.getOrDefault(key(word) + " " + key(next), spellings.get(key(word)));
    return counts == null
        ? null
        : counts.entrySet().stream()
            .max(
                Map.Entry.<String, Integer>comparingByValue()
                    .thenComparing(Map.Entry.comparingByKey()))
            .orElseThrow()
            .getKey();
  }

  /** The spelling of the longest known word that ends a compound, or null. */
  @Nullable String head(String word) {
    for (int at = Math.max(2, word.length() - LONGEST_HEAD);
        at <= word.length() - SHORTEST_HEAD;
        at++) {
      String head = spelling(word.substring(at), " ");
      if (head != null) {
        return head;
      }
    }
    return null;
  }
}
