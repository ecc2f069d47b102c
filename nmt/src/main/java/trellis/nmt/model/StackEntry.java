package trellis.nmt.model;

import org.jspecify.annotations.Nullable;
import trellis.engine.Initializer;
import trellis.engine.Operations;
import trellis.engine.Parameter;
import trellis.engine.ParameterScope;
import trellis.engine.Tape;
import trellis.engine.Tensor;
import trellis.engine.layers.EmbeddingTable;
import trellis.engine.layers.Norm;

/** Embeds a stack's tokens, and normalises them for a pre-norm model's first sublayer. */
final class StackEntry {
  private final EmbeddingTable embedding;
  private final @Nullable Parameter positions;
  private final @Nullable Norm norm;
  private final @Nullable Norm embeddingNorm;
  private final float dropout;

  StackEntry(ParameterScope scope, Parts parts) {
    ModelShape shape = parts.shape();
    embedding = parts.embedding();
    positions =
        shape.switches().positions() == Switches.Positions.LEARNED
            ? scope
                .child("positions")
                .declare(
                    "weight",
                    Transformer.MAX_POSITIONS,
                    shape.width(),
                    Initializer.normal(1 / Math.sqrt(shape.width())))
            : null;
    norm = shape.preNorm() ? parts.norm(scope.child("entry_norm")) : null;
    embeddingNorm =
        shape.conventions().embeddingNorm() ? parts.norm(scope.child("embedding_norm")) : null;
    dropout = shape.dropout();
  }

  Hidden apply(Tape tape, Tokens tokens) {
    tape.section("embedding");
    boolean fused = positions == null && embeddingNorm == null;
    Tensor x = embedding.apply(tape, tokens.ids(), tokens.positions(), fused ? dropout : 0);
    if (positions != null) {
      x = Operations.add(x, Operations.embed(tape, positions, tokens.positions()));
    }
    if (!fused) {
      x = Operations.dropout(embeddingNorm == null ? x : embeddingNorm.apply(x), dropout);
    }
    return new Hidden(norm == null ? x : norm.apply(x), x);
  }
}
