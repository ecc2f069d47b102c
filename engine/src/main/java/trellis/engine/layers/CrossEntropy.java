package trellis.engine.layers;

import java.util.List;
import org.jspecify.annotations.Nullable;
import trellis.engine.Parameter;
import trellis.engine.Tape;
import trellis.engine.Tensor;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.Loss;
import trellis.kernels.Matmul;
import trellis.kernels.Matrix;

/**
 * An output layer and its label-smoothed loss, summed over rows. The logits are the largest matrix
 * of an update, so they are made a block of rows at a time and differentiated at once, in place.
 *
 * @param output the weights [at least classes, width]
 */
public record CrossEntropy(Parameter output, int classes, float smoothing) {
  private static final long GPU_BLOCK_BYTES = 256L << 20;
  private static final int CPU_BLOCK_ROWS = 512;

  /**
   * Asks for agreement between two dropout passes over each token (R-Drop).
   *
   * @param twins I32 [1, rows]: the other row that holds the same token
   */
  public record Consistency(Matrix twins, float weight) {}

  /**
   * Computes the loss and, on a training tape, makes it what {@link Tape#backward()} starts from.
   *
   * @param targets I32 [1, rows]; a row whose target is negative does not count
   * @return F32 [rows, 2]: each row's loss, and its target's negative log-probability
   */
  public Matrix apply(Tensor hidden, Matrix targets, @Nullable Consistency consistency) {
    Tape tape = hidden.tape();
    hidden.value().requireShape("the hidden states", targets.columns(), output.columns());
    Matrix losses = tape.newMatrix(DataType.F32, hidden.rows(), 2);
    if (tape.isTraining()) {
      hidden.addGradientBy(dHidden -> eachBlock(hidden, targets, consistency, losses, dHidden));
    } else {
      eachBlock(hidden, targets, null, losses, null);
    }
    return losses;
  }

  private void eachBlock(
      Tensor hidden,
      Matrix targets,
      @Nullable Consistency consistency,
      Matrix losses,
      @Nullable Matrix dHidden) {
    Tape tape = hidden.tape();
    Device device = tape.device();
    // Twins may lie anywhere in the batch, so they take one block.
    int blockRows = consistency != null ? hidden.rows() : blockRows(device, hidden.rows());
    tape.scoped(
        () -> {
          Matrix block = tape.newMatrix(device.precision(), blockRows, output.rows());
          for (int first = 0; first < hidden.rows(); first += blockRows) {
            int rows = Math.min(blockRows, hidden.rows() - first);
            Matrix x = hidden.value().rows(first, rows);
            Matrix logits = block.rows(0, rows);
            device.run(new Matmul.Forward(x, output.working(), null, false, logits, false));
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
                      dHidden != null));
            }
            if (dHidden != null) {
              device.run(
                  new Matmul.InputGradient(
                      logits, output.working(), dHidden.rows(first, rows), false));
              Tape.ParameterWriter writer =
                  accumulate ->
                      device.run(
                          new Matmul.WeightGradient(
                              logits, x, output.gradient(), null, accumulate));
              if (first + rows == hidden.rows()) {
                tape.addGradients(List.of(output), List.of(logits, x), writer);
              } else { // The next block overwrites these logits.
                tape.addGradientsNow(List.of(output), writer);
              }
            }
          }
        });
  }

  private int blockRows(Device device, int rows) {
    long most =
        device.isAsynchronous()
            ? Math.max(1, GPU_BLOCK_BYTES / ((long) output.rows() * device.precision().bytes()))
            : CPU_BLOCK_ROWS;
    long blocks = Math.max(1, Math.ceilDiv(rows, most));
    return (int) Math.min(rows, Math.ceilDiv(rows, 128 * blocks) * 128);
  }
}
