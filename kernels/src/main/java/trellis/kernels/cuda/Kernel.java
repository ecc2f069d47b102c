package trellis.kernels.cuda;

import org.jspecify.annotations.Nullable;

/** A compiled {@code extern "C" __global__} function. */
public interface Kernel {
  /**
   * Launches on the selected lane. An empty grid does nothing.
   *
   * <p>An Integer or a Boolean becomes an {@code int}, a Float a {@code float}, a Long an {@code
   * int64_t}, a Matrix the prelude's {@code Matrix<T>}, and a TensorMap hopper.cuh's. Any other
   * record becomes a struct with the same fields in the same order, and null becomes all zeros.
   */
  void launch(Grid grid, @Nullable Object... arguments);
}
