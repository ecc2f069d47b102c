package trellis.nmt.checkpoint;

import java.util.List;
import trellis.nmt.search.Request;

/**
 * What a published model's own settings ask of its outputs. Lengths count the end token.
 *
 * @param minLength 0 for Trellis's own rule, under which no output is empty
 * @param maxLength 0 for no limit but Trellis's own, which follows the source's length. A search
 *     takes memory for its limit, so a higher one is tried only for outputs that were cut
 * @param excluded ids that a search leaves out of the softmax
 * @param unrepeatedNgram no n-gram of this length stands twice; 0 for no such rule
 * @param forcesLead whether an output is made to start as the codec's targets do
 */
public record OutputRules(
    int minLength,
    int maxLength,
    List<int[]> barred,
    List<Integer> excluded,
    int unrepeatedNgram,
    boolean forcesLead) {
  /** Those of a run. */
  public static final OutputRules OWN = new OutputRules(0, 0, List.of(), List.of(), 0, true);

  /**
   * A request under these rules.
   *
   * @param lead how many ids the output starts with that stand for no text
   * @param plain whether to search just as Transformers does, which may cut an output or leave it
   *     empty
   */
  public Request applyTo(Request free, int lead, boolean plain) {
    Request request = unrepeatedNgram > 0 ? free.withoutRepeatedNgrams(unrepeatedNgram) : free;
    for (int[] phrase : barred) {
      request = request.barring(phrase);
    }
    int least = plain && minLength > 0 ? minLength : Math.max(minLength, free.minLength() + lead);
    int most = Math.min(request.room().output(), request.maxLength() + minLength);
    if (plain && maxLength > 0) {
      most = Math.max(request.rules().room(), Math.min(most, maxLength));
    }
    return request.withLengths(Math.min(least, most), most);
  }
}
