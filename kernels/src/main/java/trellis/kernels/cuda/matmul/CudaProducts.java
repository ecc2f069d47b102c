package trellis.kernels.cuda.matmul;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import trellis.kernels.DataType;
import trellis.kernels.DeviceException;
import trellis.kernels.Matrix;
import trellis.kernels.cuda.Grid;
import trellis.kernels.cuda.KernelSource;
import trellis.kernels.cuda.rowwise.CudaElementwise;
import trellis.kernels.cuda.runtime.CudaContext;
import trellis.kernels.cuda.runtime.ElementTypes;
import trellis.kernels.cuda.tuning.Candidate;
import trellis.kernels.cuda.tuning.Trial;
import trellis.kernels.cuda.tuning.Tunable;
import trellis.kernels.cuda.tuning.Tuning;

/**
 * Matrix products: a library's algorithms, with each epilogue fused or not, and our own kernels.
 */
public final class CudaProducts implements Tunable<Product> {
  private static final int REFERENCE_SQUARE = 8;
  private static final int REFERENCE_THREADS = 256;

  private final CudaContext device;
  private final Gemm gemm;
  private final ColumnSums columnSums;
  private final CudaElementwise elementwise;

  public CudaProducts(CudaContext device, Gemm gemm, ColumnSums columnSums) {
    this.device = device;
    this.gemm = gemm;
    this.columnSums = columnSums;
    this.elementwise = new CudaElementwise(device);
  }

  public void run(Product product) {
    if (product.out().size() == 0) {
      return;
    }
    if (product.scales() != null) {
      Tuning.of(device).run(this, product);
    } else if (product.depth() == 0 || PlainProduct.isNeededFor(product)) {
      new PlainProduct(device).run(product);
      finishMaskAndSums(product);
    } else {
      Tuning.of(device).run(this, product);
    }
  }

  @Override
  public String problem(Product product) {
    return product.shape();
  }

  @Override
  public List<Candidate<Product>> candidates(Product example) {
    device.internals().gpu().bind();
    List<Candidate<Product>> fused = new ArrayList<>();
    for (Candidate<Product> algorithm : gemm.algorithms(example)) {
      fused.add(new Candidate<>(algorithm.name(), p -> multiply(algorithm.launch(), p)));
    }
    List<Candidate<Product>> all = new ArrayList<>();
    // A fused bias is never slower than another pass; fused sums often are.
    if (example.hasEpilogue() && (fused.isEmpty() || example.sumsOfA() != null)) {
      for (Candidate<Product> algorithm : gemm.algorithms(example.withoutEpilogue())) {
        all.add(
            new Candidate<>(
                algorithm.name() + ", then the epilogue",
                product -> {
                  multiply(algorithm.launch(), product.withoutEpilogue());
                  if (product.bias() != null || product.relu()) {
                    elementwise.addBias(product.out(), product.bias(), product.relu());
                  }
                  finishMaskAndSums(product);
                }));
      }
    }
    all.addAll(fused);
    if (gemm instanceof LtGemm && HopperProduct.takes(device, example)) {
      for (HopperProduct tiling : HopperProduct.tilings(device)) {
        all.add(new Candidate<>(tiling.name(), tiling::run));
      }
    }
    if (all.isEmpty() && example.scales() != null) {
      throw new DeviceException(gemm.name() + " has no algorithm for " + example.shape());
    }
    if (all.isEmpty()) {
      all.add(
          new Candidate<>(
              "plain",
              product -> {
                new PlainProduct(device).run(product);
                finishMaskAndSums(product);
              }));
    }
    return all;
  }

  private void multiply(Consumer<Product> algorithm, Product product) {
    device
        .internals()
        .launcher()
        .submit(product.name(), product.bytes(), product.flops(), () -> algorithm.accept(product));
  }

  private void finishMaskAndSums(Product product) {
    if (product.mask() != null) {
      elementwise.reluBackward(product.mask(), product.out());
    }
    if (product.sumsOfA() != null) {
      columnSums.sum(product.a(), product.sumsOfA(), product.accumulate());
    }
  }

  @Override
  public Product standIns(Product product, Trial trial) {
    return product.within(trial);
  }

  @Override
  public void reference(Product product, List<Candidate<Product>> candidates) {
    Matrix out = product.out();
    long squares =
        (long) Math.ceilDiv(out.rows(), REFERENCE_SQUARE)
            * Math.ceilDiv(out.columns(), REFERENCE_SQUARE);
    KernelSource source =
        ElementTypes.typed("product_reference.cu", out)
            .define("A_ELEMENT", ElementTypes.cType(product.a()))
            .define("B_ELEMENT", ElementTypes.cType(product.b()));
    device
        .kernel(source, "product_reference")
        .launch(
            Grid.covering(Math.max(squares, out.rows()), REFERENCE_THREADS, REFERENCE_THREADS),
            product);
  }

  @Override
  public double tolerance(Product product) {
    // Tensor cores sum products of FP8 in fewer bits than f32 has.
    return Tunable.roundings(product.scales() != null ? DataType.BF16 : product.out().type());
  }
}
