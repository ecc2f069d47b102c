package trellis.kernels.cuda.matmul;

import java.util.List;
import trellis.kernels.cuda.runtime.Card;
import trellis.kernels.cuda.tuning.Candidate;

/** A library that multiplies matrices on the selected lane. */
public sealed interface Gemm extends AutoCloseable permits LtGemm, JcublasGemm {
  /** What the library may use as scratch, on each lane. NVIDIA advises 32 MB from Hopper on. */
  static int workspaceBytes(Card card) {
    return (card.capability() >= 90 ? 32 : 16) << 20;
  }

  /** The library and its version. */
  String name();

  /**
   * Ways to compute products of this one's shape, the likeliest to be fast first. There may be none
   * for a product with an epilogue.
   */
  List<Candidate<Product>> algorithms(Product product);

  @Override
  void close();
}
