package trellis.kernels.cuda.attention;

import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import trellis.kernels.Attention.Extras;
import trellis.kernels.Attention.Layout;
import trellis.kernels.Attention.Operands;
import trellis.kernels.DataType;
import trellis.kernels.Matrix;
import trellis.kernels.Sequences;
import trellis.kernels.VisibleBlocks;
import trellis.kernels.cuda.Grid;
import trellis.kernels.cuda.Kernel;
import trellis.kernels.cuda.KernelSource;
import trellis.kernels.cuda.attention.AttentionCode.Hook;
import trellis.kernels.cuda.runtime.CudaContext;
import trellis.kernels.cuda.runtime.Launcher;

/**
 * The tables of attention_route.cuh, by which kernels skip the tiles that masks hide. One that
 * rests on positions alone is made on first use, and lives as long as the device, since graphs may
 * hold it. One that rests on the batch is made before each pass.
 */
final class AttentionRoutes {
  /** An entry has two bits for each part, and sixteen for its step. */
  private static final int MAX_PARTS = 8, MAX_LENGTH = 1 << 18;

  private static final long MAX_ENTRIES = 1 << 26;

  /** A tile of {@code parts} times {@code partRows} queries or keys, and the other side's step. */
  record Tile(boolean ownsKeys, int parts, int partRows, int step) {}

  /**
   * A pass's routes.
   *
   * @param kind the RouteKind of attention_route.cuh
   */
  record Found(int kind, @Nullable Matrix table) {
    /** Every step is taken. */
    static final Found NONE = new Found(0, null);
  }

  private static final int BY_POSITION = 1, BY_BATCH = 2;
  private static final int BATCH_THREADS = 256;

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

  /** The routes for the next launch on this lane. */
  Found find(CudaAttention attention, Layout layout, Operands in, Tile tile) {
    AttentionHooks hooks = attention.hooks();
    Extras extras = Extras.orNone(layout.extras());
    boolean hides = extras.blocks() != null || (hooks != null && hooks.has(Hook.VISIBLE));
    int longest = Math.max(layout.queries().maxLength(), layout.keys().maxLength());
    boolean isScattered = layout.positions() != null && !layout.isShifted();
    if (!hides || isScattered || tile.parts() > MAX_PARTS || longest > MAX_LENGTH) {
      return Found.NONE;
    }
    AttentionMacros macros = AttentionMacros.of(layout, in);
    return extras.blocks() != null || extras.data() != null || layout.isShifted()
        ? byBatch(attention.source("batch_routes", macros), layout, extras.blocks(), tile)
        : byPosition(attention.source("routes", macros), layout, tile, longest);
  }

  private Found byBatch(
      KernelSource source, Layout layout, @Nullable VisibleBlocks blocks, Tile tile) {
    int lists = blocks == null ? 1 : blocks.count();
    Sequences owned = tile.ownsKeys() ? layout.keys() : layout.queries();
    Sequences other = tile.ownsKeys() ? layout.queries() : layout.keys();
    long tiles = Math.ceilDiv(owned.maxLength(), tile.parts() * tile.partRows());
    long rows = tiles * owned.count() * lists;
    int columns = Math.ceilDiv(other.maxLength(), tile.step()) + 1;
    if (rows == 0 || rows * columns > MAX_ENTRIES) {
      return Found.NONE;
    }
    Matrix table = AttentionScratch.ROUTES.words(device, rows, columns);
    KernelSource forTile =
        source
            .define("OWNS_KEYS", tile.ownsKeys() ? 1 : 0)
            .define("PARTS", tile.parts())
            .define("PART_ROWS", tile.partRows())
            .define("OTHER_ROWS", tile.step())
            .define("SHARING", layout.heads() / lists);
    device
        .kernel(forTile, "attention_batch_routes")
        .launch(Grid.of(table.rows(), BATCH_THREADS), layout, table);
    return new Found(BY_BATCH, table);
  }

  private Found byPosition(KernelSource source, Layout layout, Tile tile, int longest) {
    // One table serves all lengths up to a power of two.
    int length = Integer.highestOneBit(Math.max(1, 2 * longest - 1));
    int rows = layout.heads() * Math.ceilDiv(length, tile.parts() * tile.partRows());
    int columns = Math.ceilDiv(length, tile.step()) + 1;
    if ((long) rows * columns > MAX_ENTRIES) {
      return Found.NONE;
    }
    Matrix table =
        tables.computeIfAbsent(
            new Key(source, tile, layout.heads(), layout.causal(), length),
            key -> list(key, device.allocate(DataType.I32, rows, columns)));
    return new Found(BY_POSITION, table);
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
