package trellis.nmt.model;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import trellis.engine.Initializer;
import trellis.engine.Parameter;
import trellis.engine.ParameterScope;
import trellis.engine.layers.AttentionHeads;
import trellis.engine.layers.Rotary;
import trellis.kernels.Attention;
import trellis.kernels.Device;
import trellis.kernels.Scoring;
import trellis.nmt.shape.AttentionShape;
import trellis.nmt.shape.ModelShape;
import trellis.nmt.shape.PositionSpec;

/** What a stack's self-attention knows of positions: RoPE, a relative bias, or nothing. */
final class Positions implements AutoCloseable {
  private final Parts parts;
  private final boolean causal;

  /** By their frequencies. A model has at most two. */
  private final Map<List<Double>, Rotary> rotaries = new HashMap<>();

  private final @Nullable Parameter bias;

  Positions(Device device, ParameterScope scope, Parts parts, boolean causal) {
    this.parts = parts;
    this.causal = causal;
    if (parts.stack().positions() instanceof PositionSpec.Rope rope) {
      int reserved = Math.min(parts.model().maxPositions(), ModelShape.OWN_POSITIONS);
      for (List<Double> angles : List.of(rope.frequencies(), rope.windowFrequencies())) {
        rotaries.computeIfAbsent(angles, _ -> new Rotary(device, angles, reserved));
      }
    }
    bias =
        parts.stack().positions() instanceof PositionSpec.Relative relative
            ? scope.declareF32(
                "relative_bias",
                parts.attention().heads(),
                relative.buckets(),
                Initializer.constant(0))
            : null;
  }

  /** What turns a layer's queries and keys; null if nothing does. */
  @Nullable Rotary rotary(int layer) {
    return parts.stack().positions() instanceof PositionSpec.Rope rope
        ? rotaries.get(
            parts.attention().window().covers(layer)
                ? rope.windowFrequencies()
                : rope.frequencies())
        : null;
  }

  /** A layer's self-attention, with its window and its bias. */
  AttentionHeads heads(ParameterScope scope, Attention kernels, int layer) {
    AttentionShape attention = parts.attention();
    Scoring scoring = parts.scoring();
    if (attention.window().covers(layer)) {
      scoring = scoring.withWindow(attention.window().size());
    }
    if (parts.stack().positions() instanceof PositionSpec.Relative(int buckets, int maxDistance)) {
      scoring = scoring.withBuckets(new Scoring.Buckets(buckets, maxDistance, !causal));
    }
    return new AttentionHeads(scope, kernels, attention.heads(), scoring, bias);
  }

  boolean causal() {
    return causal;
  }

  void reserve(int positions) {
    rotaries.values().forEach(rotary -> rotary.reserve(positions));
  }

  @Override
  public void close() {
    rotaries.values().forEach(Rotary::close);
  }
}
