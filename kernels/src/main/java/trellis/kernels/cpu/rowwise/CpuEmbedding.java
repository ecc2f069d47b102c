package trellis.kernels.cpu.rowwise;

import trellis.kernels.Embedding;
import trellis.kernels.Matrix;
import trellis.kernels.PackedMatrix;
import trellis.kernels.cpu.matmul.CpuWeights;
import trellis.kernels.cpu.runtime.Context;
import trellis.kernels.cpu.vector.Floats;
import trellis.kernels.cpu.vector.Ints;
import trellis.kernels.cpu.vector.Spans;

/** Looks embeddings up, and sums their gradients. */
public record CpuEmbedding(Context cpu) {
  public void forward(Embedding.Forward op) {
    CpuWeights packed = op.table() instanceof PackedMatrix table ? CpuWeights.of(table, cpu) : null;
    Floats vectors = op.table() instanceof Matrix table ? cpu.input(table) : cpu.output(op.out());
    Floats waves = op.signals() == null ? null : cpu.input(op.signals());
    Ints words = cpu.ints(op.ids());
    Ints places = cpu.ints(op.positions());
    Floats y = cpu.output(op.out());
    DropoutMask mask = DropoutMask.of(cpu, op.dropout());
    int n = y.columns();
    cpu.split(
        y.rows(),
        3L * n,
        (first, end, scratch) -> {
          for (int row = first; row < end; row++) {
            if (words.get(row) < 0) {
              y.clearRows(row, row + 1);
              continue;
            }
            int vector = vectors.at(packed == null ? words.get(row) : row);
            if (packed != null) { // The row is finished where it lands.
              packed.copyRow(words.get(row), vectors.data(), vector, scratch);
            }
            if (waves == null) {
              Spans.affine(vectors.data(), vector, op.scale(), 0, y.data(), y.at(row), n);
            } else {
              int wave = waves.at(places.get(row));
              Spans.addScaled(
                  op.scale(), vectors.data(), vector, waves.data(), wave, y.data(), y.at(row), n);
            }
            if (mask != null) {
              mask.apply(row, y.data(), y.at(row), y.data(), y.at(row), n);
            }
          }
        });
  }

  public void backward(Embedding.Backward op) {
    Floats d = cpu.input(op.dOut());
    Ints words = cpu.ints(op.ids());
    Floats sums = cpu.output(op.dTable());
    DropoutMask mask = DropoutMask.of(cpu, op.dropout());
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
            Spans.addScaled(op.scale(), kept, 0, sums.data(), at, sums.data(), at, n);
          }
        });
  }
}
