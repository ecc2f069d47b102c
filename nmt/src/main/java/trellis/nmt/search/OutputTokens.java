package trellis.nmt.search;

import java.util.List;
import java.util.function.IntPredicate;
import trellis.text.subword.Vocabulary;

/**
 * What a model's ids mean to a search.
 *
 * @param classes the softmax runs over the ids below this one
 * @param choiceLimit outputs are made of the ids below this one
 * @param ends each ends an output; the first is forced at the limit
 * @param excluded left out of the softmax, as Marian's {@code <pad>} is
 * @param barred keep their share of the softmax, but are never chosen. A prefix may hold them
 * @param repeatable the ids, such as digits, whose runs {@link Request#withoutLoops} lets be long
 */
public record OutputTokens(
    int classes,
    int choiceLimit,
    List<Integer> ends,
    List<Integer> excluded,
    List<Integer> barred,
    IntPredicate repeatable) {
  /** All ids may be chosen, and none may repeat at length. */
  public static OutputTokens endingWith(int classes, List<Integer> ends) {
    return new OutputTokens(classes, classes, ends, List.of(), List.of(), _ -> false);
  }

  /** Of a vocabulary with Trellis's own control ids. */
  public static OutputTokens own(int classes) {
    return endingWith(classes, List.of(Vocabulary.EOS)).barring(List.of(0, 1));
  }

  public OutputTokens below(int limit) {
    return new OutputTokens(classes, limit, ends, excluded, barred, repeatable);
  }

  public OutputTokens excluding(List<Integer> ids) {
    return new OutputTokens(classes, choiceLimit, ends, ids, barred, repeatable);
  }

  public OutputTokens barring(List<Integer> ids) {
    return new OutputTokens(classes, choiceLimit, ends, excluded, ids, repeatable);
  }

  public OutputTokens repeating(IntPredicate ids) {
    return new OutputTokens(classes, choiceLimit, ends, excluded, barred, ids);
  }
}
