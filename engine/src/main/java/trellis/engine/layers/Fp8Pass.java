package trellis.engine.layers;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import trellis.engine.Parameter;
import trellis.engine.Tape;
import trellis.kernels.DataType;
import trellis.kernels.Evaluate;
import trellis.kernels.Matmul;
import trellis.kernels.Matrix;
import trellis.kernels.Quantize;
import trellis.kernels.WeightType;

/**
 * A linear layer's three products in FP8. Each of their operands is rounded once, for two of them.
 */
record Fp8Pass(Tape tape, Kept x, Kept w, Parameter weight, @Nullable Parameter bias)
    implements LinearPass {
  /** What the backward pass needs of a rounded matrix. */
  record Kept(Matrix transposed, Matrix scale, @Nullable Matrix signs) {
    static Kept of(Tape tape, Matrix x, DataType type, boolean withSigns) {
      return new Kept(
          tape.newMatrix(type, x.columns(), Quantize.padded(x.rows())),
          tape.newMatrix(DataType.F32, 1, 1),
          withSigns ? tape.newMatrix(type, Quantize.signRows(x.rows()), x.columns()) : null);
    }

    Quantize.Cast from(Tape tape, Matrix x, @Nullable Matrix mask, @Nullable Matrix partialSums) {
      Matrix rounded = tape.newMatrix(transposed.type(), x.rows(), x.columns());
      return new Quantize.Cast(x, mask, rounded, transposed, scale, partialSums, signs);
    }
  }

  /** It holds for both layers of a feed-forward network, or for neither. */
  static boolean suits(Tape tape, Matrix x, Parameter weight) {
    return tape.isTraining()
        && tape.device().weightType() == WeightType.FP8
        && !weight.isFrozen()
        && x.rows() > 1
        && (weight.rows() | weight.columns()) % Quantize.MULTIPLE == 0;
  }

  static Fp8Pass of(
      Tape tape, Matrix x, boolean isReluOutput, Parameter weight, @Nullable Parameter bias) {
    return new Fp8Pass(
        tape,
        Kept.of(tape, x, DataType.FP8, isReluOutput),
        Kept.of(tape, weight.working(), DataType.FP8, false),
        weight,
        bias);
  }

  Fp8Pass forward(Matrix input, boolean relu, Matrix y, boolean accumulate) {
    Matrix added = bias == null ? null : bias.working();
    tape.scoped(
        () -> {
          Quantize.Cast a = x.from(tape, input, null, null);
          Quantize.Cast b = w.from(tape, weight.working(), null, null);
          tape.device().run(new Quantize(List.of(a, b)));
          tape.device()
              .run(
                  new Matmul.Scaled(
                      a.rounded(), a.scale(), b.rounded(), b.scale(), added, relu, y, accumulate));
        });
    return this;
  }

  @Override
  public List<Matrix> saved() {
    return Stream.of(x.transposed(), x.scale(), x.signs(), w.transposed(), w.scale())
        .filter(Objects::nonNull)
        .toList();
  }

  /** It has its own rounded copy. */
  @Override
  public Fp8Pass withInput(Matrix again) {
    return this;
  }

  @Override
  public Matrix reluMask() {
    return Objects.requireNonNull(x.signs());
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
    Kept d = Kept.of(tape, dy, DataType.FP8_WIDE, false);
    tape.scoped(
        () -> {
          Quantize.Cast cast = d.from(tape, dy, reluAfter, sums);
          tape.device().run(new Quantize(List.of(cast)));
          multiply(cast.rounded(), d, w, dx, addsToDx);
        });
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

  private void multiply(Matrix gradient, Kept d, Kept other, Matrix out, boolean adds) {
    tape.device()
        .run(
            new Matmul.Scaled(
                gradient, d.scale(), other.transposed(), other.scale(), null, false, out, adds));
  }
}
