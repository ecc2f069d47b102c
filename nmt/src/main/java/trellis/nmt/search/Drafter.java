package trellis.nmt.search;

import java.util.Arrays;
import java.util.List;
import java.util.Objects;

/**
 * Guesses how one output goes on, from the text that it resembles: its template, its prompt and its
 * own past. A memory's match is often most of the answer, and the source holds its names and
 * fields.
 *
 * <p>The output is aligned with that text as it grows, as in the Smith-Waterman algorithm, so a
 * guess resumes after a word that was changed, added or left out.
 */
final class Drafter {
  /** What an equal token adds to an alignment's score. Any edit costs 1. */
  private static final int MATCH = 2;

  /** A cap, so that an alignment that has gone wrong soon yields to another. */
  private static final int MOST_SCORE = 10;

  /** So many of a prompt's last tokens count as the output's context. */
  private static final int CONTEXT = 8;

  /** Parts the template from the prompt. */
  private static final int BORDER = -1;

  /** How often a guess is right, in percent, by its score: after an edit, and after a match. */
  private static final int[][] USUAL_HITS = {
    {0, 5, 5, 10, 10, 15, 20, 25, 30, 35, 35}, {0, 0, 15, 25, 35, 40, 50, 55, 60, 70, 80}
  };

  /** The usual rates weigh as much as this many of an output's own guesses. */
  private static final int USUAL_GUESSES = 6;

  /** Some guessed tokens, and how many of them are likely to be right. */
  @SuppressWarnings("ArrayRecordComponent")
  record Draft(int[] tokens, double expected) {}

  private final List<Integer> ends;
  private final int[] text;

  /** Of the best alignment of the output's end with the text up to each place. */
  private final int[] scores;

  private final int[][] guesses = new int[2][MOST_SCORE + 1];
  private final int[][] hits = new int[2][MOST_SCORE + 1];
  private final int start;
  private final int maxSteps;
  private int length;

  /** The place whose successor is the next guess, or -1. */
  private int best = -1;

  Drafter(Request request, List<Integer> ends) {
    this.ends = ends;
    int[] prompt = request.source();
    int[] template = Objects.requireNonNullElse(request.template(), new int[0]);
    maxSteps = request.maxLength();
    start = template.length + 2 + prompt.length;
    text = new int[start + maxSteps];
    scores = new int[text.length];
    text[0] = prompt[prompt.length - 1];
    System.arraycopy(template, 0, text, 1, template.length);
    text[template.length + 1] = BORDER;
    System.arraycopy(prompt, 0, text, template.length + 2, prompt.length);
    for (length = start - Math.min(CONTEXT, prompt.length); length < start; ) {
      align(text[length]);
    }
    if (template.length > 0) {
      best = 0;
      scores[0] = MOST_SCORE;
    }
  }

  /** How many tokens the output has. */
  int steps() {
    return length - start;
  }

  /** The token that the next step reads. */
  int newest() {
    return text[length - 1];
  }

  /** Takes the output's next token. Guesses are judged whether or not they were tried. */
  void add(int token) {
    if (best >= 0) {
      guesses[matched()][scores[best]]++;
      hits[matched()][scores[best]] += text[best + 1] == token ? 1 : 0;
    }
    align(token);
  }

  private int matched() {
    return text[best] == newest() ? 1 : 0;
  }

  /** Of equal alignments the earliest counts, but one that ends in a match goes first. */
  private void align(int token) {
    best = -1;
    int bestRank = 1;
    int diagonal = 0;
    int left = 0;
    for (int at = 0; at < length; at++) {
      boolean equal = text[at] == token;
      int edited = Math.max(diagonal, Math.max(left, scores[at])) - 1;
      left = Math.clamp(equal ? Math.max(edited, diagonal + MATCH) : edited, 0, MOST_SCORE);
      int rank = 4 * left + (equal ? 2 : left == diagonal - 1 ? 1 : 0);
      diagonal = scores[at];
      scores[at] = left;
      if (rank > bestRank && left > 0) {
        best = at;
        bestRank = rank;
      }
    }
    text[length++] = token;
  }

  /**
   * Up to so many next tokens, as far as the chance that all are right is at least {@code least}.
   */
  Draft draft(int most, double least) {
    int[] tokens = new int[best < 0 ? 0 : Math.min(most, maxSteps - 1 - steps())];
    int count = 0;
    double chance = 1;
    double expected = 0;
    for (int at = best + 1; count < tokens.length; at++) {
      // A repeat that reaches the output's end goes on with what it has drafted.
      int token = at < length ? text[at] : tokens[at - length];
      chance *=
          hitRate(count == 0 ? matched() : 1, Math.min(MOST_SCORE, scores[best] + MATCH * count));
      if (chance < least || token == BORDER || ends.contains(token)) {
        break;
      }
      tokens[count++] = token;
      expected += chance;
    }
    return new Draft(Arrays.copyOf(tokens, count), expected);
  }

  private double hitRate(int matched, int score) {
    return (hits[matched][score] + USUAL_GUESSES * USUAL_HITS[matched][score] / 100.0)
        / (guesses[matched][score] + USUAL_GUESSES);
  }
}
