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
    dropout = shape.dropout();
  }

  Hidden apply(Tape tape, Tokens tokens) {
    tape.section("embedding");
    Tensor x =
        embedding.apply(tape, tokens.ids(), tokens.positions(), positions == null ? dropout : 0);
    if (positions != null) {
      x =
          Operations.dropout(
              Operations.add(x, Operations.embed(tape, positions, tokens.positions())), dropout);
    }
    return new Hidden(norm == null ? x : norm.apply(x), x);
  }
}
