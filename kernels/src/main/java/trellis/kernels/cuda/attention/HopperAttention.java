package trellis.kernels.cuda.attention;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import trellis.kernels.Attention.Backward;
import trellis.kernels.Attention.Extras;
import trellis.kernels.Attention.Forward;
import trellis.kernels.Attention.Layout;
import trellis.kernels.Attention.Operands;
import trellis.kernels.Attention.Pass;
import trellis.kernels.DataType;
import trellis.kernels.DeviceException;
import trellis.kernels.Matrix;
import trellis.kernels.Sequences;
import trellis.kernels.VisibleBlocks;
import trellis.kernels.cuda.Grid;
import trellis.kernels.cuda.KernelSource;
import trellis.kernels.cuda.attention.AttentionCode.Hook;
import trellis.kernels.cuda.runtime.CudaContext;
import trellis.kernels.cuda.runtime.Streams;
import trellis.kernels.cuda.runtime.TensorMap;

/**
 * Launches the {@code hopper} rung: attention on the copy engine and the wgmma of sm_90.
 *
 * @param attention has the device, the hooks, and settings of {@link HopperPass}
 */
record HopperAttention(CudaAttention attention, Layout layout, Operands in) {
  private static final int GROUP_THREADS = 128;
  private static final int GROUP_ROWS = 64;
  private static final int WARP_ROWS = 16;
  private static final int TILE_ALIGNMENT = 1024;

  /** Each half of the cache keeps its own copy of what all multiprocessors read. */
  private static final double CACHE_SHARE = 0.4;

  /** Queries and keys are changed before any kernel sees them. */
  private static final Set<Hook> HOOKS = Set.of(Hook.SCORE, Hook.VISIBLE, Hook.QUERY, Hook.KEY);

  /** Mirrors the struct in hopper_jobs.cuh. */
  private record Schedule(
      @Nullable Matrix routes, int stream, int heads, int tiles, int section, int tickets) {}

  /** The only size of head for which the backward pass can have five products. */
  static final int FUSED_HEAD_SIZE = 128;

  /** As hopper_query_sums.cu has them: a tile's integers, a block's threads, and its columns. */
  private static final int SUM_TILE = GROUP_ROWS * FUSED_HEAD_SIZE,
      SUM_THREADS = 512,
      SUM_SLICE = 32;

  /** Mirrors the struct in hopper_query_sums.cuh. */
  private record QuerySums(Matrix tiles, Matrix rowFactors, Matrix ofColumns) {}

  /** The tensor maps that a user's kernel is given. Mirrors the struct in attention_custom.cu. */
  record Maps(
      TensorMap q,
      TensorMap k,
      TensorMap v,
      @Nullable TensorMap out,
      @Nullable TensorMap dOut,
      @Nullable TensorMap dq,
      @Nullable TensorMap dk,
      @Nullable TensorMap dv) {
    static Maps of(Pass op) {
      TensorMap q = read(op.in().q());
      TensorMap k = read(op.in().k());
      TensorMap v = read(op.in().v());
      if (op instanceof Backward backward) {
        Operands d = backward.gradients();
        return new Maps(
            q, k, v, null, read(backward.dOut()), written(d.q()), written(d.k()), written(d.v()));
      }
      return new Maps(q, k, v, written(((Forward) op).out()), null, null, null, null);
    }

    private static TensorMap read(Matrix matrix) {
      return new TensorMap(matrix, GROUP_ROWS);
    }

    private static TensorMap written(Matrix matrix) {
      return new TensorMap(matrix, WARP_ROWS);
    }
  }

  /** Throws unless the tiles of hopper.cuh can hold a head on this device. */
  static void require(CudaContext device, int headSize, String name) {
    if (!runsOn(device) || !takes(headSize)) {
      throw new DeviceException(
          "attention '%s' needs a GPU of compute capability 9.0, bf16, and heads of 64 or 128"
              .formatted(name));
    }
  }

  static boolean runsOn(CudaContext device) {
    return device.card().capability() == 90 && device.precision() == DataType.BF16;
  }

  static boolean takes(int headSize) {
    return headSize == 64 || headSize == 128;
  }

  boolean isPossible() {
    AttentionHooks hooks = attention.hooks();
    return runsOn(attention.device())
        && takes(headSize())
        && in.v().columns() == in.k().columns()
        && (hooks == null || HOOKS.containsAll(hooks.present()))
        && (layout.positions() == null || layout.isShifted() || hooks == null);
  }

