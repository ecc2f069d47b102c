package trellis.kernels.cuda.matmul;

import trellis.kernels.DataType;
import trellis.kernels.Matrix;
import trellis.kernels.cuda.Grid;
import trellis.kernels.cuda.runtime.CudaContext;
import trellis.kernels.cuda.runtime.CudaMemory;
import trellis.kernels.cuda.runtime.ElementTypes;
import trellis.kernels.cuda.runtime.LaneScratch;
import trellis.kernels.cuda.runtime.Streams;
import trellis.kernels.cuda.runtime.Transfers;
import trellis.kernels.cuda.runtime.Vectors;

/** Sums a matrix's rows in a fixed order: the gradient of whatever every row shares. */
public final class ColumnSums {
  private static final int THREADS = 256;
  private static final int STRIP = 64;
  private static final int MIN_ROWS_A_BLOCK = 256;
  private static final int MAX_BLOCKS = 1024;

  private final CudaContext device;
  private final Streams streams;
  private final LaneScratch partials;
  private final Matrix arrivals;

  public ColumnSums(CudaContext device, CudaMemory memory, Streams streams, Transfers transfers) {
    this.device = device;
    this.streams = streams;
    partials = new LaneScratch(memory, streams, DataType.F32, MAX_BLOCKS * STRIP);
    int counters = streams.count() * MAX_BLOCKS;
    arrivals = Matrix.of(memory.allocate(DataType.I32, counters), streams.count(), MAX_BLOCKS);
    transfers.write(arrivals, new int[counters]);
  }

  /** Into F32 [1, columns]. */
  void sum(Matrix x, Matrix sums, boolean accumulate) {
    int strips = Math.ceilDiv(x.columns(), STRIP);
    int wanted = Math.min(MAX_BLOCKS, 4 * device.card().multiprocessors()) / strips;
    int slices = Math.max(1, Math.min(wanted, x.rows() / MIN_ROWS_A_BLOCK));
    device
        .kernel(Vectors.of(x).configure(ElementTypes.typed("column_sums.cu", x)), "column_sums")
        .launch(
            new Grid(strips, slices, THREADS, 0),
            x,
            sums,
            accumulate,
            partials.current().columns(0, slices > 1 ? strips * slices * STRIP : 0),
            arrivals.rows(streams.selected(), 1));
  }
}
