package trellis.server;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.ibm.icu.lang.UScript;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import trellis.text.Lines;
import trellis.text.Scripts;

/**
 * Tells a few known languages apart, by naive Bayes on runs of up to three letters. The counts are
 * Nakatani Shuyo's, of about 70 languages. Any other is known by its script alone.
 */
final class LanguageGuesser {
  private static final int LONGEST_RUN = 3;
  private static final int CHARACTERS_READ = 2000;

  /** The probability of a run that a language's counts lack. */
  private static final double UNSEEN = 1e-5;

  /** What a letter of another script costs, in nats. */
  private static final double FOREIGN_LETTER = 10;

  /** Each letter is in six runs, so their evidence is far from independent. */
  private static final double OVERLAP = 6;

  private static final Pattern NO_WORD =
      Pattern.compile("<[^<>]*+>|\\w++://\\S++|[^\\p{L}\\p{M}<]|<");

  /**
   * A language that a text may have.
   *
   * @param confidence from 0 to 100
   */
  record Guess(String language, double confidence) {}

  private record Profile(Map<String, Double> probabilities, BitSet scripts) {}

  private final Map<String, Profile> profiles = new HashMap<>();

  LanguageGuesser(List<String> languages) {
    languages.forEach(language -> profiles.put(language, read(Locale.forLanguageTag(language))));
  }

  private static Profile read(Locale locale) {
    String name =
        switch (locale.getLanguage()) {
          case "zh" -> "zh-CN";
          case "nb", "nn" -> "no";
          default -> locale.getLanguage();
        };
    Map<String, Double> probabilities = new HashMap<>();
    try (InputStream in =
        name.isEmpty() ? null : LanguageGuesser.class.getResourceAsStream("/languages/" + name)) {
      JsonNode counts =
          in == null ? new ObjectMapper().createObjectNode() : new ObjectMapper().readTree(in);
      for (var run : counts.path("freq").properties()) {
        double all = counts.path("n_words").path(run.getKey().length() - 1).asDouble();
        probabilities.merge(
            run.getKey().toLowerCase(Locale.ROOT), run.getValue().asDouble() / all, Double::sum);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return new Profile(probabilities, Scripts.of(locale));
  }

  /** Each of the languages, the likeliest first. */
  List<Guess> guess(String text, List<String> languages) {
    String start = Lines.normalize(text.substring(0, Math.min(text.length(), CHARACTERS_READ)));
    List<String> words =
        Lines.split(NO_WORD.matcher(start).replaceAll(" ").toLowerCase(Locale.ROOT));
    double[] scores =
        languages.stream().map(profiles::get).mapToDouble(p -> score(words, p) / OVERLAP).toArray();
    double best = IntStream.range(0, scores.length).mapToDouble(i -> scores[i]).max().orElse(0);
    double sum =
        IntStream.range(0, scores.length).mapToDouble(i -> Math.exp(scores[i] - best)).sum();
    List<Guess> guesses = new ArrayList<>();
    for (int i = 0; i < scores.length; i++) {
      guesses.add(new Guess(languages.get(i), Math.rint(100 * Math.exp(scores[i] - best) / sum)));
    }
    guesses.sort(Comparator.comparingDouble(guess -> -scores[languages.indexOf(guess.language())]));
    return guesses;
  }

  private static double score(List<String> words, Profile profile) {
    double score = 0;
    for (String word : words) {
      String padded = " " + word + " ";
      for (int from = 0; from < padded.length(); from++) {
        for (int to = from + 1; to <= Math.min(from + LONGEST_RUN, padded.length()); to++) {
          score +=
              Math.log(
                  UNSEEN + profile.probabilities.getOrDefault(padded.substring(from, to), 0.0));
        }
      }
      score -=
          OVERLAP
              * FOREIGN_LETTER
              * word.codePoints().filter(c -> isForeign(c, profile.scripts)).count();
    }
    return score;
  }

  /** Latin letters stand in text of any language. */
  private static boolean isForeign(int letter, BitSet scripts) {
    int script = UScript.getScript(letter);
    return script != UScript.LATIN && script > UScript.INHERITED && !scripts.get(script);
  }
}
