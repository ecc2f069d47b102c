package trellis.kernels.cpu.matmul;

import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import trellis.kernels.TensorSource;
import trellis.kernels.WeightType;
import trellis.kernels.cpu.onednn.Method;
import trellis.kernels.cpu.onednn.OneDnn;
import trellis.kernels.cpu.runtime.Context;

/** Which code serves the products of each type on this processor. */
public record Arithmetic(
    Function<WeightType, Optional<DnnlEncoding>> encodings, Bf16Product.@Nullable Kernel training) {
  /** With the Vector API alone. */
  public static final Arithmetic IN_JAVA = new Arithmetic(_ -> Optional.empty(), null);

  /** Smaller matrices gain nothing from fewer bits. */
  private static final int SHORTEST_SIDE = 32;

  private static final Map<WeightType, Optional<DnnlEncoding>> FASTEST = new ConcurrentHashMap<>();

  /** With oneDNN where it loads and the processor suits it. Only BF16 also serves training. */
  public static Arithmetic fastest(WeightType precision) {
    Function<WeightType, Optional<DnnlEncoding>> encodings =
        type -> FASTEST.computeIfAbsent(type, Arithmetic::probe);
    return new Arithmetic(
        encodings,
        precision == WeightType.BF16 && encodings.apply(precision).isPresent()
            ? (tile, a, b, c, scratch) -> scratch.multiplier().multiply(tile, a, b, c)
            : null);
  }

  private static Optional<DnnlEncoding> probe(WeightType type) {
    return switch (type) {
      case BF16 ->
          OneDnn.get()
              .filter(dnnl -> dnnl.hasKernel(Method.BF16_MATMUL))
              .map(_ -> new Bf16Encoding());
      case INT8 ->
          OneDnn.get()
              .flatMap(
                  dnnl ->
                      Stream.of(Method.INT8_MATMUL, Method.INT8_CONVOLUTION)
                          .filter(dnnl::hasKernel)
                          .findFirst()
                          .map(method -> Int8Encoding.probe(dnnl, method)));
      default -> Optional.empty();
    };
  }

  public boolean usesOneDnn(WeightType type) {
    return encodings.apply(type.ofTables()).isPresent();
  }

  /** See {@link Device#pack}. */
  public CpuWeights pack(TensorSource from, WeightType asked, Context cpu) {
    WeightType type =
        Math.min(from.rows(), from.columns()) < SHORTEST_SIDE ? WeightType.F32 : asked;
    Optional<DnnlEncoding> encoding = encodings.apply(type);
    if (encoding.isPresent()) {
      return new DnnlWeights(from, encoding.get(), cpu).load(from, cpu);
    }
    return switch (type) {
      case F32 ->
          Bf16Weights.ifExact(from, cpu)
              .orElseGet(() -> new FloatWeights(from, cpu).load(from, cpu));
      case BF16, FP8 -> new Bf16Weights(from, cpu).load(from, cpu);
      case INT8, INT4 ->
          new GroupedWeights(from, type, encodings.apply(WeightType.INT8).orElse(null), cpu)
              .load(from, cpu);
    };
  }
}
