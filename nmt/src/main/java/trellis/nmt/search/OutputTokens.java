package trellis.nmt.search;

import java.util.List;
import java.util.function.IntPredicate;
import java.util.stream.Stream;
import trellis.text.subword.SpecialIds;
import trellis.text.subword.Vocabulary;

/**
 * What a model's ids mean to a search.
 *
 * @param classes the softmax runs over the ids below this one
 * @param choiceLimit outputs are made of the ids below this one
 * @param ends each ends an output; the first is forced at the limit
 * @param excluded left out of the softmax where a token is chosen, as Marian's {@code <pad>} is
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

  /** With a model's own ends. Its padding and its decoder's start are barred, unless they end. */
  public static OutputTokens of(int classes, SpecialIds ids) {
    // A run that starts from its end token, as BART does, still has Trellis's begin token.
    boolean own = ids.pad() == Vocabulary.PAD && ids.ends().equals(SpecialIds.OWN.ends());
    return endingWith(classes, ids.ends())
        .barring(
            Stream.of(ids.pad(), ids.start(), own ? Vocabulary.BOS : SpecialIds.NONE)
                .filter(id -> id >= 0 && id < classes && !ids.ends().contains(id))
                .distinct()
                .toList());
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
