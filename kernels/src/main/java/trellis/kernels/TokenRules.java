package trellis.kernels;

import java.util.List;
import java.util.stream.Stream;

/**
 * What each output of one search must and must not hold. A phrase is one or more tokens.
 *
 * @param prefix the output's first tokens, which no other rule can bar
 * @param chains each chain's phrases appear in its order, without overlapping. Chains are matched
 *     independently, so two may share tokens
 * @param barred phrases that do not appear, except where a chain needs their last token
 * @param mostRepeats how many times in a row a unit of up to {@link #LONGEST_UNIT} tokens may
 *     stand, except where a chain needs more; 0 for any number
 */
@SuppressWarnings("ArrayRecordComponent")
public record TokenRules(
    int[] prefix, List<List<int[]>> chains, List<int[]> barred, int mostRepeats) {
  public static final TokenRules NONE = new TokenRules(new int[0], List.of(), List.of(), 0);

  /** The most chains of one search. */
  public static final int MAX_CHAINS = 32;

  /** The longest unit whose repeats are counted. */
  public static final int LONGEST_UNIT = 32;

  /** A unit made only of repeatable tokens, such as digits, may always stand so many times. */
  public static final int REPEATABLE_TIMES = 16;

  public TokenRules {
    chains = chains.stream().filter(chain -> !chain.isEmpty()).map(List::copyOf).toList();
    barred = List.copyOf(barred);
    if (Stream.concat(chains.stream().flatMap(List::stream), barred.stream())
        .anyMatch(phrase -> phrase.length == 0)) {
      throw new IllegalArgumentException("a required or barred phrase cannot be empty");
    }
    if (chains.size() > MAX_CHAINS || mostRepeats < 0 || mostRepeats == 1) {
      throw new IllegalArgumentException(
          "a search takes up to " + MAX_CHAINS + " chains, and must allow a unit to stand twice");
    }
  }

  /** The length that is sure to hold the prefix, every required phrase and the end token. */
  public int room() {
    return prefix.length
        + chains.stream().flatMap(List::stream).mapToInt(phrase -> phrase.length).sum()
        + 1;
  }
}
