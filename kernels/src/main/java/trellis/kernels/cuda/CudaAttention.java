package trellis.kernels.cuda;

import static trellis.kernels.cuda.AttentionTiling.sentenceTile;
import static trellis.kernels.cuda.AttentionTiling.typicalLength;

import java.util.Map;
import org.jspecify.annotations.Nullable;
import trellis.kernels.DataType;
import trellis.kernels.DeviceException;
import trellis.kernels.Matrix;
import trellis.kernels.Sequences;

/**
 * Chooses among the attention kernels, and launches them.
 *
 * @param variant changes or hides scores
 * @param settings compile-time settings to use in place of the usual ones, by their macros' names
 */
record CudaAttention(
    CudaDevice device,
    Method method,
    @Nullable AttentionVariant variant,
    Map<String, Integer> settings)
    implements AttentionKernels {
  /** Past this typical length, arithmetic costs more than memory. */
  private static final int LONG = 128;

  private static final int FILLER_ROWS = 64;
  private static final int TILED_ROWS = 32;
  private static final int TILED_THREADS = 128;

  /** Which file serves the forward and backward passes. Any of them takes any shape. */
  enum Method {
    BY_SHAPE,
    TILED,
    /** Only for BF16. */
    TENSOR_CORE,
    /** Only for BF16. */
    SHORT
  }

  CudaAttention {
    if (device.precision() != DataType.BF16
        && method != Method.BY_SHAPE
        && method != Method.TILED) {
      throw new DeviceException("attention on tensor cores needs bf16");
    }
  }

  /** Standard attention. */
  CudaAttention(CudaDevice device) {
    this(device, Method.BY_SHAPE, null, Map.of());
  }

  @Override
  public void forward(Forward op) {
    Layout layout = op.layout();
    int size = headSize(op.in(), layout.heads());
    CudaMemory.requireVectors(op.out());
    Sequences queries = layout.queries();
    switch (choose(layout, op.in())) {
      case TENSOR_CORE -> {
        AttentionTiling tiling = AttentionTiling.forLongForward(size).with(settings);
        KernelSource source = tiling.configure(source("tensor_core", size, false), false, false);
        device
            .kernel(source, "attention_tensor_core_forward")
            .launch(tiling.grid(tiles(queries, tiling) * layout.heads(), false), op);
      }
      case SHORT -> {
        int tile = sentenceTile(queries, op.out().rows());
        // Keys need not be packed, and then their rows overstate their lengths.
        int step = Math.min(sentenceTile(layout.keys(), op.in().k().rows()), Math.max(32, tile));
        AttentionTiling tiling = sentenceTiling(size, layout, tile, step);
        boolean oneStep = layout.keys().maxLength() <= tiling.step();
        long blocks = slots(queries, op.out(), tiling.tile()) * layout.heads() / tiling.teams();
        device
            .kernel(
                tiling.configure(source("short", size, false), false, oneStep),
                "attention_short_forward")
            .launch(tiling.grid(blocks, false), op);
      }
      default ->
          device
              .kernel(source("tiled", size, false), "attention_tiled_forward")
              .launch(tiledGrid(slots(queries, op.out(), TILED_ROWS), layout), op);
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
    switch (choose(layout, op.in())) {
      case TENSOR_CORE -> {
        longBackward(AttentionTiling.forLongQueries(size), false, op);
        longBackward(AttentionTiling.forLongKeys(size), true, op);
      }
      case SHORT -> {
        int usual =
            Math.max(
                sentenceTile(queries, op.out().rows()), sentenceTile(keys, op.in().k().rows()));
        int longest = Math.max(queries.maxLength(), keys.maxLength());
        // The widest heads leave too few registers to stream 64 rows at a time.
        int tile = size == 128 && longest > 64 ? Math.min(usual, 32) : usual;
        AttentionTiling tiling = sentenceTiling(size, layout, tile, tile).square();
        boolean allFit = longest <= tiling.tile();
        long slots =
            slots(queries, op.out(), tiling.tile())
                + (allFit ? 0 : slots(keys, op.in().k(), tiling.tile()));
        device
            .kernel(
                tiling.configure(source("short", size, true), true, allFit),
                "attention_short_backward")
            .launch(tiling.grid(slots * layout.heads() / tiling.teams(), true), op);
      }
      default -> {
        long slots = slots(queries, op.out(), TILED_ROWS) + slots(keys, op.in().k(), TILED_ROWS);
        device
            .kernel(source("tiled", size, true), "attention_tiled_backward")
            .launch(tiledGrid(slots, layout), op);
      }
    }
  }

  private void longBackward(AttentionTiling usual, boolean ownsKeys, Backward op) {
    AttentionTiling tiling = usual.with(settings);
    Layout layout = op.layout();
    KernelSource source =
        source("tensor_core", tiling.headSize(), true).define("KEY_PASS", ownsKeys ? 1 : 0);
    long tiles = tiles(ownsKeys ? layout.keys() : layout.queries(), tiling);
    device
        .kernel(
            tiling.configure(source, true, false),
            ownsKeys ? "attention_tensor_core_keys" : "attention_tensor_core_queries")
        .launch(tiling.grid(tiles * layout.heads(), true), op);
  }

  @Override
  public void step(Step op) {
    int size = headSize(op.in(), op.heads());
    CudaMemory.requireVectors(op.out(), op.cache().keys(), op.cache().values());
    int lanes = 2 * Integer.highestOneBit(size / 8 - 1);
    long unsplit = (long) op.out().rows() * op.heads() * lanes;
    int multiprocessors = device.card().multiprocessors();
    int usual = unsplit > 512L * multiprocessors ? 1 : unsplit > 128L * multiprocessors ? 4 : 8;
    int split = settings.getOrDefault("SPLIT", usual);
    int threads = settings.getOrDefault("THREADS", 128);
    KernelSource source =
        source("step", size, false)
            .define("SPLIT", split)
            .define("THREADS", threads)
            .define("IN_FLIGHT", settings.getOrDefault("IN_FLIGHT", 4));
    Grid grid =
        new Grid(Math.ceilDiv(op.out().rows(), threads / lanes / split), op.heads(), threads, 0);
    device.kernel(source, "attention_step").launch(grid, op.in(), op.cache(), op.out());
  }

  private Method choose(Layout layout, Operands in) {
    if (method != Method.BY_SHAPE) {
      return method;
    }
    if (device.precision() == DataType.F32) {
      return Method.TILED;
    }
    int queries = typicalLength(layout.queries(), in.q().rows());
    int keys = typicalLength(layout.keys(), in.k().rows());
    return Math.min(queries, keys) > LONG ? Method.TENSOR_CORE : Method.SHORT;
  }

  private AttentionTiling sentenceTiling(int size, Layout layout, int tile, int step) {
    AttentionTiling tiling =
        AttentionTiling.forSentences(size, layout.heads(), tile, step).with(settings);
    if (layout.heads() % tiling.teams() != 0) {
      throw new IllegalArgumentException("TEAMS must divide the " + layout.heads() + " heads");
    }
    return tiling;
  }

  KernelSource source(String name, int headSize, boolean backward) {
    KernelSource source =
        KernelSource.builtIn("attention_" + name + ".cu")
            .define("HEAD_SIZE", headSize)
            .define("BACKWARD", backward ? 1 : 0);
    return variant == null ? source : variant.applyTo(source);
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

  private static Grid tiledGrid(long slots, Layout layout) {
    return Grid.of(Math.toIntExact(slots * layout.heads()), TILED_THREADS);
  }

  static int headSize(Operands in, int heads) {
    CudaMemory.requireVectors(in.q(), in.k(), in.v());
    return in.q().columns() / heads;
  }
}
