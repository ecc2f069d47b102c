package trellis.engine;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.DoubleUnaryOperator;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import trellis.kernels.Device;
import trellis.kernels.cpu.CpuDevice;
import trellis.kernels.formula.Expression;
import trellis.kernels.formula.Functions;

/** The CPU's own elementary functions, and its repeatable bits. */
class CpuFormulaTest {
  @Test
  void elementaryFunctionsAreWithinAFewUnitsOfTheLastPlace() {
    assertAccurate(Functions::exp, Math::exp, 1e-6, 87, 0);
    assertAccurate(
        x -> Functions.log(Functions.abs(x)), x -> Math.log(Math.abs(x)), 1e-44, 1e38, 0);
    assertAccurate(Functions::tanh, Math::tanh, 1e-20, 100, 0);
    assertAccurate(Functions::erf, RandomFormula::erf, 1e-20, 100, 0);
    assertAccurate(Functions::sigmoid, x -> 1 / (1 + Math.exp(-x)), 1e-6, 80, 0);
    assertAccurate(Functions::sin, Math::sin, 1e-20, 1, 0);
    assertAccurate(Functions::sin, Math::sin, 1, 1e6, 2e-7);
    assertAccurate(Functions::cos, Math::cos, 1e-3, 1e6, 2e-7);
  }

  private static void assertAccurate(
      UnaryOperator<Expression> function,
      DoubleUnaryOperator exact,
      double least,
      double most,
      double slack) {
    float[] x = new float[4000];
    SplittableRandom random = new SplittableRandom(1);
    for (int i = 0; i < x.length; i++) {
      x[i] =
          (float) (Math.exp(random.nextDouble(Math.log(least), Math.log(most))) * (i % 2 * 2 - 1));
    }
    try (Device device = new CpuDevice(1);
        Workspace workspace = new Workspace(device);
        Tape tape = Tape.inference(workspace)) {
      float[] y = Formula.of(function).apply(tape.variable(1, x.length, x)).toArray();
      for (int i = 0; i < x.length; i++) {
        double expected = exact.applyAsDouble(x[i]);
        assertEquals(expected, y[i], slack + 1.5e-6 * Math.abs(expected), "at " + x[i]);
      }
    }
  }

  @Test
  void bitsDependNeitherOnThreadsNorOnTheJit() {
    Formula formula =
        Formula.of((x, gain) -> Functions.softmax(x.times(gain)).times(Functions.tanh(x)));
    float[] values = new float[600 * 200];
    Initializer.normal(1).fill(values, new SplittableRandom(2));
    List<float[]> first = null;
    for (int turn = 0; turn < 12; turn++) {
      try (Device device = new CpuDevice(1 + turn % 3);
          Workspace workspace = new Workspace(device);
          Tape tape = Tape.training(workspace, null, false)) {
        Tensor x = tape.variable(600, 200, values);
        Tensor gain = tape.variable(1, 200, Arrays.copyOf(values, 200));
        Tensor loss = Operations.sum(formula.apply(x, gain));
        loss.backward();
        List<float[]> all = List.of(loss.toArray(), x.gradientToArray(), gain.gradientToArray());
        first = first == null ? all : first;
        for (int i = 0; i < all.size(); i++) {
          assertArrayEquals(first.get(i), all.get(i));
        }
      }
    }
  }
}
