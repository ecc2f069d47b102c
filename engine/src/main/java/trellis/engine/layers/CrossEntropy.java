package trellis.engine.layers;

import static trellis.kernels.formula.Functions.constant;
import static trellis.kernels.formula.Functions.maximum;
import static trellis.kernels.formula.Functions.square;
import static trellis.kernels.formula.Functions.tanh;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import trellis.engine.Argument;
import trellis.engine.Formula;
import trellis.engine.Parameter;
import trellis.engine.Tape;
import trellis.engine.Tensor;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.Elementwise;
import trellis.kernels.Evaluate;
import trellis.kernels.Loss;
import trellis.kernels.Matmul;
import trellis.kernels.Matrix;
import trellis.kernels.formula.Expression;

/**
 * An output layer and its label-smoothed loss, summed over rows. The logits are the largest matrix
 * of an update, so they are made a block of rows at a time and differentiated at once, in place.
 *
 * @param output the weights [at least classes, width]
 * @param bias [1, the weights' rows], added to the logits; null for none
 * @param cap logits become {@code cap * tanh(logit / cap)}; 0 to leave them
 */
public record CrossEntropy(
    Parameter output, @Nullable Parameter bias, int classes, float smoothing, float cap) {
  private static final Formula CAPPED = Formula.of(CrossEntropy::capped).named("cap");

  private static final Formula THROUGH_CAP =
      Formula.of((d, capped, cap) -> d.minus(d.times(square(capped.dividedBy(cap)))))
          .named("cap gradient");
  private static final long GPU_BLOCK_BYTES = 224L << 20;
  private static final int CPU_BLOCK_ROWS = 512;

  private static final Formula WEIGHTED = Formula.of((x, weight) -> x.times(weight)).named("weigh");
  private static final Formula COUNTED =
      Formula.of((_, target) -> target.atLeast(0)).named("count");
  private static final Formula MEAN =
      Formula.of((sum, count) -> sum.dividedBy(maximum(count, constant(1)))).named("mean loss");

  /** An output layer with no cap. */
  public CrossEntropy(Parameter output, @Nullable Parameter bias, int classes, float smoothing) {
    this(output, bias, classes, smoothing, 0);
  }

  /** An output layer with no bias. */
  public CrossEntropy(Parameter output, int classes, float smoothing) {
    this(output, null, classes, smoothing, 0);
  }

  /** A logit under its cap. */
  public static Expression capped(Expression logit, Expression cap) {
    return tanh(logit.dividedBy(cap)).times(cap);
  }

  /** Uses the gradient of a block's logits, which is gone once the next block starts. */
  private interface BlockGradient {
    void use(int firstRow, Matrix x, Matrix dLogits);
  }

  /**
   * Asks for agreement between two dropout passes over each token (R-Drop).
   *
   * @param twins I32 [1, rows]: the other row that holds the same token
   */
  public record Consistency(Matrix twins, float weight) {}

  /**
   * The loss summed over rows, as a scalar tensor that can be weighted and added to others.
   *
   * @param targets I32 [1, rows]; a row whose target is negative does not count
   */
  public Tensor sum(Tensor hidden, Matrix targets) {
    Tape tape = hidden.tape();
    Device device = tape.device();
    Matrix losses = newLosses(hidden, targets);
    Tensor sum = tape.newScalar();
    if (tape.isTraining() && hidden.rows() > 0) {
      // The loss's weight is not yet known, so both gradients wait here to be scaled by it.
      Matrix dHidden = tape.newMatrix(device.precision(), hidden.rows(), hidden.columns());
      Matrix dOutput =
          tape.newMatrix(DataType.F32, output.isFrozen() ? 1 : output.rows(), output.columns());
      Matrix dBias = bias == null ? null : tape.newMatrix(DataType.F32, 1, output.rows());
      eachBlock(
          hidden,
          targets,
          null,
          losses,
          (first, x, d) -> {
            inputGradient(device, d, dHidden.rows(first, x.rows()));
            if (!output.isFrozen()) {
              device.run(new Matmul.WeightGradient(d, x, dOutput, dBias, first > 0));
            }
          });
      tape.record(
          List.of(sum),
          dBias == null ? List.of(dHidden, dOutput) : List.of(dHidden, dOutput, dBias),
          () -> {
            Matrix weight = sum.gradient();
            hidden.addGradient((to, adds) -> device.run(weighted(dHidden, weight, to, adds)));
            tape.addGradients(
                List.of(output),
                List.of(dOutput, weight),
                adds -> device.run(weighted(dOutput, weight, output.gradient(), adds)));
            if (bias != null && dBias != null) {
              tape.addGradients(
                  List.of(bias),
                  List.of(dBias, weight),
                  adds -> device.run(weighted(dBias, weight, bias.gradient(), adds)));
            }
          });
    } else {
      eachBlock(hidden, targets, null, losses, null);
    }
    device.run(Evaluate.copy(new Evaluate.Values(losses.columns(0, 1)), sum.value(), false));
    return sum;
  }

  /** The same, divided by the number of rows that count. It is 0 if none does. */
  public Tensor mean(Tensor hidden, Matrix targets) {
    Tensor sum = sum(hidden, targets);
    return MEAN.apply(sum, COUNTED.applyAndSumRows(sum, Argument.perRow(targets)));
  }

  private static Evaluate weighted(Matrix x, Matrix weight, Matrix to, boolean accumulate) {
    return new Evaluate(
        WEIGHTED.forward(),
        new Evaluate.Frame(x.rows(), 1, x.columns()),
        List.of(new Evaluate.Values(x), new Evaluate.Values(weight)),
        List.of(new Evaluate.Output(to, accumulate)));
  }

  /**
   * Computes each row's loss and, on a training tape, makes their sum what {@link Tape#backward()}
   * starts from. Its weight is 1, which spares it the second copy of each gradient that {@link
   * #sum} needs.
   *
   * @param targets I32 [1, rows]; a row whose target is negative does not count
   * @return F32 [rows, 2]: each row's loss, and its target's negative log-probability
   */
  public Matrix apply(Tensor hidden, Matrix targets, @Nullable Consistency consistency) {
    Matrix losses = newLosses(hidden, targets);
    if (hidden.tape().isTraining()) {
      hidden.addGradientBy(
          dHidden -> eachBlock(hidden, targets, consistency, losses, atOnce(hidden, dHidden)));
    } else {
      eachBlock(hidden, targets, null, losses, null);
    }
    return losses;
  }

  private BlockGradient atOnce(Tensor hidden, Matrix dHidden) {
    Tape tape = hidden.tape();
    return (first, x, d) -> {
      inputGradient(tape.device(), d, dHidden.rows(first, x.rows()));
      // In turn, since it fills the device, and the next block or layer wants the logits' memory.
      Matrix dBias = bias == null ? null : bias.gradient();
      tape.addGradientsNow(
          bias == null ? List.of(output) : List.of(output, bias),
          adds ->
              tape.device().run(new Matmul.WeightGradient(d, x, output.gradient(), dBias, adds)));
    };
  }

  private Matrix newLosses(Tensor hidden, Matrix targets) {
    hidden.value().requireShape("the hidden states", targets.columns(), output.columns());
    return hidden.tape().newMatrix(DataType.F32, hidden.rows(), 2);
  }

  private void inputGradient(Device device, Matrix dLogits, Matrix dHidden) {
    device.run(new Matmul.InputGradient(dLogits, output.weights(), dHidden, false));
  }

  private void eachBlock(
      Tensor hidden,
      Matrix targets,
      @Nullable Consistency consistency,
      Matrix losses,
      @Nullable BlockGradient gradient) {
    Tape tape = hidden.tape();
    Device device = tape.device();
    // Twins may lie anywhere in the batch, so they take one block.
    int blockRows = consistency != null ? hidden.rows() : blockRows(device, hidden.rows());
    tape.scoped(
        () -> {
          Matrix block = tape.newMatrix(device.precision(), blockRows, output.rows());
          // The loss overwrites the logits, which the cap's derivative needs.
          Matrix kept =
              cap > 0 && gradient != null
                  ? tape.newMatrix(device.precision(), blockRows, output.rows())
                  : null;
          for (int first = 0; first < hidden.rows(); first += blockRows) {
            int rows = Math.min(blockRows, hidden.rows() - first);
            Matrix x = hidden.value().rows(first, rows);
            Matrix logits = block.rows(0, rows);
            device.run(
                new Matmul.Forward(
                    x,
                    output.weights(),
                    bias == null ? null : bias.working(),
                    false,
                    logits,
                    false));
            if (cap > 0) {
              device.run(withCap(CAPPED, logits, logits));
            }
            if (kept != null) {
              device.run(new Elementwise.Copy(logits, kept.rows(0, rows)));
            }
            if (consistency != null) {
              device.run(
                  new Loss.Consistent(
                      logits,
                      targets,
                      consistency.twins(),
                      classes,
                      smoothing,
                      consistency.weight(),
                      losses));
            } else {
              device.run(
                  new Loss.Smoothed(
                      logits,
                      targets.columns(first, rows),
                      classes,
                      smoothing,
                      losses.rows(first, rows),
                      gradient != null));
            }
            if (kept != null) {
              device.run(withCap(THROUGH_CAP, logits, logits, kept.rows(0, rows)));
            }
            if (gradient != null) {
              gradient.use(first, x, logits);
            }
          }
        });
  }

  private Evaluate withCap(Formula formula, Matrix to, Matrix... from) {
    List<Evaluate.Input> inputs = new ArrayList<>();
    Stream.of(from).forEach(matrix -> inputs.add(new Evaluate.Values(matrix)));
    inputs.add(new Evaluate.Scalar(cap));
    return new Evaluate(
        formula.forward(),
        new Evaluate.Frame(to.rows(), 1, to.columns()),
        inputs,
        List.of(new Evaluate.Output(to, false)));
  }

  private int blockRows(Device device, int rows) {
    long most =
        device.kind() == Device.Kind.GPU
            ? Math.max(1, GPU_BLOCK_BYTES / ((long) output.rows() * device.precision().bytes()))
            : CPU_BLOCK_ROWS;
    long blocks = Math.max(1, Math.ceilDiv(rows, most));
    return (int) Math.min(rows, Math.ceilDiv(rows, 128 * blocks) * 128);
  }
}
