package trellis.kernels.cpu.runtime;

import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import trellis.kernels.DataType;
import trellis.kernels.cpu.onednn.Method;
import trellis.kernels.cpu.onednn.OneDnn;

/**
 * What serves a device's products in one precision.
 *
 * @param encoding for weights that are only read, if oneDNN has a kernel for this processor
 * @param training for other weights, which are multiplied in F32 if there is none
 */
public record Arithmetic(
    DataType precision, @Nullable DnnlEncoding encoding, Bf16Product.@Nullable Kernel training) {
  /** With the Vector API alone. */
  public static Arithmetic inJava(DataType precision) {
    return new Arithmetic(precision, null, null);
  }

  /** With oneDNN where it loads and the processor suits it. */
  public static Arithmetic fastest(DataType precision) {
    Optional<OneDnn> dnnl = precision == DataType.F32 ? Optional.empty() : OneDnn.get();
    if (dnnl.isEmpty()) {
      return inJava(precision);
    }
    if (precision == DataType.BF16) {
      return dnnl.get().hasKernel(Method.BF16_MATMUL)
          ? new Arithmetic(
              precision,
              new Bf16Encoding(),
              (tile, a, b, c, scratch) -> scratch.multiplier().multiply(tile, a, b, c))
          : inJava(precision);
    }
    return Stream.of(Method.INT8_MATMUL, Method.INT8_CONVOLUTION)
        .filter(dnnl.get()::hasKernel)
        .findFirst()
        .map(method -> new Arithmetic(precision, Int8Encoding.probe(dnnl.get(), method), null))
        .orElse(inJava(precision));
  }

  public boolean narrows(int rows, int columns) {
    return precision != DataType.F32 && NarrowWeights.suit(rows, columns);
  }

  NarrowWeights weights(int rows, int columns) {
    if (encoding != null) {
      return new DnnlWeights(rows, columns, OneDnn.get().orElseThrow(), encoding);
    }
    return precision == DataType.INT8
        ? new Int8Weights(rows, columns)
        : new Bf16Weights(rows, columns);
  }
}
