package trellis.engine.layers;

import org.jspecify.annotations.Nullable;
import trellis.engine.Initializer;
import trellis.engine.Operations;
import trellis.engine.Parameter;
import trellis.engine.ParameterScope;
import trellis.engine.Tensor;
import trellis.kernels.Attention;

/** Attention between its projections, with whatever parameters its variant learns, from zeros. */
public final class AttentionHeads {
  /** The last part of the name of a variant's parameters. */
  public static final String LEARNED = "learned";

  private final Attention kernels;
  private final int heads;
  private final @Nullable Parameter learned;

  public AttentionHeads(ParameterScope scope, Attention kernels, int heads) {
    this.kernels = kernels;
    this.heads = heads;
    int count = kernels.needs().parameters();
    learned = count == 0 ? null : scope.declareF32(LEARNED, heads, count, Initializer.constant(0));
  }

  /** As {@link Operations#attend}. */
  public Tensor apply(Attention.Layout layout, Tensor q, Tensor k, Tensor v) {
    return Operations.attend(kernels, learned, layout, q, k, v);
  }

  /** As {@link Operations#attendStep}. */
  public Tensor step(Attention.Cache cache, Tensor q, Tensor k, Tensor v) {
    return Operations.attendStep(kernels, learned, cache, heads, q, k, v);
  }
}
