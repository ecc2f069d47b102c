package trellis.engine;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static trellis.kernels.formula.Functions.masked;
import static trellis.kernels.formula.Functions.mean;
import static trellis.kernels.formula.Functions.rsqrt;
import static trellis.kernels.formula.Functions.sigmoid;
import static trellis.kernels.formula.Functions.square;
import static trellis.kernels.testing.Refusal.refused;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;
import trellis.engine.layers.Branch;
import trellis.engine.layers.LayerNorm;
import trellis.engine.layers.Norm;
import trellis.engine.layers.RmsNorm;
import trellis.engine.layers.Rotary;
import trellis.kernels.Device;
import trellis.kernels.Dropout;
import trellis.kernels.Matrix;
import trellis.kernels.Normalization;
import trellis.kernels.formula.Expression;
import trellis.kernels.formula.Functions;
import trellis.kernels.testing.Backend;

/**
 * Formulas' edge cases, the layers that are made of them, and the kernels that stand in for them.
 */
@ParameterizedClass
@EnumSource(
    value = Backend.class,
    names = {"CPU", "CUDA_F32"})
class FormulaTest extends TapeCases {
  private static final Formula SOFTMAX = Formula.of(Functions::softmax);

  @Test
  void theHandWrittenSoftmaxEqualsItsFormula() {
    assertSame(1, 5, 72, x -> SOFTMAX.apply(x[0]), x -> Operations.softmax(x[0]));
  }

  @Test
  void theHandWrittenGateEqualsItsFormula() {
    Formula gate = Formula.of((logit, a, b) -> b.plus(sigmoid(logit).times(a.minus(b))));
    assertSame(3, 5, 72, gate::apply, x -> Operations.sigmoidGate(x[0], x[1], x[2]));
  }

  @Test
  void theHandWrittenNormEqualsItsFormula() {
    LayerNorm norm = new LayerNorm(scope, 72);
    Parameter bias = scope.declare("branch", 1, 72, Initializer.uniform(1));
    initialize();
    List<Parameter> own = parameters.all();
    own.forEach(parameter -> device.write(parameter.master(), values(72)));
    Formula formula =
        Formula.ofMany(
            6,
            x -> {
              Expression sum = x.get(0).plus(masked(x.get(1).plus(x.get(2)), x.get(3)));
              Expression centred = sum.minus(mean(sum));
              Expression scale = rsqrt(mean(square(centred)).plus(Normalization.EPSILON));
              return List.of(centred.times(scale).times(x.get(4)).plus(x.get(5)));
            });
    assertSame(
        2,
        5,
        72,
        x ->
            formula.apply(
                x[0], x[1], bias, Argument.dropoutMask(tape, 0.25f), own.get(0), own.get(1)),
        x -> norm.apply(x[0], new Branch(x[1], bias), 0.25f));
  }

  @Test
  void aFusedRmsNormEqualsItsParts() {
    RmsNorm norm = new RmsNorm(scope, 24);
    Parameter bias = scope.declare("branch", 1, 24, Initializer.uniform(1));
    initialize();
    assertSame(
        2,
        5,
        24,
        x -> {
          Tensor sum = Operations.add(x[0], Operations.dropout(Operations.add(x[1], bias), 0.25f));
          return Operations.add(sum, norm.apply(sum));
        },
        x -> {
          Norm.Result result = norm.applyKeepingSum(x[0], new Branch(x[1], bias), 0.25f);
          return Operations.add(result.sum(), result.normalized());
        });
    assertSame(
        1,
        5,
        72,
        x -> Operations.rowsToHeads(norm.apply(Operations.headsToRows(x[0], 24)), 3),
        x -> norm.applyPerHead(x[0]));
  }

  /** Both must give the same values, and the same gradients of inputs and parameters. */
  private void assertSame(
      int inputs,
      int rows,
      int columns,
      Function<Tensor[], Tensor> a,
      Function<Tensor[], Tensor> b) {
    List<float[]> values =
        IntStream.rangeClosed(0, inputs).mapToObj(_ -> values(rows * columns)).toList();
    List<List<float[]>> outcomes = new ArrayList<>();
    for (Function<Tensor[], Tensor> function : List.of(a, b)) {
      newTape();
      Tensor[] x = new Tensor[inputs];
      IntStream.range(0, inputs).forEach(i -> x[i] = tape.variable(rows, columns, values.get(i)));
      Tensor y = function.apply(x);
      List<float[]> outcome = new ArrayList<>(List.of(y.toArray()));
      tape.backward(y, tape.variable(rows, columns, values.getLast()));
      List.of(x).forEach(input -> outcome.add(input.gradientToArray()));
      parameters.all().forEach(parameter -> outcome.add(device.readFloats(parameter.gradient())));
      outcomes.add(outcome);
    }
    for (int i = 0; i < outcomes.getFirst().size(); i++) {
      assertClose("result " + i, outcomes.getFirst().get(i), outcomes.getLast().get(i));
    }
  }

  @Test
  void rotaryPositionsTurnEachPairAndClearFiller() {
    for (int size : new int[] {6, 32}) {
      int[] positions = {3, -1, 0, 49};
      Tensor whole = random(4, 3 * size);
      Tensor x = whole.splitWidths(size, 2 * size).getLast();
      float[] before = x.toArray();
      try (Rotary rotary = new Rotary(device, size, 50, 100)) {
        Tensor y = rotary.apply(x, ints(positions));
        assertClose(
            "turned",
            i -> {
              int position = positions[i / (2 * size)];
              boolean first = i % size < size / 2;
              double angle = position * Math.pow(100, -2.0 * (i % (size / 2)) / size);
              double other = first ? -before[i + size / 2] : before[i - size / 2];
              return position < 0 ? 0 : before[i] * Math.cos(angle) + other * Math.sin(angle);
            },
            y.toArray());
        refused("outside [0, 50)", () -> rotary.apply(x, ints(0, 0, 0, 50)));
        tape.backward(y, y); // A rotation's gradient turns back.
        assertClose("turned back", i -> i / (2 * size) == 1 ? 0 : before[i], x.gradientToArray());
      }
    }
  }

