package trellis.kernels;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;

/**
 * A processor, its memory and its kernels.
 *
 * <p>Operations take effect in the order of their calls, though perhaps after the call returns. Any
 * thread may use a device, and calls take turns. The same inputs always give the same bits.
 *
 * <p>On a GPU, a matrix that is copied to or from the host must be dense.
 */
public interface Device extends AutoCloseable {
  /** For people, such as "cpu (2 threads)". */
  String name();

  /** The type of activations and of the working copy of weights: F32 or BF16. */
  DataType precision();

  /** The precision that was asked for: what frozen weights are packed in, unless told otherwise. */
  WeightType weightType();

  /** What sort of processor a device is. */
  enum Kind {
    CPU,
    GPU
  }

  /** For sizing work: a GPU wants far larger blocks than a CPU, whose caches are small. */
  Kind kind();

  /**
   * Whether the device plans work for each new shape, so that callers should use few. Such a device
   * also takes all the memory that some work needs when it is captured.
   */
  boolean plansEachShape();

  /** Whether calls return before their work is done, so that reading back stalls the device. */
  boolean isAsynchronous();

  /**
   * Allocates memory, which lives until it or the device is closed.
   *
   * @throws DeviceException.OutOfMemory if it does not fit
   */
  Buffer allocate(DataType type, long length);

  /** Allocates a dense matrix. */
  default Matrix allocate(DataType type, int rows, int columns) {
    return Matrix.of(allocate(type, (long) rows * columns), rows, columns);
  }

  /**
   * Takes weights that are only ever read, a piece at a time, and holds them once. The result is a
   * {@link PackedMatrix}, or a dense {@link Matrix} of the working type if that is the best layout.
   *
   * @param type a device may keep more bits than this has, or fewer if that loses nothing
   * @throws DeviceException.OutOfMemory if they do not fit
   */
  WeightMatrix pack(TensorSource from, WeightType type);

  /** What is allocated now, the most that ever was, and what more would fit, in bytes. */
  record Memory(long used, long peak, long available) {}

  Memory memory();

  /** Fills an F32 or BF16 matrix from the start of an array, which may be reused at once. */
  void write(Matrix to, float[] values);

  /**
   * Fills a dense F32 or BF16 matrix a piece at a time, so that a large one never fills the heap.
   */
  default void load(Matrix to, TensorSource from) {
    Matrix flat = to.reshape(1, Math.multiplyExact(from.rows(), from.columns()));
    float[] piece = new float[Math.min(flat.columns(), 1 << 18)];
    for (int first = 0, count; first < flat.columns(); first += count) {
      count = Math.min(piece.length, flat.columns() - first);
      from.read(first, count, piece);
      write(flat.columns(first, count), piece);
    }
  }

  /** Fills an I32 matrix from the start of an array, which may be reused at once. */
  void write(Matrix to, int[] values);

  /** Waits for earlier work, and returns an F32 or BF16 matrix, row after row. */
  float[] readFloats(Matrix from);

  /** Waits for earlier work, and returns an I32 matrix, row after row. */
  int[] readInts(Matrix from);

  /** Waits for earlier work. */
  void synchronize();

  /** Work that was captured once, to be run many times, while its memory is open. */
  interface Replay extends Runnable, AutoCloseable {
    @Override
    void close();
  }

  /**
   * Prepares work for repeated runs, without running it. A device may call {@code work} a few times
   * now, or once for each run. So it must issue the same operations every time, neither write from
   * nor read to the host, and keep whatever varies in device memory.
   */
  Replay capture(Runnable work);

  /**
   * Runs a check of the host's state that the next operations depend on: now or, in work that is
   * being captured, before each replay.
   */
  default void checkBeforeRunning(Runnable check) {
    check.run();
  }

  /** Runs work on lane 0, and returns the microseconds that the device took over it. */
  double time(Runnable work);

  /**
   * Like {@link #capture}, for work that changes no weights, biases or gains. A device may then
   * read those early, and fuse neighbouring operations.
   */
  default Replay captureInference(Runnable work) {
    return capture(work);
  }

  /** Like {@link #capture}, but each operation starts only once the one before it has ended. */
  default Replay captureInOrder(Runnable work) {
    return capture(work);
  }

  /**
   * Runs work whose products have a row for each of some I32 [1, rows] ids. Nothing will use a row
   * whose id is negative, so a device may leave it out.
   */
  default void sparingIdleRows(Matrix ids, Runnable work) {
    work.run();
  }

  /**
   * One operation's cost.
   *
   * @param section what {@link #section} was last given
   * @param bytes the size of its operands: the least that it can move
   * @param flops its arithmetic if it is a matrix product, and otherwise 0
   */
  record Timing(String kernel, String section, double microseconds, long bytes, long flops) {}

  /** Runs work that {@link #capture} would accept once, on one lane, and times each operation. */
  List<Timing> profile(Runnable work);

  /** Names the part of a model that the next operations belong to, for {@link #profile}. */
  void section(String name);

  Lanes lanes();

  /**
   * How many weights' gradients fill the device as a {@link GradientBatch}; 0 if it gains nothing.
   */
  default long gradientBatchWeights() {
    return 0;
  }

  /**
   * Carries an operation out, on the selected lane.
   *
   * @throws IllegalArgumentException if an operand has another working type, lies on another
   *     device, or holds an index that is out of range
   */
  void run(Op op);

  /** The device's own kernels for attention. */
  default Attention attention() {
    return this::run;
  }

  /** How many rows of partial sums a {@link Normalization.Backward} writes for so many of input. */
  int normPartialRows(int rows);

  /** The fastest kernel for each problem, by their names, as far as this device has timed them. */
  default Map<String, String> tunedChoices() {
    return Map.of();
  }

  /** Takes over {@link #tunedChoices}, since kernels round differently and a run should repeat. */
  default void adoptChoices(Map<String, String> earlier) {}

  /**
   * Connects this device to those of other processes, which all make this call.
   *
   * @param fromFirstRank gives every rank the bytes that rank 0 gave it
   * @return nothing if the device has no link of its own, so that sums must pass through the host
   * @throws DeviceException if the link's library is missing, or fails
   */
  default Optional<AllReduce.Link> joinRanks(
      int rank, int ranks, UnaryOperator<byte[]> fromFirstRank) {
    return Optional.empty();
  }

  /** Frees everything that the device holds. */
  @Override
  void close();
}
