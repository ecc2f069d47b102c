package trellis.nmt.search;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import trellis.kernels.TokenRules;

/**
 * A sentence to translate, as ids with no end token, or a prompt to go on from. Start from {@link
 * #of} or {@link #ofPrompt}, and give each other part by name. Its rules hold in every hypothesis
 * and every sample.
 *
 * @param template null to translate from the source alone
 * @param minLength the fewest tokens of the output, counting its end token
 * @param maxLength the most. A search takes memory for this many, and not for the model's context
 * @param seed tells the samples of equal requests apart
 * @param begin the decoder's first token, or -1 for the model's own
 * @param search null for the settings that the search was opened with
 */
@SuppressWarnings("ArrayRecordComponent")
public record Request(
    int[] source,
    int @Nullable [] template,
    TokenRules rules,
    int minLength,
    int maxLength,
    Room room,
    long seed,
    int begin,
    @Nullable SearchSettings search) {
  /** Further chains of required phrases are joined to the last, and so keep their order. */
  public static final int MAX_CHAINS = TokenRules.MAX_CHAINS;

  /** The positions of a model that names none. */
  private static final int USUAL_POSITIONS = 1024;

  /** The most ids of a source or a template, and the highest limit, that a model has room for. */
  public record Room(int source, int output) {}

  public Request {
    if (Math.max(source.length, template == null ? 0 : template.length) > room.source()
        || maxLength > room.output()
        || Math.max(minLength, rules.room()) > maxLength) {
      throw new IllegalArgumentException(
          "a source must have at most %d ids, and a limit of at most %d must leave room for the"
                  .formatted(room.source(), room.output())
              + " minimum, the prefix and what is required");
    }
  }

  /**
   * A request whose output is not empty, and at most {@code 2 * ratio} times the source, plus 10.
   */
  public static Request of(int[] source, double ratio) {
    return of(source, ratio, USUAL_POSITIONS);
  }

  /** The same, for an encoder and a decoder that each have so many positions. */
  public static Request of(int[] source, double ratio, int positions) {
    long limit = Math.round(2 * Math.max(1, ratio) * source.length) + 10;
    return new Request(
        source,
        null,
        TokenRules.NONE,
        2,
        (int) Math.min(positions, limit),
        new Room(positions - 1, positions),
        0,
        -1,
        null);
  }

  /**
   * A request for up to so many tokens after a prompt, or as many as fit the model's context. The
   * output may be empty.
   */
  public static Request ofPrompt(int[] prompt, int newTokens, int context) {
    // The prompt's last token is the first step's, and one more step scores the end.
    var room = new Room(context, context - prompt.length + 1);
    int limit = (int) Math.min(room.output(), newTokens + 1L);
    return new Request(prompt, null, TokenRules.NONE, 1, limit, room, 0, -1, null);
  }

  public Request withTemplate(int @Nullable [] ids) {
    return new Request(source, ids, rules, minLength, maxLength, room, seed, begin, search);
  }

  public Request withSeed(long value) {
    return new Request(source, template, rules, minLength, maxLength, room, value, begin, search);
  }

  /** Lengths count the end token. */
  public Request withLengths(int min, int max) {
    return new Request(source, template, rules, min, max, room, seed, begin, search);
  }

  public Request withBegin(int token) {
    return new Request(source, template, rules, minLength, maxLength, room, seed, token, search);
  }

  public Request withSearch(SearchSettings settings) {
    return new Request(source, template, rules, minLength, maxLength, room, seed, begin, settings);
  }

  /** The decoder's first token, given the model's own. */
  public int beginOr(int usual) {
    return begin >= 0 ? begin : usual;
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
    int limit = Math.min(room.output(), maxLength + Math.max(0, changed.room() - rules.room()));
    return new Request(source, template, changed, minLength, limit, room, seed, begin, search);
  }
}
