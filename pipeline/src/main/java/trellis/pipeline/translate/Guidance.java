package trellis.pipeline.translate;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What a search is asked to see to. A system does what it can, since the caller checks.
 *
 * @param inOrder words of the source, each to be copied once, in this order
 * @param anywhere more such words, in any order
 * @param phrases what the output should hold somewhere
 * @param spares whether to give the outputs beyond the n best that cost nothing
 * @param isRetry whether a free search failed, so that loops must be barred and spares are worth
 *     time
 * @param keepsWhole whether no output may be cut short or left empty, whatever a model's own
 *     settings allow
 * @param match the stored pair whose source is most like this one, if a memory has one
 * @param terms the terms that the source holds, in its order, each with the translation it must get
 */
public record Guidance(
    List<String> inOrder,
    List<String> anywhere,
    List<String> phrases,
    boolean spares,
    boolean isRetry,
    boolean keepsWhole,
    @Nullable Match match,
    Map<String, String> terms) {
  public static final Guidance NONE =
      new Guidance(List.of(), List.of(), List.of(), false, false, false);

  public Guidance(
      List<String> inOrder,
      List<String> anywhere,
      List<String> phrases,
      boolean spares,
      boolean isRetry,
      boolean keepsWhole) {
    this(inOrder, anywhere, phrases, spares, isRetry, keepsWhole, null, Map.of());
  }

  public Guidance withMatch(@Nullable Match other) {
    return new Guidance(inOrder, anywhere, phrases, spares, isRetry, keepsWhole, other, terms);
  }

  public Guidance withTerms(Map<String, String> others) {
    return new Guidance(inOrder, anywhere, phrases, spares, isRetry, keepsWhole, match, others);
  }
}