  private void requirePossible() {
    String name = attention.method().rung();
    if (attention.method() == CudaAttention.Method.HOPPER_FUSED && headSize() != FUSED_HEAD_SIZE) {
      throw new DeviceException("attention '" + name + "' needs heads of " + FUSED_HEAD_SIZE);
    }
    require(attention.device(), headSize(), name);
    if (in.v().columns() != in.k().columns()) {
      throw new DeviceException("attention '" + name + "' needs values as wide as the keys");
    }
  }

  /** Whether a pass runs hopper_short.cu, in which one warpgroup holds a whole sentence. */
  boolean isShort(Pass op) {
    return Math.max(layout.queries().maxLength(), layout.keys().maxLength()) <= GROUP_ROWS
        && !changesScores()
        && (op instanceof Forward || in.headsPerKey() == 1);
  }

  void forward(Forward op) {
    requirePossible();
    if (isShort(op)) {
      launchShort(op, List.of(in.q(), in.k(), in.v()), List.of(op.out()));
    } else {
      launch(HopperPass.FORWARD, op, List.of(in.q()), List.of(in.k(), in.v()), List.of(op.out()));
    }
  }

  void backward(Backward op) {
    requirePossible();
    Operands d = op.gradients();
    if (isShort(op)) {
      launchShort(op, List.of(in.q(), in.k(), in.v(), op.dOut()), List.of(d.q(), d.k(), d.v()));
    } else if (attention.method() == CudaAttention.Method.HOPPER_FUSED) {
      backwardInFiveProducts(op);
    } else {
      List<Matrix> keys = List.of(in.k(), in.v());
      launch(HopperPass.QUERIES, op, List.of(in.q(), op.dOut(), op.out()), keys, List.of(d.q()));
      launch(HopperPass.KEYS, op, keys, List.of(in.q(), op.dOut()), List.of(d.k(), d.v()));
    }
  }

  private void backwardInFiveProducts(Backward op) {

    CudaContext device = attention.device();
    int sequences = layout.queries().count();
    long sumTiles = (long) (in.q().rows() / GROUP_ROWS + sequences) * layout.heads();
    var sums =
        new QuerySums(
            AttentionScratch.QUERY_SUMS.words(device, sumTiles, SUM_TILE),
            AttentionScratch.ROW_FACTORS.words(device, in.q().rows(), layout.heads()),
            AttentionScratch.COLUMN_FACTORS.words(device, sequences, 2 * in.k().columns()));
    KernelSource source =
        AttentionMacros.of(layout, in).applyTo(KernelSource.builtIn("hopper_query_sums.cu"));
    int tiles = Math.ceilDiv(Math.min(layout.queries().maxLength(), in.q().rows()), GROUP_ROWS);
    Grid byTile = new Grid(Math.multiplyExact(sequences, tiles), layout.heads(), SUM_THREADS, 0);
    Grid bySlice = new Grid(sequences, 2 * in.k().columns() / SUM_SLICE, SUM_THREADS, 0);
    device.kernel(source, "hopper_largest_columns").launch(bySlice, op, sums);
    device.kernel(source, "hopper_start_sums").launch(byTile, op, sums);
    Operands d = op.gradients();
    launch(
        HopperPass.FUSED,
        op,
        List.of(in.k(), in.v()),
        List.of(in.q(), op.dOut()),
        List.of(d.k(), d.v()),
        sums);
    device.kernel(source, "hopper_finish_sums").launch(byTile, op, sums);
  }

  private void launchShort(Pass op, List<Matrix> read, List<Matrix> written) {
    boolean backward = op instanceof Backward;
    int columns = read.size() * headSize() + (backward ? GROUP_ROWS : 0);
    int sharedBytes = GROUP_ROWS * columns * DataType.BF16.bytes() + TILE_ALIGNMENT;
    // As many as leave no register to spill.
    int blocks = headSize() == 64 ? (backward ? 5 : 6) : (backward ? 3 : 4);
    KernelSource source =
        source("hopper_short.cu")
            .define("BACKWARD", backward ? 1 : 0)
            .define("BLOCKS", attention.settings().getOrDefault("BLOCKS", blocks))
            .define("SHARED_BYTES", sharedBytes);
    List<Object> arguments = new ArrayList<>(List.of(op));
    arguments.addAll(maps(read, GROUP_ROWS));
    arguments.addAll(maps(written, WARP_ROWS));
    int heads = Math.multiplyExact(layout.queries().count(), layout.heads());
    attention
        .device()
        .kernel(source, backward ? "hopper_short_backward" : "hopper_short_forward")
        .launch(new Grid(Math.max(1, heads), 1, GROUP_THREADS, sharedBytes), arguments.toArray());
  }

