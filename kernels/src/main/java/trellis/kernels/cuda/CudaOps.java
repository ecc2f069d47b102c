package trellis.kernels.cuda;

import java.util.List;
import trellis.kernels.Attention;
import trellis.kernels.Beams;
import trellis.kernels.Elementwise;
import trellis.kernels.Embedding;
import trellis.kernels.Evaluate;
import trellis.kernels.Gate;
import trellis.kernels.GradientBatch;
import trellis.kernels.Loss;
import trellis.kernels.Matmul;
import trellis.kernels.Normalization;
import trellis.kernels.Op;
import trellis.kernels.Optimizer;
import trellis.kernels.Pages;
import trellis.kernels.Quantize;
import trellis.kernels.Softmax;
import trellis.kernels.cuda.attention.CudaAttention;
import trellis.kernels.cuda.formula.CudaFormulas;
import trellis.kernels.cuda.matmul.ColumnSums;
import trellis.kernels.cuda.matmul.CudaProducts;
import trellis.kernels.cuda.matmul.CudaQuantizer;
import trellis.kernels.cuda.matmul.Gemm;
import trellis.kernels.cuda.matmul.Product;
import trellis.kernels.cuda.matmul.ProductGroups;
import trellis.kernels.cuda.matmul.UnpackedProducts;
import trellis.kernels.cuda.rowwise.CudaElementwise;
import trellis.kernels.cuda.rowwise.CudaEmbedding;
import trellis.kernels.cuda.rowwise.CudaGate;
import trellis.kernels.cuda.rowwise.CudaLoss;
import trellis.kernels.cuda.rowwise.CudaNormalization;
import trellis.kernels.cuda.rowwise.CudaOptimizer;
import trellis.kernels.cuda.rowwise.CudaSoftmax;
import trellis.kernels.cuda.runtime.CudaContext;
import trellis.kernels.cuda.runtime.CudaMemory;
import trellis.kernels.cuda.runtime.Streams;
import trellis.kernels.cuda.runtime.Transfers;
import trellis.kernels.cuda.search.CudaBeams;

/** Which code serves each operation on a GPU. */
record CudaOps(
    CudaContext device,
    CudaFormulas formulas,
    CudaProducts products,
    ProductGroups productGroups,
    CudaNormalization normalization,
    CudaOptimizer optimizer) {
  static CudaOps of(
      CudaContext device, Gemm gemm, CudaMemory memory, Streams streams, Transfers transfers) {
    var products =
        new CudaProducts(device, gemm, new ColumnSums(device, memory, streams, transfers));
    return new CudaOps(
        device,
        new CudaFormulas(device, memory, streams),
        products,
        new ProductGroups(device, products),
        new CudaNormalization(device),
        new CudaOptimizer(device));
  }

  void run(Op any) {
    switch (any) {
      case Matmul op -> new UnpackedProducts(device, products).run(op);
      case GradientBatch op -> {
        productGroups.run(members(op, Matmul.class).stream().map(Product::of).toList());
        normalization.parameterGradients(members(op, Normalization.ParameterGradients.class));
      }

      case Quantize op -> new CudaQuantizer(device).run(op);

      case Evaluate op -> formulas.run(op);
      case Elementwise.Zero op -> new CudaElementwise(device).zero(op.x());
      case Elementwise.Copy op -> new CudaElementwise(device).copy(op.from(), op.to());

      case Attention.Pass op -> new CudaAttention(device).run(op);
      case Pages.Positions op -> new CudaAttention(device).positions(op);

      case Normalization.Forward op -> normalization.forward(op);
      case Normalization.Backward op -> normalization.backward(op);
      case Normalization.ParameterGradients op -> normalization.parameterGradients(List.of(op));

      case Softmax.Forward op -> new CudaSoftmax(device).forward(op);
      case Softmax.Backward op -> new CudaSoftmax(device).backward(op);

      case Gate.Forward op -> new CudaGate(device).forward(op);
      case Gate.Backward op -> new CudaGate(device).backward(op);

      case Embedding.Forward op -> new CudaEmbedding(device).forward(op);
      case Embedding.Backward op -> new CudaEmbedding(device).backward(op);

      case Loss.Smoothed op -> new CudaLoss(device).smoothed(op);
      case Loss.Consistent op -> new CudaLoss(device).consistent(op);
      case Loss.Total op -> new CudaLoss(device).total(op);

      case Optimizer.Step op -> optimizer.step(op);

      case Beams.Admit op -> new CudaBeams(device).admit(op);
      case Beams.Advance op -> new CudaBeams(device).advance(op);
    }
  }

  private static <T> List<T> members(GradientBatch batch, Class<T> kind) {
    return batch.members().stream().filter(kind::isInstance).map(kind::cast).toList();
  }
}
