package trellis.engine;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import trellis.kernels.DataType;
import trellis.kernels.Elementwise;
import trellis.kernels.Evaluate;
import trellis.kernels.Matrix;

/**
 * A matrix [rows, columns] in a {@link Tape}'s computation. It lives until its scope or tape ends.
 * It has the device's working type, except that a total, such as a loss, is F32, and so is what
 * {@link Operations#cast} has made so.
 */
public final class Tensor implements Argument {
  /** Writes an operation's share of a gradient. */
  public interface GradientWriter {
    void write(Matrix gradient, boolean accumulate);
  }

  private final Tape tape;
  private final Matrix value;
  private final DataType gradientType;
  private final int lane;
  private final @Nullable Tensor whole;
  private final int firstColumn;
  private final List<Tensor> parts = new ArrayList<>();
  private @Nullable Matrix gradient;
  private boolean gradientWritten;
  private boolean gradientReleased;
  private boolean released;

  Tensor(Tape tape, Matrix value, DataType gradientType, int lane) {
    this(tape, value, gradientType, lane, null, 0);
  }

  private Tensor(
      Tape tape,
      Matrix value,
      DataType gradientType,
      int lane,
      @Nullable Tensor whole,
      int firstColumn) {
    this.tape = tape;
    this.value = value;
    this.gradientType = gradientType;
    this.lane = lane;
    this.whole = whole;
    this.firstColumn = firstColumn;
  }

  public Tape tape() {
    return tape;
  }

  public int rows() {
    return value.rows();
  }

  public int columns() {
    return value.columns();
  }

  /** Where the values lie. A backward pass that reads them must {@link Tape#record} them. */
  public Matrix value() {
    if (root().released) {
      throw new IllegalStateException(this + " is closed: its scope or its tape has ended");
    }
    tape.prepareToRead(root(), lane);
    return value;
  }

  /** The values of an operand that must share another's tape. */
  public Matrix valueBeside(Tensor other) {
    other.tape.requireOwn(this);
    return value();
  }

  /** Copies the values to the host, row after row. */
  public float[] toArray() {
    return tape.read(value());
  }

  /** Copies the gradient of a {@link Tape#variable} to the host, after the backward pass. */
  public float[] gradientToArray() {
    return tape.read(gradient());
  }

  /** The one value of a [1, 1] tensor, such as a loss. It waits for the device. */
  public float toFloat() {
    value().requireShape("a scalar", 1, 1);
    return toArray()[0];
  }

  /** Differentiates this [1, 1] tensor. See {@link Tape#backward()}. */
  public void backward() {
    value().requireShape("a loss, such as a sum or a mean,", 1, 1);
    var one = new Evaluate.Scalar(1);
    addGradient((to, accumulate) -> tape.device().run(Evaluate.copy(one, to, accumulate)));
    tape.backward();
  }

  /** How many heads of this size the columns hold. */
  public int heads(int headSize) {
    if (headSize < 1 || columns() % headSize != 0) {
      throw new IllegalArgumentException(this + " is not made of heads of " + headSize);
    }
    return columns() / headSize;
  }

  /** Equal slices of the columns, which share this tensor's memory. */
  public List<Tensor> split(int count) {
    if (count < 1 || columns() % count != 0) {
      throw new IllegalArgumentException("cannot split " + this + " into " + count);
    }
    int[] widths = new int[count];
    Arrays.fill(widths, columns() / count);
    return splitWidths(widths);
  }

  /** Slices with these widths, which share this tensor's memory. A tensor has only one split. */
  public List<Tensor> splitWidths(int... widths) {
    boolean fits = parts.isEmpty() || parts.size() == widths.length;
    long total = 0;
    for (int i = 0; fits && i < widths.length; i++) {
      fits = widths[i] >= 0 && (parts.isEmpty() || parts.get(i).columns() == widths[i]);
      total += widths[i];
    }
    if (!fits || total != columns()) {
      throw new IllegalArgumentException(
          "cannot split "
              + this
              + " into "
              + Arrays.toString(widths)
              + (parts.isEmpty() ? "" : " as well"));
    }
    for (int i = parts.size(), first = 0; i < widths.length; first += widths[i++]) {
      parts.add(new Tensor(tape, value.columns(first, widths[i]), gradientType, lane, this, first));
    }
    return List.copyOf(parts);
  }

  /** Whether any gradient has reached this tensor. */
  public boolean hasGradient() {
    return isCovered() || parts.stream().anyMatch(Tensor::hasGradient);
  }

  /** The gradient so far: zeros if none has arrived. */
  public Matrix gradient() {
    if (!isCovered()) {
      if (parts.isEmpty() || !hasGradient()) {
        tape.device().run(new Elementwise.Zero(gradientMemory()));
      } else {
        parts.forEach(Tensor::gradient);
      }
      gradientWritten = true;
    }
    return gradientMemory();
  }

  /** Adds to the gradient, with a kernel that can accumulate. */
  public void addGradient(GradientWriter writer) {
    boolean accumulate = hasGradient();
    Matrix target = accumulate ? gradient() : gradientMemory();
    gradientWritten = true;
    writer.write(target, accumulate);
  }

  /** Adds to the gradient, with a kernel that can only overwrite. */
  public void addGradientBy(Consumer<Matrix> writer) {
    addGradient(
        (target, accumulate) -> {
          Matrix share = accumulate ? tape.borrow(gradientType, rows(), columns()) : target;
          writer.accept(share);
          if (accumulate) {
            tape.copy(share, target, true);
            tape.giveBack(share);
          }
        });
  }

  /** Adds to several tensors' gradients, with one kernel that overwrites a matrix for each. */
  public static void addGradientsBy(List<Tensor> tensors, Consumer<List<Matrix>> writer) {
    collect(tensors, new ArrayList<>(), writer);
  }

  private static void collect(
      List<Tensor> tensors, List<Matrix> found, Consumer<List<Matrix>> writer) {
    if (found.size() == tensors.size()) {
      writer.accept(found);
      return;
    }
    tensors
        .get(found.size())
        .addGradientBy(
            target -> {
              found.add(target);
              collect(tensors, found, writer);
            });
  }

  private boolean isCovered() {
    return gradientWritten || (whole != null && whole.isCovered());
  }

  private Matrix gradientMemory() {
    if (whole != null) {
      return whole.gradientMemory().columns(firstColumn, columns());
    }
    tape.requireTraining();
    if (gradientReleased) {
      throw new IllegalStateException(
          "the backward pass has used and freed the gradient of "
              + this
              + ": only variables keep theirs");
    }
    if (gradient == null) {
      gradient = tape.borrow(gradientType, rows(), columns());
    }
    return gradient;
  }

  long gradientBytes() {
    return value.size() * gradientType.bytes();
  }

  Tensor root() {
    return whole == null ? this : whole.root();
  }

  void releaseValue() {
    released = true;
    tape.releaseValue(value, lane);
  }

  /** Lets work read a value again whose scope has ended, but whose memory was saved. */
  void reopen() {
    root().released = false;
  }

  void releaseGradient() {
    gradientReleased = true;
    if (gradient != null) {
      tape.giveBack(gradient);
      gradient = null;
    }
  }

  @Override
  public String toString() {
    return "tensor " + value;
  }
}
