package trellis.pipeline.realtext;

import static java.util.stream.Collectors.joining;

import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import trellis.pipeline.stretches.Stretch;
import trellis.pipeline.translate.Review;
import trellis.pipeline.translate.Translation;
import trellis.text.Scripts;

/**
 * Finds the words that an output leaves out. If it is much shorter than its source, the source's
 * rarest words are translated alone, and each is missing if nothing in the output resembles its
 * translation.
 */
final class Omissions {
  /** An output is suspect below this share of its source's letters. Each suspect costs searches. */
  private static final double SHORT = 0.6;

  /** Shorter words are mostly grammar, which has no counterpart of its own. */
  private static final int SHORTEST_WORD = 5;

  private static final int MOST_SUSPECTS = 4;
  private static final int LONGEST_SUSPECT = 40;

  /** About how many letters one Chinese character, or one syllable of Korean, is worth. */
  private static final int WIDE = 3;

  private final List<String> suspects;

  Omissions(SourceSentence sentence, Translation best) {
    ModelText model = sentence.treatment().model;
    String source = sentence.text().render(Stretch::text);
    boolean isShort =
        !sentence.treatment().plain
            && !best.isStored()
            && letters(best.text()) < SHORT * letters(source);
    if (!isShort) {
      suspects = List.of();
      return;
    }
    List<String> words =
        Capitals.words(sentence.text().text()).stream()
            .distinct()
            .filter(
                word ->
                    letters(word) >= SHORTEST_WORD
                        && word.length() <= LONGEST_SUSPECT
                        && model.fits(word))
            .filter(word -> !hasTrace(best, word, ""))
            .toList();
    List<String> rarest =
        words.stream()
            .sorted(Comparator.comparingDouble(word -> -model.rarity(word)))
            .limit(MOST_SUSPECTS)
            .toList();
    suspects = words.stream().filter(rarest::contains).toList();
  }

  /** The words to translate alone; for most sentences, none. */
  List<String> suspects() {
    return suspects;
  }

  /** An output, marked for review if it lacks a suspect. {@code alone} translates each of those. */
  Translation flag(Translation output, List<String> alone) {
    String missing =
        IntStream.range(0, suspects.size())
            .filter(i -> !hasTrace(output, suspects.get(i), alone.get(i)))
            .mapToObj(suspects::get)
            .collect(joining(", "));
    return missing.isEmpty() ? output : output.flagged(Review.Kind.WORD_UNTRANSLATED, missing);
  }

  private static boolean hasTrace(Translation output, String word, String translation) {
    var likeness = new Likeness(Marked.plain(word), translation);
    return Capitals.words(output.text()).stream()
        .anyMatch(other -> letters(other) >= WIDE && likeness.worth(Marked.plain(other)) > 0);
  }

  /** The amount of text, in a measure that is about the same for all scripts. */
  static int letters(String text) {
    return text.codePoints()
        .filter(Scripts::isWordPart)
        .map(
            c ->
                Scripts.isWide(c) || Character.UnicodeScript.of(c) == Character.UnicodeScript.HANGUL
                    ? WIDE
                    : 1)
        .sum();
  }
}
