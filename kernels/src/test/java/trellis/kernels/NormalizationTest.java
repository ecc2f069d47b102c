package trellis.kernels;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.util.Arrays;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import trellis.kernels.Normalization.Branch;

class NormalizationTest extends RowCases {
  /** In BF16, the sum may be rounded before it is normalised. */
  private static final double ROUNDINGS = 6;

  /** Each row's mean and reciprocal standard deviation. */
  private static double[][] statistics(double[][] sum) {
    return Stream.of(sum)
        .map(
            row -> {
              double mean = Arrays.stream(row).sum() / row.length;
              double variance =
                  Arrays.stream(row).map(x -> (x - mean) * (x - mean)).sum() / row.length;
              return new double[] {mean, 1 / Math.sqrt(variance + 1e-5)};
            })
        .toArray(double[][]::new);
  }

  private static double[][] standardize(double[][] sum) {
    double[][] statistics = statistics(sum);
    return Grid.like(sum, (r, c) -> (sum[r][c] - statistics[r][0]) * statistics[r][1]);
  }

  private static double[][] normalize(double[][] sum, double[][] gain, double[][] shift) {
    double[][] standard = standardize(sum);
    return Grid.like(sum, (r, c) -> standard[r][c] * gain[0][c] + shift[0][c]);
  }

