package trellis.kernels.checks;

import static trellis.kernels.DataType.F32;
import static trellis.kernels.DataType.I32;
import static trellis.kernels.checks.Checks.require;

import org.jspecify.annotations.Nullable;
import trellis.kernels.Dropout;
import trellis.kernels.Embedding;
import trellis.kernels.Matrix;

record CheckedEmbedding(Checks checks, Embedding inner) implements Embedding {
  private record Lookups(Matrix ids, int symbols, Matrix positions, int length)
      implements Indices.Rule {
    @Override
    public void check(Indices.Known known) {
      new KnownInts.Below("id", ids, symbols).check(known);
      KnownInts words = KnownInts.of(known, ids);
      KnownInts places = KnownInts.of(known, positions);
      for (int row = 0; words != null && places != null && row < ids.columns(); row++) {
        if (words.get(row) >= 0) {
          KnownInts.requireIndex("position", places.get(row), row, length);
        }
      }
    }
  }

  @Override
  public void forward(
      Matrix table,
      Matrix ids,
      float scale,
      Matrix signals,
      Matrix positions,
      @Nullable Dropout dropout,
      Matrix out) {
    checks.alike("the table", table);
    checks.working("the embeddings", out, out.rows(), table.columns());
    require("the ids", ids, I32, 1, out.rows());
    require("the positions", positions, I32, 1, out.rows());
    require("the signals", signals, F32, signals.rows(), table.columns());
    checks.run(
        new Lookups(ids, table.rows(), positions, signals.rows()),
        () -> inner.forward(table, ids, scale, signals, positions, dropout, out));
  }

  @Override
  public void backward(
      Matrix dOut, Matrix ids, float scale, @Nullable Dropout dropout, Matrix dTable) {
    checks.alike("dOut", dOut);
    require("the ids", ids, I32, 1, dOut.rows());
    require("dTable", dTable, F32, dTable.rows(), dOut.columns());
    checks.run(
        new KnownInts.Below("id", ids, dTable.rows()),
        () -> inner.backward(dOut, ids, scale, dropout, dTable));
  }
}
