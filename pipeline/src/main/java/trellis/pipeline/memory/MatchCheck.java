package trellis.pipeline.memory;

import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.Set;
import trellis.pipeline.translate.Match;
import trellis.pipeline.translate.Review;
import trellis.pipeline.translate.Translation;
import trellis.text.Tokenizer;

/**
 * Checks that an output differs from a near match's translation, as its source differs from the
 * match's. A model that leans on a match can miss one small word, and so say the opposite.
 */
public final class MatchCheck {
  private static final Words WORDS = new Words(Tokenizer.of(/* tokenized= */ false));
  private static final int EDITS_SHOWN = 3;

  private final String sentence;
  private final Match match;
  private final List<String> before;
  private final List<String> now;

  public MatchCheck(String sentence, Match match) {
    this.sentence = sentence;
    this.match = match;
    before = words(match.source());
    now = words(sentence);
  }

  /** Without case and punctuation. */
  private static List<String> words(String text) {
    return WORDS.of(text).stream()
        .filter(word -> word.codePoints().anyMatch(Character::isLetterOrDigit))
        .toList();
  }

  /** Whether the sources differ in a word, and the output has just the stored translation's. */
  public boolean repeatsTheMatch(String output) {
    return !before.equals(now) && words(output).equals(words(match.target()));
  }

  /** Whether the source has a new word and the output has none, as when it only drops a name. */
  private boolean addsNothing(String output) {
    return !Set.copyOf(before).containsAll(now)
        && Set.copyOf(words(match.target())).containsAll(words(output));
  }

  /** An output, marked for review if its source differs from the match's and it does not. */
  public Translation flag(Translation output) {
    if (repeatsTheMatch(output.text()) || addsNothing(output.text())) {
      return output.flagged(
          Review.Kind.MATCH_DIFFERENCE,
          Edit.between(before, now).stream()
              .limit(EDITS_SHOWN)
              .map(this::shown)
              .collect(joining(", ")));
    }
    return isSame(output.text(), match.target()) && !isSame(sentence, match.source())
        ? output.flagged(Review.Kind.MATCH_DIFFERENCE, "case or punctuation")
        : output;
  }

  private static boolean isSame(String one, String other) {
    return TranslationMemory.key(one).equals(TranslationMemory.key(other));
  }

  private String shown(Edit edit) {
    String removed = '"' + String.join(" ", before.subList(edit.from(), edit.end())) + '"';
    String added = '"' + String.join(" ", now.subList(edit.newFrom(), edit.newEnd())) + '"';
    if (edit.from() == edit.end()) {
      return added + " is new";
    }
    return edit.newFrom() == edit.newEnd() ? removed + " is gone" : removed + " became " + added;
  }
}
