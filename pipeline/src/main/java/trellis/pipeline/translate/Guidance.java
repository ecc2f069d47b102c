package trellis.pipeline.translate;

import java.util.List;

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
 */
public record Guidance(
    List<String> inOrder,
    List<String> anywhere,
    List<String> phrases,
    boolean spares,
    boolean isRetry,
    boolean keepsWhole) {
  public static final Guidance NONE =
      new Guidance(List.of(), List.of(), List.of(), false, false, false);
}
