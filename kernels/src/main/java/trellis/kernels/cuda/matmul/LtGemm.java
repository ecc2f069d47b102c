package trellis.kernels.cuda.matmul;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import trellis.kernels.DataType;
import trellis.kernels.Matrix;
import trellis.kernels.cuda.foreign.CublasLt;
import trellis.kernels.cuda.runtime.Addresses;
import trellis.kernels.cuda.runtime.CudaMemory;
import trellis.kernels.cuda.runtime.Gpu;
import trellis.kernels.cuda.runtime.LaneScratch;
import trellis.kernels.cuda.runtime.Streams;
import trellis.kernels.cuda.tuning.Candidate;

/** cuBLASLt. It is column-major, so it computes {@code out^T = op(b)^T op(a)^T}. */
public final class LtGemm implements Gemm {
  private static final int ALGORITHMS_ASKED = 32, ALGORITHMS_TRIED = 8;
  private static final int SMALL_WORKSPACE = 1 << 20, USUAL_WORKSPACE = 8 << 20;

  /** From this depth, splitting it many ways is worth the memory. */
  private static final int DEEP = 16_384;

  private static final int SUSPECT_ALGORITHM = 66;
  private static final int BLACKWELL = 100;
  private static final int DEPTH_OF_A_STEP_BYTES = 128;

  private final CublasLt library;
  private final CudaMemory memory;
  private final Streams streams;
  private final int capability;
  private final int largestWorkspace;
  private final Map<Integer, LaneScratch> workspacesBySize = new HashMap<>();

  public LtGemm(Gpu gpu, CudaMemory memory, Streams streams) {
    this.library = new CublasLt(gpu.card().driverMajor());
    this.largestWorkspace = Gemm.workspaceBytes(gpu.card());
    this.memory = memory;
    this.streams = streams;
    this.capability = gpu.card().capability();
  }

  @Override
  public String name() {
    return "cuBLASLt " + library.version();
  }

  @Override
  public List<Candidate<Product>> algorithms(Product product) {
    // With one row, cuBLASLt may get a bias wrong before CUDA 12.8.1, and its gradient before
    // 12.3.1. A greedy search of one sentence has one row.
    if (product.mask() != null || (product.hasEpilogue() && product.a().rows() == 1)) {
      return List.of();
    }
    int epilogue = CublasLt.PLAIN;
    if (product.sumsOfA() != null) {
      if (product.accumulate()) {
        return List.of(); // This epilogue can only overwrite the sums.
      }
      epilogue = CublasLt.BIAS_GRADIENT_OF_B;
    } else if (product.hasEpilogue()) {
      epilogue =
          (product.relu() ? CublasLt.RELU : 0) | (product.bias() != null ? CublasLt.BIAS : 0);
    }
    List<Candidate<Product>> algorithms =
        allowed(product, epilogue, product.depth() >= DEEP ? largestWorkspace : USUAL_WORKSPACE);
    // For a small output the library may offer only uneven splits. Without scratch it cannot split.
    return algorithms.isEmpty() ? allowed(product, epilogue, 0) : algorithms;
  }

  private List<Candidate<Product>> allowed(Product product, int epilogue, int workspaceBytes) {
    int depthBytes = product.depth() * product.a().type().bytes();
    return library
        .algorithms(
            layout(product.b(), product.transposeB()),
            layout(product.a(), product.transposeA()),
            layout(product.out(), false),
            epilogue,
            ALGORITHMS_ASKED,
            workspaceBytes)
        .stream()
        .filter(algorithm -> !isBarred(algorithm, depthBytes, capability, streams.count()))
        .limit(ALGORITHMS_TRIED)
        .map(
            algorithm ->
                new Candidate<Product>(
                    "cuBLASLt " + algorithm.name(),
                    p ->
                        algorithm
                            .call()
                            .run(addresses(p, algorithm.workspaceBytes()), p.accumulate())))
        .toList();
  }

  /**
   * The cases in which NVIDIA reports wrong results from algorithm 66: beside other streams'
   * kernels on Blackwell (bug 5807900), which no trial could find, and with a depth that is split
   * unevenly (bug 6580689).
   */
  public static boolean isBarred(
      CublasLt.Algorithm algorithm, int depthBytes, int capability, int streams) {
    int splits = algorithm.splits();
    boolean uneven = splits > 1 && depthBytes % (splits * DEPTH_OF_A_STEP_BYTES) != 0;
    return algorithm.id() == SUSPECT_ALGORITHM
        && (uneven || (capability >= BLACKWELL && streams > 1));
  }

  /** Most algorithms need little or none, so a lane gets only the sizes that it uses. */
  private long workspace(long bytes) {
    int size =
        bytes <= SMALL_WORKSPACE
            ? SMALL_WORKSPACE
            : bytes <= USUAL_WORKSPACE ? USUAL_WORKSPACE : largestWorkspace;
    return bytes == 0
        ? 0
        : memory.address(
            workspacesBySize
                .computeIfAbsent(
                    size, _ -> new LaneScratch(memory, streams, DataType.F32, size / 4))
                .current());
  }

  private CublasLt.Addresses addresses(Product product, long workspaceBytes) {
    Product.Scales scales = product.scales();
    Matrix vector = product.bias() != null ? product.bias() : product.sumsOfA();
    return new CublasLt.Addresses(
        memory.address(product.b()),
        memory.address(product.a()),
        memory.address(product.out()),
        vector == null ? 0 : memory.address(vector),
        scales == null ? 0 : memory.address(scales.ofB()),
        scales == null ? 0 : memory.address(scales.ofA()),
        workspace(workspaceBytes),
        Addresses.of(streams.current()));
  }

  private static CublasLt.Layout layout(Matrix x, boolean transposed) {
    return new CublasLt.Layout(
        typeOf(x), /* rows= */ x.columns(), /* columns= */ x.rows(), x.stride(), transposed);
  }

  /** The {@code cudaDataType} of a matrix. */
  static int typeOf(Matrix x) {
    return switch (x.type()) {
      case F32 -> CublasLt.F32;
      case BF16 -> CublasLt.BF16;
      case FP8 -> CublasLt.E4M3;
      case FP8_WIDE -> CublasLt.E5M2;
      case I32 -> throw new IllegalArgumentException("a product cannot take " + x);
    };
  }

  @Override
  public void close() {
    library.close();
  }
}
