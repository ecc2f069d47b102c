package trellis.engine.layers;

import org.jspecify.annotations.Nullable;
import trellis.engine.Attender;
import trellis.engine.Initializer;
import trellis.engine.Operations;
import trellis.engine.PagedCache;
import trellis.engine.Parameter;
import trellis.engine.ParameterScope;
import trellis.engine.Tensor;
import trellis.kernels.Attention;
import trellis.kernels.Scoring;

/** Attention between its projections, with whatever parameters its variant learns, from zeros. */
public final class AttentionHeads {
  /** The last part of the name of a variant's parameters. */
  public static final String LEARNED = "learned";

  private final Attender attender;
  private final int heads;
  private final Scoring scoring;

  public AttentionHeads(ParameterScope scope, Attention kernels, int heads) {
    this(scope, kernels, heads, Scoring.PLAIN, null);
  }

  /**
   * Attention with a scoring of its own.
   *
   * @param bias F32 [heads, buckets], if the scoring has buckets. Layers may share it
   */
  public AttentionHeads(
      ParameterScope scope,
      Attention kernels,
      int heads,
      Scoring scoring,
      @Nullable Parameter bias) {
    this.heads = heads;
    this.scoring = scoring;
    int count = kernels.needs().parameters();
    Parameter learned =
        count == 0 ? null : scope.declareF32(LEARNED, heads, count, Initializer.constant(0));
    attender = new Attender(kernels, learned, bias);
  }

  /**
   * As {@link Operations#attend}. This layer's scoring, unless it is plain, replaces the layout's.
   */
  public Tensor apply(Attention.Layout layout, Tensor q, Tensor k, Tensor v) {
    return apply(layout, q, k, v, null);
  }

  /** The same, for hooks that read learned data [key rows, any], which gets its gradient. */
  public Tensor apply(
      Attention.Layout layout, Tensor q, Tensor k, Tensor v, @Nullable Tensor data) {
    return attender.whole(
        scoring.equals(Scoring.PLAIN) ? layout : layout.with(scoring), q, k, v, data);
  }

  /** As {@link Operations#attendStep}. */
  public Tensor step(Attention.Cache cache, Tensor q, Tensor k, Tensor v) {
    return attender.step(cache, heads, scoring, q, k, v);
  }

  /**
   * Attends a chunk of prompts to all that came before it, and adds it to one layer of its cache.
   */
  public Tensor prefill(PagedCache.Chunk chunk, int layer, Tensor q, Tensor k, Tensor v) {
    var layout = new Attention.Layout(chunk.sequences(), chunk.contexts(), heads, true);
    return attender.prefill(layout.with(scoring), chunk.entries(layer), q, k, v);
  }
}
