package trellis.kernels.cuda.attention;

import static trellis.kernels.cuda.attention.AttentionTiling.sentenceTile;

import java.util.Arrays;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import trellis.kernels.DataType;
import trellis.kernels.DeviceException;
import trellis.kernels.Matrix;
import trellis.kernels.Pages;
import trellis.kernels.Sequences;
import trellis.kernels.cuda.Grid;
import trellis.kernels.cuda.KernelSource;
import trellis.kernels.cuda.runtime.CudaContext;
import trellis.kernels.cuda.runtime.CudaMemory;

/**
 * Chooses among the attention kernels, and launches them.
 *
 * @param hooks compiled into every kernel
 * @param settings compile-time settings to use in place of the usual ones, by their macros' names
 */
public record CudaAttention(
    CudaContext device,
    Method method,
    @Nullable AttentionHooks hooks,
    Map<String, Integer> settings)
    implements AttentionKernels {
  private static final int FILLER_ROWS = 64;
  private static final int TILED_THREADS = 128;

  /** Which file serves the forward and backward passes. All but the last two take any shape. */
  enum Method {
    BY_SHAPE,
    TILED,
    /** Only for BF16. */
    TENSOR_CORE,
    /** Only for BF16. */
    SHORT,
    /** Only for BF16 on sm_90, and heads of 64 and 128. */
    HOPPER,
    /** That with a backward pass of five products, for heads of 128. The tuner never picks it. */
    HOPPER_FUSED;

    static Method named(String name) {
      return Arrays.stream(values())
          .filter(method -> name.equals(method == BY_SHAPE ? "standard" : method.rung()))
          .findAny()
          .orElseThrow(() -> new DeviceException("there is no built-in attention '" + name + "'"));
    }

    /** Its name on the ladder. */
    String rung() {
      return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
  }

  public CudaAttention {
    if (device.precision() != DataType.BF16
        && method != Method.BY_SHAPE
        && method != Method.TILED) {
      throw new DeviceException("attention on tensor cores needs bf16");
    }
  }

  /** Standard attention. */
  public CudaAttention(CudaContext device) {
    this(device, Method.BY_SHAPE, null, Map.of());
  }

  @Override
  public void forward(Forward op) {
    Layout layout = op.layout();
    int size = headSize(op.in(), layout.heads());
    CudaMemory.requireVectors(op.out());
    Sequences queries = layout.queries();
    switch (choose()) {
      case BY_SHAPE -> new TunedAttention(this, layout).run(op);
      case HOPPER, HOPPER_FUSED -> new HopperAttention(this, layout, op.in()).forward(op);
      case TENSOR_CORE -> launchLong("forward", AttentionTiling.forLongForward(size), layout, op);
      case SHORT -> {
        int tile = Math.min(sentenceTile(queries, op.out().rows()), size > 128 ? 32 : 64);
        // Keys need not be packed, and then their rows overstate their lengths.
        int step = Math.min(sentenceTile(layout.keys(), op.in().k().rows()), Math.max(32, tile));
        AttentionTiling tiling = sentenceTiling(size, layout, tile, step);
        boolean oneStep = layout.keys().maxLength() <= tiling.step();
        long blocks = slots(queries, op.out(), tiling.tile()) * layout.heads() / tiling.teams();
        device
            .kernel(
                tiling.configure(device.card(), source("short", layout, op), false, oneStep),
                "attention_short_forward")
            .launch(tiling.grid(blocks, false), op);
      }
      case TILED ->
          device
              .kernel(source("tiled", layout, op), "attention_tiled_forward")
              .launch(tiledGrid(slots(queries, op.out(), tiledRows(size)), layout), op);
    }
  }

  @Override
  public void backward(Backward op) {
    Layout layout = op.layout();
    int size = headSize(op.in(), layout.heads());
    CudaMemory.requireVectors(
        op.out(), op.dOut(), op.gradients().q(), op.gradients().k(), op.gradients().v());
    Sequences queries = layout.queries();
    Sequences keys = layout.keys();
    switch (choose()) {
      case BY_SHAPE -> new TunedAttention(this, layout).run(op);
      case HOPPER, HOPPER_FUSED -> new HopperAttention(this, layout, op.in()).backward(op);
      case TENSOR_CORE -> {
        launchLong("queries", AttentionTiling.forLongQueries(size), layout, op);
        launchLong("keys", AttentionTiling.forLongKeys(size), layout, op);
      }
      case SHORT -> {
        int usual =
            Math.max(
                sentenceTile(queries, op.out().rows()), sentenceTile(keys, op.in().k().rows()));
        int longest = Math.max(queries.maxLength(), keys.maxLength());
        // The widest heads leave too few registers to stream 64 rows at a time.
        boolean grouped = op.in().headsPerKey() > 1;
        boolean streams = grouped || longest > 64;
        int tile = size > 128 || (size > 112 && streams) ? Math.min(usual, 32) : usual;
        AttentionTiling tiling = sentenceTiling(size, layout, tile, tile).square();
        // One head of a group sums the shared gradients, while the others' blocks end.
        tiling = grouped ? tiling.with(Map.of("TEAMS", 1)) : tiling;
        boolean allFit = !grouped && longest <= tiling.tile();
        long slots =
            slots(queries, op.out(), tiling.tile())
                + (allFit ? 0 : slots(keys, op.in().k(), tiling.tile()));
        device
            .kernel(
                tiling.configure(device.card(), source("short", layout, op), true, allFit),
                "attention_short_backward")
            .launch(tiling.grid(slots * layout.heads() / tiling.teams(), true), op);
      }
      case TILED -> {
        long slots =
            slots(queries, op.out(), tiledRows(size)) + slots(keys, op.in().k(), tiledRows(size));
        device
            .kernel(source("tiled", layout, op), "attention_tiled_backward")
            .launch(tiledGrid(slots, layout), op);
      }
    }
  }

  private void launchLong(String pass, AttentionTiling usual, Layout layout, Pass op) {
    AttentionTiling tiling = usual.with(settings);
    boolean ownsKeys = pass.equals("keys");
    boolean backward = op instanceof Backward;
    AttentionRoutes.Found routes = routes(layout, op.in(), tiling.route(ownsKeys));
    KernelSource source =
        source("tensor_core", layout, op)
            .define("KEY_PASS", ownsKeys ? 1 : 0)
            .define("ROUTED", routes.kind());
    long tiles = tiles(ownsKeys ? layout.keys() : layout.queries(), tiling);
    int heads = layout.heads() / (ownsKeys ? op.in().headsPerKey() : 1);
    device
        .kernel(
            tiling.configure(device.card(), source, backward, false),
            "attention_tensor_core_" + pass)
        .launch(tiling.grid(tiles * heads, backward), op, routes.table());
  }

  /** The steps that the masks leave to a tile. */
  AttentionRoutes.Found routes(Layout layout, Operands in, AttentionRoutes.Tile tile) {
    return AttentionRoutes.of(device).find(this, layout, in, tile);
  }

  @Override
  public void prefill(Prefill op) {
    new PagedAttention(this).exchange(op);
    forward(op.pass());
  }

  @Override
  public void parameterGradient(ParameterGradient op) {
    new LearnedGradient(this).run(op);
  }

  @Override
  public void step(Step op) {
    int size = headSize(op.in(), op.heads());
    CudaMemory.requireVectors(op.out(), op.cache().keys(), op.cache().values());
    Pages pages = op.cache().pages();
    if (pages != null) {
      new PagedAttention(this).step(op, pages);
      return;
    }
    int lanes = Math.max(2, 2 * Integer.highestOneBit(size / 8 - 1));
    long unsplit = (long) op.out().rows() * op.heads() * lanes;
    int multiprocessors = device.card().multiprocessors();
    int usual = unsplit > 512L * multiprocessors ? 1 : unsplit > 128L * multiprocessors ? 4 : 8;
    int split = settings.getOrDefault("SPLIT", Math.min(usual, 128 / lanes));
    int threads = settings.getOrDefault("THREADS", 128);
    KernelSource source =
        source("step", AttentionMacros.of(op))
            .define("SPLIT", split)
            .define("THREADS", threads)
            .define("IN_FLIGHT", settings.getOrDefault("IN_FLIGHT", 4));
    Grid grid =
        new Grid(Math.ceilDiv(op.out().rows(), threads / lanes / split), op.heads(), threads, 0);
    device
        .kernel(source, "attention_step")
        .launch(grid, op.in(), op.cache(), op.out(), op.extras());
  }

  /** Finds the positions of a step's rows. */
  public void positions(Pages.Positions op) {
    new PagedAttention(this).positions(op.steps(), op.prompts(), op.out());
  }

  private Method choose() {
    return method == Method.BY_SHAPE && device.precision() == DataType.F32 ? Method.TILED : method;
  }

  private AttentionTiling sentenceTiling(int size, Layout layout, int tile, int step) {
    AttentionTiling tiling =
        AttentionTiling.forSentences(size, layout.heads(), tile, step).with(settings);
    if (layout.heads() % tiling.teams() != 0) {
      throw new IllegalArgumentException("TEAMS must divide the " + layout.heads() + " heads");
    }
    return tiling;
  }

  private KernelSource source(String name, Layout layout, Pass op) {
    return source(name, AttentionMacros.of(layout, op.in()))
        .define("BACKWARD", op instanceof Backward ? 1 : 0);
  }

  KernelSource source(String name, AttentionMacros macros) {
    KernelSource source = macros.applyTo(KernelSource.builtIn("attention_" + name + ".cu"));
    return hooks == null ? source : hooks.applyTo(source);
  }

  /** The slots of attention_slots.cuh; with few sequences, more that only clear filler. */
  private static long slots(Sequences sequences, Matrix rows, int tile) {
    int runs = sequences.maxLength() > tile ? Math.ceilDiv(rows.rows(), tile) : 0;
    return Math.max(Math.ceilDiv(rows.rows(), FILLER_ROWS), (long) runs + sequences.count());
  }

  private static long tiles(Sequences sequences, AttentionTiling tiling) {
    return Math.max(
        1, (long) sequences.count() * Math.ceilDiv(sequences.maxLength(), tiling.tile()));
  }

  private static int tiledRows(int headSize) {
    return headSize > 128 ? 16 : 32;
  }

  private static Grid tiledGrid(long slots, Layout layout) {
    return Grid.of(Math.toIntExact(slots * layout.heads()), TILED_THREADS);
  }

  static int headSize(Operands in, int heads) {
    CudaMemory.requireVectors(in.q(), in.k(), in.v());
    return in.q().columns() / heads;
  }
}
