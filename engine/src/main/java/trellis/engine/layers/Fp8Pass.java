package trellis.engine.layers;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import trellis.engine.Parameter;
import trellis.engine.Tape;
import trellis.kernels.DataType;
import trellis.kernels.Evaluate;
import trellis.kernels.Matmul;
import trellis.kernels.Matrix;
import trellis.kernels.Quantize;

/**
 * A linear layer's three products in FP8. Each of their operands is rounded once, for two of them.
 */
record Fp8Pass(Tape tape, Quantize x, Quantize w, Parameter weight, @Nullable Parameter bias)
    implements LinearPass {
  /** It holds for both layers of a feed-forward network, or for neither. */
  static boolean suits(Tape tape, Matrix x, Parameter weight) {
    return tape.isTraining()
        && tape.device().productPrecision() == DataType.FP8
        && x.rows() > 1
        && (weight.rows() | weight.columns()) % Quantize.MULTIPLE == 0;
  }

  static Fp8Pass of(Tape tape, Matrix x, Parameter weight, @Nullable Parameter bias) {
    return new Fp8Pass(
        tape,
        round(tape, x, DataType.FP8, null, null),
        round(tape, weight.working(), DataType.FP8, null, null),
        weight,
        bias);
  }

  private static Quantize round(
      Tape tape, Matrix x, DataType type, @Nullable Matrix mask, @Nullable Matrix partialSums) {
    Quantize op =
        new Quantize(
            x,
            mask,
            tape.newMatrix(type, x.rows(), x.columns()),
            tape.newMatrix(type, x.columns(), Quantize.padded(x.rows())),
            tape.newMatrix(DataType.F32, 1, 1),
            partialSums);
    tape.device().run(op);
    return op;
  }

  Fp8Pass forward(boolean relu, Matrix y, boolean accumulate) {
    Matrix added = bias == null ? null : bias.working();
    tape.device()
        .run(
            new Matmul.Scaled(
                x.rounded(), x.scale(), w.rounded(), w.scale(), added, relu, y, accumulate));
    return this;
  }

  @Override
  public List<Matrix> saved() {
    return List.of(x.transposed(), x.scale(), w.transposed(), w.scale());
  }

  @Override
  public void backward(
      Matrix dy,
      @Nullable Matrix reluAfter,
      Matrix dx,
      @Nullable Matrix reluBefore,
      boolean addsToDx) {
    Matrix sums =
        bias == null
            ? null
            : tape.newMatrix(DataType.F32, Quantize.partialRows(dy.rows()), dy.columns());
    Quantize d = round(tape, dy, DataType.FP8_WIDE, reluAfter, sums);
    multiply(d.rounded(), d, w, dx, addsToDx);
    List<Matrix> reads =
        new ArrayList<>(List.of(d.transposed(), d.scale(), x.transposed(), x.scale()));
    if (sums != null) {
      reads.add(sums);
    }
    tape.addGradients(
        bias == null ? List.of(weight) : List.of(weight, bias),
        reads,
        accumulate -> {
          multiply(d.transposed(), d, x, weight.gradient(), accumulate);
          if (bias != null && sums != null) {
            tape.device()
                .run(Evaluate.copy(new Evaluate.Values(sums), bias.gradient(), accumulate));
          }
        });
  }

  private void multiply(Matrix gradient, Quantize d, Quantize other, Matrix out, boolean adds) {
    tape.device()
        .run(
            new Matmul.Scaled(
                gradient, d.scale(), other.transposed(), other.scale(), null, false, out, adds));
  }
}