  private void launch(
      HopperPass pass,
      Pass op,
      List<Matrix> owned,
      List<Matrix> streamed,
      List<Matrix> written,
      Object... more) {
    CudaContext device = attention.device();
    Map<String, Integer> macros = pass.macros(headSize(), changesScores(), attention.settings());
    VisibleBlocks blocks = Extras.orNone(layout.extras()).blocks();
    if (pass == HopperPass.FORWARD && blocks != null && blocks.size() % 128 != 0) {
      // A step that spans two blocks would mostly be half hidden, and so slow to mask.
      macros.putAll(Map.of("STEP", 64, "IN_REGISTERS", 0));
    }
    int groups = Objects.requireNonNull(macros.get("GROUPS"));
    int step = Objects.requireNonNull(macros.get("STEP"));
    if (groups < 2 || groups > 3 || step < 32 || step % 32 != 0) {
      throw new IllegalArgumentException("GROUPS must be 2 or 3, and STEP a multiple of 32");
    }
    var tile =
        new AttentionRoutes.Tile(
            pass == HopperPass.KEYS || pass == HopperPass.FUSED, groups, GROUP_ROWS, step);
    AttentionRoutes.Found routes = attention.routes(layout, in, tile);
    Schedule schedule =
        schedule(
            tile,
            routes.table(),
            owned.getFirst(),
            streamed.getFirst().bytes() * (pass == HopperPass.FUSED ? 4 : 2));
    KernelSource source =
        source(pass.file)
            .define("KEY_PASS", tile.ownsKeys() ? 1 : 0)
            .define("ROUTED", routes.kind())
            .define("FUSED", pass == HopperPass.FUSED ? 1 : 0)
            .define("MAX_STREAMS", Streams.MOST);
    for (Map.Entry<String, Integer> macro : macros.entrySet()) {
      source = source.define(macro.getKey(), macro.getValue());
    }
    List<Object> arguments = new ArrayList<>(List.of(op, schedule));
    arguments.addAll(maps(owned, groups * GROUP_ROWS));
    arguments.addAll(maps(streamed, step));
    arguments.addAll(maps(written, WARP_ROWS));
    arguments.addAll(List.of(more));
    int resident = Math.clamp(schedule.tickets(), 1, device.card().multiprocessors());
    Grid grid = new Grid(resident, 1, (groups + 1) * GROUP_THREADS, device.card().sharedBytes());
    device.kernel(source, pass.function).launch(grid, arguments.toArray());
  }

  private Schedule schedule(
      AttentionRoutes.Tile tile, @Nullable Matrix routes, Matrix owned, long streamedBytes) {
    CudaContext device = attention.device();
    Sequences sequences = tile.ownsKeys() ? layout.keys() : layout.queries();
    int heads = owned.columns() / headSize();
    int allHeads = Math.multiplyExact(sequences.count(), heads);
    int longest = Math.min(sequences.maxLength(), owned.rows());
    int tiles = Math.ceilDiv(longest, tile.parts() * tile.partRows());
    // Only a causal mask makes a head's jobs uneven, and so worth sorting across heads.
    double sections = streamedBytes / (CACHE_SHARE * device.card().cacheBytes());
    int section = layout.causal() ? Math.ceilDiv(allHeads, (int) sections + 1) : 1;
    return new Schedule(
        routes,
        device.lanes().selected(),
        heads,
        tiles,
        section,
        Math.multiplyExact(allHeads, tiles));
  }

  private static List<TensorMap> maps(List<Matrix> matrices, int boxRows) {
    return matrices.stream().map(matrix -> new TensorMap(matrix, boxRows)).toList();
  }

  private KernelSource source(String file) {
    KernelSource source = AttentionMacros.of(layout, in).applyTo(KernelSource.builtIn(file));
    return hasScoreHooks() ? Objects.requireNonNull(attention.hooks()).applyTo(source) : source;
  }

  boolean changesScores() {
    return hasScoreHooks()
        || layout.scoring().changesScores()
        || Extras.orNone(layout.extras()).blocks() != null;
  }

  private boolean hasScoreHooks() {
    AttentionHooks hooks = attention.hooks();
    return hooks != null && (hooks.has(Hook.SCORE) || hooks.has(Hook.VISIBLE));
  }

  private int headSize() {
    return in.q().columns() / layout.heads();
  }
}
