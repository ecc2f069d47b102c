package trellis.kernels;

import static trellis.kernels.DataType.F32;
import static trellis.kernels.DataType.I32;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * {@code out[r] = dropout(scale * table[ids[r]] + signals[positions[r]])}. Ids and positions are
 * I32 [1, rows]. A row whose id is negative is filler: it is zero, and has no gradient.
 */
public sealed interface Embedding extends Op {
  /**
   * Computes {@code out}.
   *
   * @param signals F32 [positions, width]; null if positions add nothing
   */
  record Forward(
      WeightMatrix table,
      Matrix ids,
      float scale,
      @Nullable Matrix signals,
      Matrix positions,
      @Nullable Dropout dropout,
      Matrix out)
      implements Embedding {
    public Forward {
      Require.matrix(
          "the embeddings", out, Require.typeFor(table, out), out.rows(), table.columns());
      Require.matrix("the ids", ids, I32, 1, out.rows());
      Require.matrix("the positions", positions, I32, 1, out.rows());
      if (signals != null) {
        Require.matrix("the signals", signals, F32, signals.rows(), table.columns());
      }
    }

    @Override
    public List<Matrix> workingOperands() {
      return List.of(out);
    }

    @Override
    public List<IndexRule> indexRules() {
      return List.of(
          signals == null
              ? new KnownInts.Below("id", ids, table.rows())
              : new IndexRules.Lookups(ids, table.rows(), positions, signals.rows()));
    }
  }

  /** Adds to the rows of {@code dTable} that the ids name. */
  record Backward(Matrix dOut, Matrix ids, float scale, @Nullable Dropout dropout, Matrix dTable)
      implements Embedding {
    public Backward {
      Require.matrix("the ids", ids, I32, 1, dOut.rows());
      Require.matrix("dTable", dTable, F32, dTable.rows(), dOut.columns());
    }

    @Override
    public List<Matrix> workingOperands() {
      return List.of(dOut);
    }

    @Override
    public List<IndexRule> indexRules() {
      return List.of(new KnownInts.Below("id", ids, dTable.rows()));
    }
  }
}
