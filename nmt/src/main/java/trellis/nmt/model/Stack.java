package trellis.nmt.model;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import trellis.engine.Initializer;
import trellis.engine.Operations;
import trellis.engine.Parameter;
import trellis.engine.ParameterScope;
import trellis.engine.Tape;
import trellis.engine.Tensor;
import trellis.engine.layers.Branch;
import trellis.engine.layers.EmbeddingTable;
import trellis.engine.layers.Norm;
import trellis.kernels.Attention;
import trellis.kernels.Device;
import trellis.nmt.shape.ModelShape;
import trellis.nmt.shape.PositionSpec;

/**
 * An encoder, a decoder or a language model: embeddings, and then layers of self-attention, perhaps
 * attention to encoders, and a feed-forward network.
 */
final class Stack implements AutoCloseable {
  private static final int MOST_FUSED_ROWS = 64;

  private record Layer(
      String name,
      SelfAttention attention,
      AddAndNorm attentionNorm,
      @Nullable Context context,
      Function<Tensor, Branch> feedForward,
      AddAndNorm feedForwardNorm) {
    Hidden apply(Hidden x, Decoding from) {
      Hidden attended = attentionNorm.apply(x, attention.apply(x.input(), from));
      Hidden informed = context == null ? attended : context.apply(attended, from);
      return feedForwardNorm.apply(informed, feedForward.apply(informed.input()));
    }
  }

  private final EmbeddingTable embedding;
  private final @Nullable Parameter learnedPositions;
  private final @Nullable Norm entryNorm;
  private final @Nullable Norm embeddingNorm;
  private final float dropout;
  private final Positions positions;
  private final List<Layer> layers = new ArrayList<>();
  private boolean recomputes;

  /**
   * Declares its parameters under {@code name}.
   *
   * @param cross null if it attends only to itself
   */
  Stack(
      ParameterScope parent,
      String name,
      Parts parts,
      EmbeddingTable embedding,
      Positions positions,
      Attention kernels,
      Context.@Nullable Wiring cross) {
    ParameterScope scope = parent.child(name);
    ModelShape model = parts.model();
    this.embedding = embedding;
    this.positions = positions;
    learnedPositions =
        parts.stack().positions() instanceof PositionSpec.Learned
            ? scope.declare(
                "positions.weight",
                model.maxPositions(),
                model.width(),
                Initializer.normal(1 / Math.sqrt(model.width())))
            : null;
    entryNorm = parts.stack().norm().isPre() ? parts.norm(scope.child("entry_norm")) : null;
    embeddingNorm =
        model.embedding().normalized() ? parts.norm(scope.child("embedding_norm")) : null;
    dropout = model.dropout();
    for (int i = 0; i < parts.stack().layers(); i++) {
      ParameterScope layer = scope.child(Integer.toString(i));
      layers.add(
          new Layer(
              name + "." + i,
              new SelfAttention(layer.child("attention"), parts, positions, kernels, i),
              new AddAndNorm(layer.child("attention_norm"), parts),
              cross == null ? null : new Context(layer, parts, cross, i),
              parts.feedForward(layer.child("ffn")),
              new AddAndNorm(layer.child("ffn_norm"), parts)));
    }
  }

  /** The last states [rows, width]. */
  Tensor apply(Tape tape, Decoding from) {
    Hidden state = embed(tape, from.target());
    // A GPU joins a norm to the next layer's product, whose output must not reuse the norm's input.
    boolean keepsAll =
        !from.caches().isEmpty()
            && tape.device().kind() == Device.Kind.GPU
            && state.input().rows() <= MOST_FUSED_ROWS;
    for (Layer layer : layers) {
      Hidden x = state;
      tape.section(layer.name());
      Supplier<Hidden> next = () -> layer.apply(x, from);
      if (keepsAll) {
        state = next.get();
        continue;
      }
      state =
          recomputes && tape.isTraining()
              ? tape.recomputed(
                  Stream.concat(x.tensors().stream(), from.memories()).toList(),
                  next,
                  Hidden::tensors)
              : tape.scoped(next, Hidden::tensors);
    }
    return state.input();
  }

  private Hidden embed(Tape tape, Tokens tokens) {
    tape.section("embedding");
    boolean fused = learnedPositions == null && embeddingNorm == null;
    Tensor x = embedding.apply(tape, tokens.ids(), tokens.positions(), fused ? dropout : 0);
    if (learnedPositions != null) {
      x = Operations.add(x, Operations.embed(tape, learnedPositions, tokens.positions()));
    }
    if (!fused) {
      x = Operations.dropout(embeddingNorm == null ? x : embeddingNorm.apply(x), dropout);
    }
    return new Hidden(entryNorm == null ? x : entryNorm.apply(x), x);
  }

  void recomputeLayers(boolean value) {
    recomputes = value;
  }

  void reserve(int length) {
    positions.reserve(length);
  }

  @Override
  public void close() {
    positions.close();
  }
}
