package trellis.kernels.cuda.matmul;

import java.util.function.BiFunction;
import trellis.kernels.Matmul;
import trellis.kernels.Matrix;
import trellis.kernels.PackedMatrix;
import trellis.kernels.cuda.rowwise.CudaElementwise;
import trellis.kernels.cuda.rowwise.CudaEmbedding;
import trellis.kernels.cuda.runtime.CudaContext;
import trellis.kernels.cuda.runtime.CudaMemory;
import trellis.kernels.cuda.runtime.CudaWeights;

/**
 * Products with narrow weights, by way of scratch in the working type. With many rows, unpacking
 * costs little beside the product.
 */
public record UnpackedProducts(CudaContext device, CudaProducts products) {
  /** In BF16, so many weights stay in an H100's cache until the product reads them. */
  private static final int WEIGHTS_AT_ONCE = 1 << 24;

  /** Apart from those of attention. */
  private static final int SCRATCH = Integer.MIN_VALUE;

  /** Carries any product out, whether or not its weights are packed. */
  public void run(Matmul any) {
    switch (any) {
      case Matmul.Forward(var x, PackedMatrix weights, var bias, var relu, var y, var adds) ->
          inPieces(
              weights,
              (piece, first) ->
                  new Matmul.Forward(
                      x,
                      piece,
                      bias == null ? null : bias.columns(first, piece.rows()),
                      relu,
                      y.columns(first, piece.rows()),
                      adds));
      case Matmul.InputGradient(var dy, PackedMatrix weights, var dx, var adds) ->
          inputGradient(dy, weights, dx, adds);
      case Matmul.InputGradientThroughRelu(var dy, PackedMatrix weights, var x, var dx) -> {
        inputGradient(dy, weights, dx, false);
        new CudaElementwise(device).reluBackward(x, dx);
      }
      default -> products.run(Product.of(any));
    }
  }

  private void inputGradient(Matrix dy, PackedMatrix weights, Matrix dx, boolean adds) {
    inPieces(
        weights,
        (piece, first) ->
            new Matmul.InputGradient(
                dy.columns(first, piece.rows()), piece, dx, adds || first > 0));
  }

  private void inPieces(PackedMatrix weights, BiFunction<Matrix, Integer, Matmul> ofPiece) {
    int most =
        Math.max(1, WEIGHTS_AT_ONCE / weights.columns() / CudaMemory.VECTOR) * CudaMemory.VECTOR;
    for (int first = 0; first == 0 || first < weights.rows(); first += most) {
      int count = Math.min(most, weights.rows() - first);
      Matrix piece = Stacks.of(device).scratch(SCRATCH, count, weights.columns());
      new CudaEmbedding(device)
          .unpack(CudaWeights.of(weights).rows(first, count), CudaWeights.bits(weights), piece);
      products.run(Product.of(ofPiece.apply(piece, first)));
    }
  }
}
