package trellis.kernels.cuda.matmul;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import trellis.kernels.DataType;
import trellis.kernels.Matrix;
import trellis.kernels.cuda.Grid;
import trellis.kernels.cuda.Kernel;
import trellis.kernels.cuda.KernelSource;
import trellis.kernels.cuda.runtime.CudaContext;
import trellis.kernels.cuda.runtime.Structs;
import trellis.kernels.cuda.runtime.TensorMap;

/**
 * Launches our own bf16 products for sm_90, which fuse what cuBLASLt leaves to further kernels.
 *
 * @param columns of a block's tile, which has 128 rows
 * @param cluster how many blocks share their loads
 */
public record HopperProduct(CudaContext device, int columns, int cluster) {
  /** As many as fit the 4 KB of a kernel's parameters. */
  static final int MAX_MEMBERS = 12;

  /** The weights whose gradient one block computes, in the widest tile. */
  private static final int WEIGHTS_A_BLOCK = 128 * 256;

  private static final int HOPPER = 90;
  private static final int ROWS = 128, DEPTH = 64, PANEL = 64, WARP_ROWS = 16, THREADS = 384;
  private static final int BARRIER_BYTES = 1024;
  private static final int MAX_STAGES = 6;

  private record Problem(
      TensorMap a,
      TensorMap b,
      TensorMap out,
      TensorMap other,
      int rows,
      int columns,
      int depth,
      @Nullable Matrix bias,
      boolean relu,
      boolean otherIsMask) {}

  private record Member(
      TensorMap dy,
      TensorMap x,
      Matrix dWeights,
      @Nullable Matrix dBias,
      int depth,
      boolean accumulate,
      int endJob) {}

  public static boolean runsOn(CudaContext device) {
    return device.card().capability() == HOPPER && device.precision() == DataType.BF16;
  }

  /** How many weights' gradients give each multiprocessor a tile; 0 on other cards. */
  public static long weightsThatFill(CudaContext device) {
    return runsOn(device) ? (long) device.card().multiprocessors() * WEIGHTS_A_BLOCK : 0;
  }

  static boolean takes(CudaContext device, Product p) {
    return runsOn(device)
        && p.a().type() == DataType.BF16
        && p.out().type() == (p.transposeA() ? DataType.F32 : DataType.BF16)
        && Math.min(p.a().rows(), p.out().rows()) >= ROWS
        && !PlainProduct.isNeededFor(p);
  }

  public static List<HopperProduct> tilings(CudaContext device) {
    return List.of(
        new HopperProduct(device, 256, 2),
        new HopperProduct(device, 128, 2),
        new HopperProduct(device, 128, 1));
  }

  String name() {
    return "wgmma " + ROWS + "x" + columns + (cluster > 1 ? " in pairs" : "");
  }

  public void run(Product p) {
    if (p.transposeA()) {
      weightGradients(List.of(p));
      return;
    }
    boolean readsOther = p.accumulate() || p.mask() != null;
    int stagingBytes = 2 * ROWS * (readsOther ? columns : 2 * PANEL);
    Problem problem =
        new Problem(
            new TensorMap(p.a(), ROWS),
            new TensorMap(p.b(), p.transposeB() ? columns / cluster : DEPTH),
            new TensorMap(p.out(), WARP_ROWS),
            new TensorMap(Objects.requireNonNullElse(p.mask(), p.out()), WARP_ROWS),
            p.out().rows(),
            p.out().columns(),
            p.depth(),
            p.bias(),
            p.relu(),
            p.mask() != null);
    KernelSource source =
        source("product_hopper.cu", stagingBytes)
            .define("INPUT_GRADIENT", !p.transposeB())
            .define("READS_OTHER", readsOther);
    Kernel kernel = device.kernel(source, "product_hopper");
    device
        .internals()
        .launcher()
        .labelled(
            p.name() + " wgmma",
            p.bytes(),
            p.flops(),
            () -> kernel.launch(grid(jobs(p), stagingBytes), problem));
  }

  public void weightGradients(List<Product> products) {
    List<Member> members = new ArrayList<>();
    int jobs = 0;
    for (Product p : products) {
      jobs += jobs(p);
      members.add(
          new Member(
              new TensorMap(p.a(), DEPTH),
              new TensorMap(p.b(), DEPTH),
              p.out(),
              p.sumsOfA(),
              p.depth(),
              p.accumulate(),
              jobs));
    }
    int allJobs = jobs;
    KernelSource source =
        source("weight_gradients_hopper.cu", 0).define("MAX_MEMBERS", MAX_MEMBERS);
    Kernel kernel = device.kernel(source, "weight_gradients_hopper");
    device
        .internals()
        .launcher()
        .labelled(
            (products.size() == 1 ? products.getFirst().name() : "weight gradients") + " wgmma",
            products.stream().mapToLong(Product::bytes).sum(),
            products.stream().mapToLong(Product::flops).sum(),
            () -> kernel.launch(grid(allJobs, 0), new Structs(members, MAX_MEMBERS), allJobs));
  }

  private int jobs(Product p) {
    return Math.ceilDiv(p.out().rows(), cluster * ROWS) * Math.ceilDiv(p.out().columns(), columns);
  }

  private KernelSource source(String file, int stagingBytes) {
    return KernelSource.builtIn(file)
        .define("TILE_COLUMNS", columns)
        .define("CLUSTER", cluster)
        .define("STAGES", stages(stagingBytes));
  }

  private int stageBytes() {
    return 2 * DEPTH * (ROWS + columns);
  }

  private int stages(int stagingBytes) {
    int room = device.card().sharedBytes() - stagingBytes - BARRIER_BYTES;
    return Math.min(MAX_STAGES, room / stageBytes());
  }

  /** As few blocks as take no more rounds than the whole card would. */
  private Grid grid(int jobs, int stagingBytes) {
    int rounds = Math.ceilDiv(jobs, Math.max(1, device.card().multiprocessors() / cluster));
    int sharedBytes = stages(stagingBytes) * stageBytes() + stagingBytes + BARRIER_BYTES;
    return new Grid(cluster * Math.ceilDiv(jobs, rounds), 1, THREADS, sharedBytes);
  }
}
