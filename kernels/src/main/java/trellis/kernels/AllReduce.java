package trellis.kernels;

import java.util.function.Consumer;

/** Sums over the devices of several processes, which must all ask for the same sums in order. */
public interface AllReduce extends AutoCloseable {
  /** A device's own connection to the others. */
  interface Link extends AllReduce {
    /** Its library, with the version. */
    String name();

    /** The action is given the reason if the connection breaks, perhaps on another thread. */
    void onFailure(Consumer<String> action);
  }

  /**
   * Replaces a dense F32 matrix by the sum of them all, on the selected lane. It can be captured.
   */
  void sum(Matrix values);

  /** Close whatever has captured a sum first, and the device afterwards. */
  @Override
  default void close() {}
}
