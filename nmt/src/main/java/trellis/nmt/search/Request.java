package trellis.nmt.search;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import trellis.kernels.TokenRules;
import trellis.nmt.shape.ModelShape;

/**
 * A sentence to translate, as ids with no end token. Start from {@link #of}, and give each other
 * part by name. Its rules hold in every hypothesis and every sample.
 *
 * @param template null to translate from the source alone
 * @param minLength the fewest tokens of the output, counting its end token
 * @param maxLength the most
 * @param seed tells the samples of equal requests apart
 */
@SuppressWarnings("ArrayRecordComponent")
public record Request(
    int[] source,
    int @Nullable [] template,
    TokenRules rules,
    int minLength,
    int maxLength,
    long seed) {
  /** Further chains of required phrases are joined to the last, and so keep their order. */
  public static final int MAX_CHAINS = TokenRules.MAX_CHAINS;

  public Request {
    int longest =
        Math.max(Math.max(source.length, template == null ? 0 : template.length) + 1, maxLength);
    if (longest > ModelShape.OWN_POSITIONS || Math.max(minLength, rules.room()) > maxLength) {
      throw new IllegalArgumentException(
          "lengths must be at most "
              + ModelShape.OWN_POSITIONS
              + ", and the limit must leave room for the minimum, the prefix and what is required");
    }
  }

  /**
   * A request whose output is not empty, and at most {@code 2 * ratio} times the source, plus 10.
   */
  public static Request of(int[] source, double ratio) {
    int limit = capped(Math.round(2 * Math.max(1, ratio) * source.length) + 10);
    return new Request(source, null, TokenRules.NONE, 2, limit, 0);
  }

  private static int capped(long length) {
    return (int) Math.min(ModelShape.OWN_POSITIONS, length);
  }

  public Request withTemplate(int @Nullable [] ids) {
    return new Request(source, ids, rules, minLength, maxLength, seed);
  }

  public Request withSeed(long value) {
    return new Request(source, template, rules, minLength, maxLength, value);
  }

  /** Lengths count the end token. */
  public Request withLengths(int min, int max) {
    return new Request(source, template, rules, min, max, seed);
  }

  /** This request, for outputs of one length. */
  public Request exactly(int tokens) {
    return withLengths(tokens, tokens);
  }

  /** This request, with a limit that is no higher than {@code tokens}. */
  public Request atMost(int tokens) {
    return withLengths(minLength, Math.min(maxLength, tokens));
  }

  /** The output starts with these ids. The limit grows by as many. */
  public Request withPrefix(int[] ids) {
    return withPrefix(ids, 0);
  }

  /** The same, where the first few ids, such as a language tag, add nothing to the score. */
  public Request withPrefix(int[] ids, int unscored) {
    return with(rules.withPrefix(ids, unscored));
  }

  /** The output holds a phrase at least so many more times. The limit grows to match. */
  public Request requiring(int[] phrase, int times) {
    int chain = 0;
    while (chain < rules.chains().size()
        && !rules.chains().get(chain).stream().allMatch(other -> Arrays.equals(other, phrase))) {
      chain++;
    }
    return extending(chain, Collections.nCopies(times, phrase));
  }

  /**
   * The output holds these phrases in this order. The limit grows to match. What separate calls
   * require is matched separately, and so may overlap.
   */
  public Request requiringInOrder(List<int[]> phrases) {
    return extending(rules.chains().size(), phrases);
  }

  private Request extending(int chain, List<int[]> phrases) {
    List<List<int[]>> chains = new ArrayList<>(rules.chains());
    int index = Math.min(chain, MAX_CHAINS - 1);
    if (index == chains.size()) {
      chains.add(phrases);
    } else {
      chains.set(index, Stream.concat(chains.get(index).stream(), phrases.stream()).toList());
    }
    return with(rules.withChains(chains));
  }

  /**
   * The output holds a phrase only where it is required, or in the prefix. So to require it twice,
   * and bar it, is to have it exactly twice.
   */
  public Request barring(int[] phrase) {
    List<int[]> barred = Stream.concat(rules.barred().stream(), Stream.of(phrase)).toList();
    return with(rules.withBarred(barred));
  }

  /**
   * No run of tokens stands more than twice in a row, or more often than one of the source does.
   */
  public Request withoutLoops() {
    int most = 2;
    for (int unit = 1; unit <= TokenRules.LONGEST_UNIT; unit++) {
      for (int i = unit, run = 0; i < source.length; i++) {
        run = source[i] == source[i - unit] ? run + 1 : 0;
        most = Math.max(most, 1 + run / unit);
      }
    }
    return with(rules.withMostRepeats(most));
  }

  /** No run of {@code n} tokens appears twice anywhere, unless it is required. 0 lifts the rule. */
  public Request withoutRepeatedNgrams(int n) {
    return with(rules.withUniqueLength(n));
  }

  /** The search may drop a hypothesis whose log-probability lags the best by more. 0 keeps all. */
  public Request withMargin(int nats) {
    return with(rules.withMargin(nats));
  }

  private Request with(TokenRules changed) {
    int limit = capped(maxLength + Math.max(0, changed.room() - rules.room()));
    return new Request(source, template, changed, minLength, limit, seed);
  }
}
