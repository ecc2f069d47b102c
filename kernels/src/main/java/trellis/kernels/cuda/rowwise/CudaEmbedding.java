package trellis.kernels.cuda.rowwise;

import trellis.kernels.Embedding;
import trellis.kernels.Matrix;
import trellis.kernels.PackedMatrix;
import trellis.kernels.cuda.Grid;
import trellis.kernels.cuda.KernelSource;
import trellis.kernels.cuda.runtime.CudaContext;
import trellis.kernels.cuda.runtime.CudaWeights;
import trellis.kernels.cuda.runtime.Vectors;

/** Launches embedding.cu. */
public record CudaEmbedding(CudaContext device) {
  private static final KernelSource SOURCE = KernelSource.builtIn("embedding.cu");
  private static final int BACKWARD_THREADS = 256;

  public void forward(Embedding.Forward op) {
    Vectors vectors = Vectors.of(op.table(), op.signals(), op.out());
    KernelSource source = SOURCE;
    Object table = op.table();
    if (table instanceof PackedMatrix packed) {
      source = source.define("BITS", packed.storage().type().bits());
      table = CudaWeights.of(packed);
    }
    device
        .kernel(vectors.configure(source), "embedding_forward")
        .launch(
            vectors.grid(op.out()),
            table,
            op.ids(),
            op.scale(),
            op.signals(),
            op.positions(),
            op.dropout(),
            op.out());
  }

  /** Writes the values that some rows of codes stand for to a dense matrix. */
  public void unpack(CudaWeights rows, int bits, Matrix out) {
    device
        .kernel(SOURCE.define("BITS", bits), "embedding_forward")
        .launch(Vectors.of(out).grid(out), rows, null, 1f, null, null, null, out);
  }

  public void backward(Embedding.Backward op) {
    Vectors vectors = Vectors.of(op.dOut(), op.dTable());
    // A prime, so that no pattern in the ids sends them all to a few blocks.
    int owners =
        java.math.BigInteger.valueOf(4L * device.card().multiprocessors())
            .nextProbablePrime()
            .intValue();
    device
        .kernel(vectors.configure(SOURCE), "embedding_backward")
        .launch(
            Grid.of(owners, BACKWARD_THREADS),
            op.dOut(),
            op.ids(),
            op.scale(),
            op.dropout(),
            op.dTable());
  }
}
