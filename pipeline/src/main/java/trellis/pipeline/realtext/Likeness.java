package trellis.pipeline.realtext;

import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.stream.IntStream;
import trellis.pipeline.stretches.Stretch;
import trellis.text.Scripts;

/** Tells which words of a sentence's translation come from one phrase of it. */
final class Likeness {
  /** A word that has less than this share of its letter triples in the phrase counts against it. */
  private static final double NEUTRAL = 0.3;

  private final List<Stretch> stretches;
  private final Set<String> triples = new HashSet<>();
  private final int length;

  /** For a phrase and its translation alone. Names and cognates resemble the phrase itself. */
  Likeness(Marked phrase, String translation) {
    stretches = phrase.stretches();
    length = Math.max(phrase.length(), translation.length());
    for (Matcher word = Capitals.WORD.matcher(phrase.text() + " " + translation); word.find(); ) {
      triples.addAll(triples(word.group()));
    }
  }

  /** Above 0 if a word, or one stretch, seems to come from the phrase; about 1 for all of it. */
  double worth(Marked word) {
    Stretch stretch = word.stretchAt(0);
    if (stretch != null) {
      return stretches.stream().anyMatch(stretch::isSame) ? 2 : -1;
    }
    List<String> own = triples(word.text());
    double share = (double) own.stream().filter(triples::contains).count() / own.size();
    return (share - NEUTRAL) * Math.min(1, (word.length() + 1.0) / length);
  }

  /** In a script without spaces, single characters. */
  private static List<String> triples(String word) {
    if (Scripts.isUnspaced(word.charAt(0))) {
      return word.chars().mapToObj(Character::toString).toList();
    }
    String padded = " " + word.toLowerCase(Locale.ROOT) + " ";
    return IntStream.range(2, padded.length())
        .mapToObj(at -> padded.substring(at - 2, at + 1))
        .toList();
  }
}