  private static double[][] gradientOfSum(double[][] sum, double[][] gain, double[][] dOut) {
    int n = sum[0].length;
    double[][] statistics = statistics(sum);
    double[][] standard = standardize(sum);
    double[][] d = Grid.like(dOut, (r, c) -> dOut[r][c] * gain[0][c]);
    double[][] means =
        Grid.of(
            d.length,
            2,
            (r, c) -> c == 0 ? Arrays.stream(d[r]).sum() / n : Grid.dot(d[r], standard[r]) / n);
    return Grid.like(
        d, (r, c) -> statistics[r][1] * (d[r][c] - means[r][0] - standard[r][c] * means[r][1]));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("shapes")
  void forward(Shape shape) {
    sliced = shape.sliced();
    int rows = shape.rows();
    int width = shape.width();
    double[][] residual = normal(rows, width);
    double[][] values = normal(rows, width);
    double[][] bias = normal(1, width);
    double[][] gain = normal(1, width);
    double[][] shift = normal(1, width);
    for (String parts :
        new String[] {
          "alone", "sum", "branch", "branch bias sum", "branch dropout", "branch bias dropout sum"
        }) {
      Dropout dropout = dropout(parts.contains("dropout") ? 0.3f : 0);
      double[][] mask = mask(dropout, rows, width);
      boolean biased = parts.contains("bias");
      Branch branch =
          parts.contains("branch")
              ? new Branch(put(values), biased ? putF32(bias) : null, dropout)
              : null;
      double[][] expectedSum =
          branch == null
              ? residual
              : Grid.like(
                  mask,
                  (r, c) ->
                      residual[r][c] + mask[r][c] * (values[r][c] + (biased ? bias[0][c] : 0)));
      Matrix sum = parts.contains("sum") ? poisoned(rows, width) : null;
      Matrix out = poisoned(rows, width);
      Matrix statistics = poisonedF32(rows, 2);

      device.run(
          new Normalization.Forward(
              put(residual), branch, putF32(gain), putF32(shift), sum, out, statistics));

      if (sum != null) {
        assertClose(parts + ": sum", expectedSum, sum);
      }
      assertClose(
          parts + ": statistics", statistics(expectedSum), statistics, branch == null ? 0 : 1);
      assertClose(
          parts + ": out",
          normalize(expectedSum, gain, shift),
          out,
          branch == null ? 0 : ROUNDINGS);
    }
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("shapes")
  void backward(Shape shape) {
    sliced = shape.sliced();
    int rows = shape.rows();
    int width = shape.width();
    double[][] sum = normal(rows, width, 2);
    double[][] gain = normal(1, width);
    double[][] dOut = normal(rows, width);
    double[][] direct = normal(rows, width);
    double[][] throughNorm = gradientOfSum(sum, gain, dOut);
    double[][] dGain = Grid.sumOfRows(Grid.times(dOut, standardize(sum)));
    double[][] dShift = Grid.sumOfRows(dOut);
    assertIsGradient(throughNorm, sum, at -> Grid.dot(dOut, normalize(at, gain, gain)));
    assertIsGradient(dGain, gain, at -> Grid.dot(dOut, normalize(sum, at, gain)));
    assertIsGradient(dShift, gain, at -> Grid.dot(dOut, normalize(sum, gain, at)));
    for (String parts :
        new String[] {"alone", "direct", "branch", "branch dropout", "branch dropout direct"}) {
      Dropout dropout = dropout(parts.contains("dropout") ? 0.3f : 0);
      Matrix dSum = parts.contains("direct") ? put(direct) : null;
      Matrix dResidual = poisoned(rows, width);
      Matrix dBranch = parts.contains("branch") ? poisoned(rows, width) : null;
      Matrix partials = poisonedF32(device.normPartialRows(rows), 3 * width);
      device.run(
          new Normalization.Backward(
              put(dOut),
              dSum,
              put(sum),
              putF32(statistics(sum)),
              putF32(gain),
              null,
              dropout,
              dResidual,
              dBranch,
              partials));

      double[][] expected = dSum == null ? throughNorm : Grid.plus(throughNorm, direct);
      double[][] expectedBranch = Grid.times(expected, mask(dropout, rows, width));
      assertClose(parts + ": dResidual", expected, dResidual);
      if (dBranch != null) {
        assertClose(parts + ": dBranch", expectedBranch, dBranch);
      }
      Matrix[] d = {
        poisonedF32(1, width), poisonedF32(1, width), dBranch == null ? null : poisonedF32(1, width)
      };
      for (int times = 1; times <= 2; times++) {
        device.run(new Normalization.ParameterGradients(partials, d[0], d[1], d[2], times > 1));
        assertClose(parts + ": dGain", Grid.combine(times, dGain, 0, dGain), d[0]);
        assertClose(parts + ": dShift", Grid.combine(times, dShift, 0, dShift), d[1]);
        if (dBranch != null) {
          assertClose(
              parts + ": dBias",
              Grid.combine(times, Grid.sumOfRows(expectedBranch), 0, gain),
              d[2]);
        }
      }
    }
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("shapes")
  void backwardFromTheOutput(Shape shape) {
    assumeTrue(working == DataType.BF16);
    sliced = shape.sliced();
    int rows = shape.rows();
    int width = shape.width();
    double[][] sum = normal(rows, width, 2);
    double[][] gain = Grid.of(1, width, (_, c) -> (c % 2 == 0 ? 1 : -0.5) * (1 + c % 5 / 4.0));
    double[][] shift = normal(1, width, 0.3);
    double[][] dOut = normal(rows, width);
    Matrix dResidual = poisoned(rows, width);
    Matrix dGain = poisonedF32(1, width);
    backwardFromOutput(sum, gain, shift, dOut, dResidual, dGain);
    assertClose("dResidual", gradientOfSum(sum, gain, dOut), dResidual, 2);
    double[][] expected = Grid.sumOfRows(Grid.times(dOut, standardize(sum)));
    for (int c = 0; c < width; c++) {
      assertEquals(expected[0][c], get(dGain)[0][c], 0.03 * Math.sqrt(rows));
    }
  }

  @Test
  void gainsNearZeroDoNotMagnifyTheOutputsRounding() {
    assumeTrue(working == DataType.BF16);
    double[][] sum = normal(16, 64, 2);
    double[][] gain = Grid.of(1, 64, (_, c) -> c < 8 ? c * c * 1e-6 : 1);
    double[][] shift = Grid.of(1, 64, (_, c) -> c % 2 * 0.3337);
    double[][] dOut = normal(16, 64);
    Matrix dResidual = poisoned(16, 64);
    backwardFromOutput(sum, gain, shift, dOut, dResidual, poisonedF32(1, 64));
    double[][] expected = gradientOfSum(sum, gain, dOut);
    assertClose(
        "the other columns",
        Grid.of(16, 56, (r, c) -> expected[r][8 + c]),
        dResidual.columns(8, 56),
        2);
    double[][] all = get(dResidual);
    for (int r = 0; r < 16; r++) {
      for (int c = 0; c < 8; c++) {
        assertEquals(expected[r][c], all[r][c], 0.5);
      }
    }
  }

  private void backwardFromOutput(
      double[][] sum,
      double[][] gain,
      double[][] shift,
      double[][] dOut,
      Matrix dSum,
      Matrix dGain) {
    Matrix partials = poisonedF32(device.normPartialRows(sum.length), 3 * dGain.columns());
    device.run(
        new Normalization.Backward(
            put(dOut),
            null,
            put(normalize(sum, gain, shift)),
            putF32(statistics(sum)),
            putF32(gain),
            putF32(shift),
            null,
            dSum,
            null,
            partials));
    device.run(
        new Normalization.ParameterGradients(
            partials, dGain, poisonedF32(1, dGain.columns()), null, false));
  }

  @Test
  void constantRowsAndLargeMeansStayAccurate() {
    double[][] x = Grid.of(3, 64, (r, c) -> r == 0 ? 0 : r == 1 ? 3 : 200 + c % 2);
    double[][] gain = normal(1, 64);
    double[][] shift = normal(1, 64);
    Matrix out = poisoned(3, 64);
    device.run(
        new Normalization.Forward(
            put(x), null, putF32(gain), putF32(shift), null, out, poisonedF32(3, 2)));
    assertClose("out", normalize(x, gain, shift), out);
  }

  @Test
  void backwardRepeatsItsBits() {
    double[][] values = normal(70, 32);
    Matrix sum = put(values);
    Matrix statistics = putF32(statistics(values));
    Matrix dOut = put(normal(70, 32));
    Matrix gain = putF32(normal(1, 32));
    Dropout dropout = dropout(0.1f);
    Matrix partials = poisonedF32(device.normPartialRows(70), 96);
    Matrix[] d = {
      poisoned(70, 32), poisoned(70, 32), poisonedF32(1, 32), poisonedF32(1, 32), poisonedF32(1, 32)
    };
    Runnable work =
        () -> {
          device.run(
              new Normalization.Backward(
                  dOut, null, sum, statistics, gain, null, dropout, d[0], d[1], partials));
          device.run(new Normalization.ParameterGradients(partials, d[2], d[3], d[4], false));
        };
    assertRepeats(work, d);
  }
}
