package trellis.kernels;

import java.util.List;
import java.util.stream.Stream;

/**
 * What each output of one search must and must not hold. A phrase is one or more tokens.
 *
 * @param prefix the output's first tokens, which no other rule can bar
 * @param unscored so many of those first tokens, such as a language tag, add nothing to the score
 * @param chains each chain's phrases appear in its order, without overlapping. Chains are matched
 *     independently, so two may share tokens
 * @param barred phrases that do not appear, except where a chain needs their last token
 * @param mostRepeats how many times in a row a unit of up to {@link #LONGEST_UNIT} tokens may
 *     stand, except where a chain needs more; 0 for any number
 * @param uniqueLength no run of so many tokens appears twice, with the same exception; 0 for no
 *     rule
 * @param margin without chains, a hypothesis whose log-probability lags the best by more may be
 *     dropped; 0 for no margin. The CPU does so, but a GPU would save nothing
 */
@SuppressWarnings("ArrayRecordComponent")
public record TokenRules(
    int[] prefix,
    int unscored,
    List<List<int[]>> chains,
    List<int[]> barred,
    int mostRepeats,
    int uniqueLength,
    int margin) {
  public static final TokenRules NONE =
      new TokenRules(new int[0], 0, List.of(), List.of(), 0, 0, 0);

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
    if (unscored < 0 || unscored > prefix.length || uniqueLength < 0 || margin < 0) {
      throw new IllegalArgumentException(
          "only tokens of the prefix can be unscored, and no length or margin can be negative");
    }
  }

  public TokenRules withPrefix(int[] tokens, int unscoredTokens) {
    return new TokenRules(
        tokens, unscoredTokens, chains, barred, mostRepeats, uniqueLength, margin);
  }

  public TokenRules withChains(List<List<int[]>> required) {
    return new TokenRules(prefix, unscored, required, barred, mostRepeats, uniqueLength, margin);
  }

  public TokenRules withBarred(List<int[]> phrases) {
    return new TokenRules(prefix, unscored, chains, phrases, mostRepeats, uniqueLength, margin);
  }

  public TokenRules withMostRepeats(int times) {
    return new TokenRules(prefix, unscored, chains, barred, times, uniqueLength, margin);
  }

  public TokenRules withUniqueLength(int tokens) {
    return new TokenRules(prefix, unscored, chains, barred, mostRepeats, tokens, margin);
  }

  public TokenRules withMargin(int nats) {
    return new TokenRules(prefix, unscored, chains, barred, mostRepeats, uniqueLength, nats);
  }

  /** The length that is sure to hold the prefix, every required phrase and the end token. */
  public int room() {
    return prefix.length
        + chains.stream().flatMap(List::stream).mapToInt(phrase -> phrase.length).sum()
        + 1;
  }
}