  @Test
  void dropoutDropsWhatItsDefinitionSays() {
    int site = 0;
    for (int columns : new int[] {7, 32}) {
      Tensor x = random(5, columns);
      float[] before = x.toArray();
      Dropout mask = new Dropout(0.5f, key, site++);
      Tensor y = Operations.dropout(x, 0.5f);
      assertClose("y", i -> mask.keeps(KEY[0], KEY[1], i) ? 2 * before[i] : 0, y.toArray());
      Operations.sum(y).backward();
      assertClose("dx", i -> mask.keeps(KEY[0], KEY[1], i) ? 2 : 0, x.gradientToArray());
    }
  }

  @Test
  void rowsMayBeTooLongForRegistersAndTooManyForOneBlock() {
    for (int[] shape : new int[][] {{6, 8200}, {6, 4099}, {700, 104}}) {
      int rows = shape[0];
      int columns = shape[1];
      Tensor x = random(rows, columns);
      Tensor gain = random(1, columns);
      float[] values = x.toArray();
      float[] gains = gain.toArray();
      double[] scales = new double[rows];
      for (int i = 0; i < values.length; i++) {
        scales[i / columns] += (double) values[i] * values[i] / columns;
      }
      IntStream.range(0, rows).forEach(r -> scales[r] = 1 / Math.sqrt(scales[r] + 1e-5));
      Tensor y = RmsNorm.FORMULA.apply(x, gain);
      assertClose("y", i -> values[i] * scales[i / columns] * gains[i % columns], y.toArray());
      Operations.sum(y).backward();
      assertClose(
          "the gain's gradient",
          c -> IntStream.range(0, rows).mapToDouble(r -> values[r * columns + c] * scales[r]).sum(),
          gain.gradientToArray());
    }
  }

  @Test
  void infinitiesAndNaNsPassAsInPlainArithmetic() {
    float infinity = Float.POSITIVE_INFINITY;
    float[] x = {-infinity, -1e30f, -200, -1, 0, 200, infinity, Float.NaN};
    Formula all =
        Formula.ofMany(
            1,
            in -> {
              Expression v = in.getFirst();
              return List.of(
                  Functions.exp(v),
                  Functions.log(v),
                  Functions.tanh(v),
                  sigmoid(v),
                  Functions.erf(v),
                  Functions.max(v));
            });
    Tensor input = tape.variable(1, x.length, x);
    List<Tensor> y = all.applyAll(input);
    assertClose("exp", i -> (float) Math.exp(x[i]), y.get(0).toArray());
    assertClose("log", i -> Math.log(x[i]), y.get(1).toArray());
    assertClose("tanh", i -> Math.tanh(x[i]), y.get(2).toArray());
    assertClose("sigmoid", i -> 1 / (1 + Math.exp(-x[i])), y.get(3).toArray());
    assertClose("erf", i -> RandomFormula.erf(x[i]), y.get(4).toArray());
    assertEquals(Float.NaN, y.get(5).toFloat());
    assertEquals(Float.NaN, Operations.relu(input).toArray()[7]);
    assertArrayEquals(
        new float[] {0, 1, 0},
        SOFTMAX.apply(tape.variable(1, 3, -infinity, 5, -infinity)).toArray());
  }

  @Test
  void aCapturedUpdateSeesNewValuesAndRepeatsItsBits() {
    RmsNorm norm = new RmsNorm(scope, 40);
    initialize();
    Matrix input = device.allocate(device.precision(), 300, 40);
    Matrix gradient = parameters.all().getFirst().gradient();
    tape.close();
    Runnable update =
        () -> {
          try (Tape own = Tape.training(workspace, key, false)) {
            Operations.mean(Operations.gelu(norm.apply(own.view(input)))).backward();
          }
        };
    try (Device.Replay replay = device.capture(update)) {
      for (int turn = 0; turn < 2; turn++) {
        device.write(input, values(300 * 40));
        replay.run();
        float[] replayed = device.readFloats(gradient);
        update.run();
        assertArrayEquals(device.readFloats(gradient), replayed);
      }
    }
  }

  @Test
  void misuseIsNamed() {
    Tensor x = random(4, 6);
    refused("takes 2 arguments, not 1", () -> Activations.SWIGLU.apply(x));
    refused("needs a tensor", () -> Activations.RELU.apply(Argument.of(1)));
    refused("must be [4, 6]", () -> Operations.add(x, random(3, 6)));
    refused("not 4 equal heads", () -> Activations.RELU.applyPerHead(4, x));
    refused("one value a head", () -> Formula.of(Functions::sum).applyPerHead(2, x));
    refused("one row for one head", () -> Activations.SWIGLU.applyPerHead(2, x, random(4, 3)));
    refused("no two halves", () -> Formula.of(Functions::swapHalves).apply(random(2, 3)));
    refused("a loss, such as a sum or a mean, must be [1, 1]", x::backward);
    refused("cannot multiply", () -> Operations.matmul(x, x));
    refused("cannot reshape", () -> Operations.reshape(x, 5, 5));
    refused("outside [0, 4)", () -> Operations.gather(x, ints(4)));
  }

  @Test
  void theSourceShowsBothKernels() {
    String source = Activations.SWIGLU.cudaSource();
    assertTrue(source.contains("formula_swiglu(") && source.contains("formula_swiglu_backward("));
  }
}
