package trellis.kernels.cuda.matmul;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import trellis.kernels.Buffer;
import trellis.kernels.DataType;
import trellis.kernels.DeviceException;
import trellis.kernels.Matrix;
import trellis.kernels.cuda.foreign.CublasLt;
import trellis.kernels.cuda.runtime.Addresses;
import trellis.kernels.cuda.runtime.CudaContext;
import trellis.kernels.cuda.runtime.CudaMemory;
import trellis.kernels.cuda.runtime.Launcher;
import trellis.kernels.cuda.runtime.Streams;

/** Scratch stacks of equal matrices, and cuBLASLt's batched products of them. */
public final class Stacks implements CudaContext.Part {
  private record Slot(int lane, int index, long capacity) {}

  private final CublasLt library;
  private final DataType type;
  private final CudaMemory memory;
  private final Streams streams;
  private final Launcher launcher;
  private final Map<Slot, Buffer> buffers = new HashMap<>();
  private final Map<List<CublasLt.Layout>, List<CublasLt.Algorithm>> algorithms = new HashMap<>();

  private Stacks(CudaContext device) {
    device.internals().gpu().bind();
    library = new CublasLt(device.card().driverMajor());
    type = device.precision();
    memory = device.internals().memory();
    streams = device.internals().streams();
    launcher = device.internals().launcher();
  }

  public static Stacks of(CudaContext device) {
    return device.shared(Stacks.class, Stacks::new);
  }

  /**
   * The selected lane's scratch of some index. Outgrown memory stays, as graphs may still use it.
   */
  public Matrix scratch(int index, long rows, int columns) {
    if (rows * columns > Integer.MAX_VALUE) {
      throw new DeviceException("unfused attention would pad this batch to over 2^31 elements");
    }
    long capacity = Long.highestOneBit(Math.max(1, 2 * rows * columns - 1));
    Slot slot = new Slot(streams.selected(), index, capacity);
    return Matrix.of(
        buffers.computeIfAbsent(slot, _ -> memory.allocate(type, capacity)), (int) rows, columns);
  }

  /** {@code out = op(a) op(b)} for each of the {@code count} matrices that the rows make up. */
  public void multiply(
      int count, Matrix a, boolean transposeA, Matrix b, boolean transposeB, Matrix out) {
    if (count == 0) {
      return;
    }
    // The library is column-major, so the factors change places.
    List<CublasLt.Algorithm> found =
        algorithms.computeIfAbsent(
            List.of(
                layout(count, b, transposeB),
                layout(count, a, transposeA),
                layout(count, out, false)),
            x -> library.algorithms(x.get(0), x.get(1), x.get(2), CublasLt.PLAIN, 1, 0));
    if (found.isEmpty()) {
      throw new DeviceException("cuBLASLt has no batched product for " + a + " and " + b);
    }
    var addresses =
        new CublasLt.Addresses(
            memory.address(b),
            memory.address(a),
            memory.address(out),
            0,
            0,
            0,
            0,
            Addresses.of(streams.current()));
    launcher.submit(
        "batched product",
        a.bytes() + b.bytes() + out.bytes(),
        2 * out.size() * (transposeA ? a.rows() / count : a.columns()),
        () -> found.getFirst().call().run(addresses, false));
  }

  private static CublasLt.Layout layout(int count, Matrix x, boolean transposed) {
    return new CublasLt.Layout(
        LtGemm.typeOf(x),
        /* rows= */ x.columns(),
        /* columns= */ x.rows() / count,
        x.stride(),
        transposed,
        count);
  }

  @Override
  public void close() {
    library.close();
  }
}
