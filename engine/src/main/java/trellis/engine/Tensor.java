package trellis.engine;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import trellis.kernels.Elementwise;
import trellis.kernels.Matrix;

/**
 * A matrix [rows, columns] in a {@link Tape}'s computation. It lives until its scope or tape ends.
 */
public final class Tensor {
  /** Writes an operation's share of a gradient. */
  public interface GradientWriter {
    void write(Matrix gradient, boolean accumulate);
  }

  private final Tape tape;
  private final Matrix value;
  private final int lane;
  private final @Nullable Tensor whole;
  private final int firstColumn;
  private final List<Tensor> parts = new ArrayList<>();
  private @Nullable Matrix gradient;
  private boolean gradientWritten;
  private boolean gradientReleased;
  private boolean released;

  Tensor(Tape tape, Matrix value, int lane) {
    this(tape, value, lane, null, 0);
  }

  private Tensor(Tape tape, Matrix value, int lane, @Nullable Tensor whole, int firstColumn) {
    this.tape = tape;
    this.value = value;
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

  /** Equal slices of the columns, which share this tensor's memory. */
  public List<Tensor> split(int count) {
    if (count < 1 || columns() % count != 0 || !(parts.isEmpty() || parts.size() == count)) {
      throw new IllegalArgumentException("cannot split " + this + " into " + count);
    }
    int width = columns() / count;
    for (int i = parts.size(); i < count; i++) {
      parts.add(new Tensor(tape, value.columns(i * width, width), lane, this, i * width));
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
          Matrix share = accumulate ? tape.borrow(value.type(), rows(), columns()) : target;
          writer.accept(share);
          if (accumulate) {
            tape.device().run(new Elementwise.Combine(1, target, 1, share, target));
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
      gradient = tape.borrow(value.type(), rows(), columns());
    }
    return gradient;
  }

  Tensor root() {
    return whole == null ? this : whole.root();
  }

  void releaseValue() {
    released = true;
    tape.awaitLane(lane);
    tape.giveBack(value);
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
