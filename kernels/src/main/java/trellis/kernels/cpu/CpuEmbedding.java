package trellis.kernels.cpu;

import org.jspecify.annotations.Nullable;
import trellis.kernels.Dropout;
import trellis.kernels.Embedding;
import trellis.kernels.Matrix;

record CpuEmbedding(Context cpu) implements Embedding {
  @Override
  public void forward(
      Matrix table,
      Matrix ids,
      float scale,
      Matrix signals,
      Matrix positions,
      @Nullable Dropout dropout,
      Matrix out) {
    cpu.begin("embedding");
    Floats vectors = cpu.input(table);
    Floats waves = cpu.input(signals);
    Ints words = cpu.ints(ids);
    Ints places = cpu.ints(positions);
    Floats y = cpu.output(out);
    DropoutMask mask = DropoutMask.of(cpu, dropout);
    int n = y.columns();
    cpu.split(
        y.rows(),
        3L * n,
        (first, end, _) -> {
          for (int row = first; row < end; row++) {
            if (words.get(row) < 0) {
              y.clearRows(row, row + 1);
              continue;
            }
            int vector = vectors.at(words.get(row));
            int wave = waves.at(places.get(row));
            Spans.addScaled(
                scale, vectors.data(), vector, waves.data(), wave, y.data(), y.at(row), n);
            if (mask != null) {
              mask.apply(row, y.data(), y.at(row), y.data(), y.at(row), n);
            }
          }
        });
  }

  @Override
  public void backward(
      Matrix dOut, Matrix ids, float scale, @Nullable Dropout dropout, Matrix dTable) {
    cpu.begin("embedding backward");
    Floats d = cpu.input(dOut);
    Ints words = cpu.ints(ids);
    Floats sums = cpu.output(dTable);
    DropoutMask mask = DropoutMask.of(cpu, dropout);
    int n = d.columns();
    // Threads share out the ids, not the rows, so that each id's rows are added in order.
    int shares = cpu.workers().threads();
    cpu.split(
        shares,
        3L * n * d.rows() / shares,
        (first, end, scratch) -> {
          float[] kept = scratch.floats(0, n);
          for (int row = 0; row < d.rows(); row++) {
            int id = words.get(row);
            if (id < 0 || id % shares < first || id % shares >= end) {
              continue;
            }
            if (mask == null) {
              Spans.copy(d.data(), d.at(row), kept, 0, n);
            } else {
              mask.apply(row, d.data(), d.at(row), kept, 0, n);
            }
            int at = sums.at(id);
            Spans.addScaled(scale, kept, 0, sums.data(), at, sums.data(), at, n);
          }
        });
  }
}
