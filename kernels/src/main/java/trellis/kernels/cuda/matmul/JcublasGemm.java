package trellis.kernels.cuda.matmul;

import static jcuda.jcublas.cublasGemmAlgo.CUBLAS_GEMM_DEFAULT;
import static jcuda.jcublas.cublasOperation.CUBLAS_OP_N;
import static jcuda.jcublas.cublasOperation.CUBLAS_OP_T;

import java.util.List;
import jcuda.Pointer;
import jcuda.jcublas.JCublas2;
import jcuda.jcublas.cublasHandle;
import jcuda.runtime.cudaStream_t;
import trellis.kernels.DataType;
import trellis.kernels.DeviceException;
import trellis.kernels.Matrix;
import trellis.kernels.cuda.foreign.CublasLt;
import trellis.kernels.cuda.runtime.Addresses;
import trellis.kernels.cuda.runtime.CudaMemory;
import trellis.kernels.cuda.runtime.Gpu;
import trellis.kernels.cuda.runtime.JcudaLibraries;
import trellis.kernels.cuda.runtime.LaneScratch;
import trellis.kernels.cuda.runtime.Streams;
import trellis.kernels.cuda.tuning.Candidate;

/** Plain cuBLAS through JCublas: the baseline, with one algorithm and no epilogues. */
public final class JcublasGemm implements Gemm {
  private final cublasHandle handle = new cublasHandle();
  private final CudaMemory memory;
  private final Streams streams;
  private final LaneScratch workspace;

  public JcublasGemm(Gpu gpu, CudaMemory memory, Streams streams) {
    this.memory = memory;
    this.streams = streams;
    this.workspace =
        new LaneScratch(memory, streams, DataType.F32, Gemm.workspaceBytes(gpu.card()) / 4);
    try {
      JcudaLibraries.load(JCublas2.class, () -> JCublas2.setExceptionsEnabled(true));
    } catch (LinkageError e) {
      throw new DeviceException(
          "JCublas needs libcublas.so.12 on the loader's path; cuBLASLt, the default, also works"
              + " with CUDA 13");
    }
    JCublas2.cublasCreate(handle);
  }

  @Override
  public String name() {
    int[] version = {0};
    JCublas2.cublasGetVersion(handle, version);
    return "JCublas on cuBLAS " + version[0];
  }

  @Override
  public List<Candidate<Product>> algorithms(Product product) {
    return product.hasEpilogue() ? List.of() : List.of(new Candidate<>("cuBLAS", this::multiply));
  }

  private void multiply(Product p) {
    JCublas2.cublasSetStream(handle, new cudaStream_t(streams.current()));
    JCublas2.cublasSetWorkspace(handle, pointer(workspace.current()), workspace.current().bytes());
    JCublas2.cublasGemmEx_new(
        handle,
        p.transposeB() ? CUBLAS_OP_T : CUBLAS_OP_N,
        p.transposeA() ? CUBLAS_OP_T : CUBLAS_OP_N,
        p.out().columns(),
        p.out().rows(),
        p.depth(),
        Pointer.to(new float[] {1}),
        pointer(p.b()),
        LtGemm.typeOf(p.b()),
        p.b().stride(),
        pointer(p.a()),
        LtGemm.typeOf(p.a()),
        p.a().stride(),
        Pointer.to(new float[] {p.accumulate() ? 1 : 0}),
        pointer(p.out()),
        LtGemm.typeOf(p.out()),
        p.out().stride(),
        CublasLt.COMPUTE_32F,
        CUBLAS_GEMM_DEFAULT);
  }

  private Pointer pointer(Matrix matrix) {
    return Addresses.pointer(memory.address(matrix));
  }

  @Override
  public void close() {
    JCublas2.cublasDestroy(handle);
  }
}
