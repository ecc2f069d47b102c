package trellis.kernels.cuda.attention;

import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import trellis.kernels.Attention.Layout;
import trellis.kernels.DataType;
import trellis.kernels.Matrix;
import trellis.kernels.cuda.Grid;
import trellis.kernels.cuda.Kernel;
import trellis.kernels.cuda.KernelSource;
import trellis.kernels.cuda.runtime.CudaContext;
import trellis.kernels.cuda.runtime.Launcher;

/**
 * The tables of attention_route.cuh, by which kernels skip the tiles that {@code visible} hides.
 * Each is made on first use, and lives as long as the device, since graphs may hold it.
 */
final class AttentionRoutes {
  /** An entry has two bits for each part, and sixteen for its step. */
  private static final int MAX_PARTS = 8, MAX_LENGTH = 1 << 18;

  private static final long MAX_ENTRIES = 1 << 26;

  /** A tile of {@code parts} times {@code partRows} queries or keys, and the other side's step. */
  record Tile(boolean ownsKeys, int parts, int partRows, int step) {}

  private record Key(KernelSource source, Tile tile, int heads, boolean causal, int length) {}

  private final CudaContext device;
  private final Launcher launcher;
  private final Map<Key, Matrix> tables = new HashMap<>();

  private AttentionRoutes(CudaContext device) {
    this.device = device;
    launcher = device.internals().launcher();
  }

  static AttentionRoutes of(CudaContext device) {
    return device.shared(AttentionRoutes.class, AttentionRoutes::new);
  }

  /**
   * The table for a batch, or null if every step must be taken.
   *
   * @param source attention_routes.cu, with the hooks
   */
  @Nullable Matrix find(KernelSource source, Layout layout, Tile tile) {
    int longest = Math.max(layout.queries().maxLength(), layout.keys().maxLength());
    if (layout.positions() != null || tile.parts() > MAX_PARTS || longest > MAX_LENGTH) {
      return null;
    }
    // One table serves all lengths up to a power of two.
    int length = Integer.highestOneBit(Math.max(1, 2 * longest - 1));
    int rows = layout.heads() * Math.ceilDiv(length, tile.parts() * tile.partRows());
    int columns = Math.ceilDiv(length, tile.step()) + 1;
    if ((long) rows * columns > MAX_ENTRIES) {
      return null;
    }
    return tables.computeIfAbsent(
        new Key(source, tile, layout.heads(), layout.causal(), length),
        key -> list(key, device.allocate(DataType.I32, rows, columns)));
  }

  private Matrix list(Key key, Matrix table) {
    Tile tile = key.tile();
    Kernel kernel = device.kernel(key.source(), "attention_routes");
    launcher.runAtOnce(
        () ->
            kernel.launch(
                Grid.of(table.rows(), 32),
                table,
                key.heads(),
                key.causal(),
                tile.ownsKeys(),
                tile.parts(),
                tile.partRows(),
                tile.step()));
    return table;
  }
}
