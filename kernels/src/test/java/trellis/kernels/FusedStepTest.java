package trellis.kernels;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assumptions.assumeTrue;
import static trellis.kernels.formula.Expression.input;
import static trellis.kernels.formula.Functions.log;
import static trellis.kernels.formula.Functions.mean;
import static trellis.kernels.formula.Functions.rsqrt;
import static trellis.kernels.formula.Functions.sigmoid;
import static trellis.kernels.formula.Functions.square;
import static trellis.kernels.formula.Functions.swapHalves;

import java.util.List;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import trellis.kernels.Evaluate.Lookup;
import trellis.kernels.Evaluate.Values;
import trellis.kernels.cuda.CudaDevice;
import trellis.kernels.formula.Expression;
import trellis.kernels.formula.Program;
import trellis.kernels.testing.ArraySource;
import trellis.kernels.testing.Backend;
import trellis.kernels.testing.FusedProducts;
import trellis.kernels.testing.Spills;

/** A language model's norm, products, RoPE and gated activation, which a GPU joins. */
class FusedStepTest extends KernelCases {
  private static final Expression SUM = input(0).plus(input(1));
  private static final Program NORM =
      new Program(
          "norm", List.of(SUM, SUM.times(rsqrt(mean(square(SUM)).plus(input(3)))).times(input(2))));
  private static final Program ROPE =
      new Program(
          "rope", List.of(input(0).times(input(1)).plus(swapHalves(input(0)).times(input(2)))));
  private static final Program GATE =
      new Program("gate", List.of(sigmoid(input(0)).times(input(1))));

  private static Evaluate evaluate(
      Program program, int heads, List<Evaluate.Input> inputs, Matrix... outputs) {
    return new Evaluate(
        program,
        new Evaluate.Frame(outputs[0].rows(), heads, outputs[0].columns() / heads),
        inputs,
        Stream.of(outputs).map(out -> new Evaluate.Output(out, false)).toList());
  }

  /** Runs captured work, and checks how many kernels a GPU needs for it. */
  private void infer(int kernels, Op... ops) {
    CudaDevice gpu = (CudaDevice) device;
    Runnable work = () -> Stream.of(ops).forEach(device::run);
    FusedProducts.chooseFor(gpu, () -> gpu.captureInference(work).close());
    long before = gpu.activity().capturedLaunches();
    try (Device.Replay replay = device.captureInference(work)) {
      replay.run();
    }
    assertEquals(kernels, gpu.activity().capturedLaunches() - before);
    Spills.assertNoneOnThisCard(gpu);
  }

  @BeforeEach
  void onlyAGpuInBf16Fuses() {
    assumeTrue(backend == Backend.CUDA_BF16);
  }

  private WeightMatrix pack(int outputs, int depth, WeightType type) {
    float[] values = new float[outputs * depth];
    for (int i = 0; i < values.length; i++) {
      values[i] = (float) (random.nextGaussian() * (1 + i % 3) / Math.sqrt(4.0 * depth));
    }
    return device.pack(new ArraySource(outputs, values), type);
  }

  /** By loops, with the values that the weights stand for. */
  private void assertProduct(Matmul.Forward op) {
    WeightMatrix packed = op.weights();
    Matrix ids = ints(IntStream.range(0, packed.rows()).toArray());
    Matrix unpacked = poisoned(packed.rows(), packed.columns());
    device.run(new Embedding.Forward(packed, ids, 1, null, ids, null, unpacked));
    double[][] weights = get(unpacked);
    double[][] x = get(op.x());
    double[][] y = get(op.y());
    double[] bias = op.bias() == null ? new double[weights.length] : get(op.bias())[0];
    for (int r = 0; r < x.length; r++) {
      for (int c = 0; c < weights.length; c++) {
        assertEquals(Grid.dot(x[r], weights[c]) + bias[c], y[r][c], 0.04);
      }
    }
  }

  @ParameterizedTest
  @CsvSource({"1, 576, BF16", "3, 160, INT8", "19, 96, INT4"})
  void aNormAndRopeJoinTheProductBetweenThem(int rows, int width, WeightType type) {
    sliced = true;
    double[][] residual = normal(rows, width);
    double[][] branch = normal(rows, width);
    double[][] gain = normal(1, width, 0.7);
    double[][] table = normal(9, 64);
    int[] positions = IntStream.range(0, rows).map(r -> (r + 5) % 10 - 1).toArray();
    Matrix sum = poisoned(rows, width);
    Matrix x = poisoned(rows, width);
    var product =
        new Matmul.Forward(
            x, pack(128, width, type), put(normal(1, 128)), false, poisoned(rows, 128), false);
    Matrix angles = putF32(table);
    Matrix ids = ints(positions);
    Matrix turned = poisoned(rows, 96);
    BiFunction<Integer, Integer, Op> rope =
        (first, heads) ->
            evaluate(
                ROPE,
                heads,
                List.of(
                    new Values(product.y().columns(first, 32 * heads)),
                    new Lookup(angles.columns(0, 32), ids),
                    new Lookup(angles.columns(32, 32), ids)),
                turned.columns(first, 32 * heads));

    infer(
        1,
        evaluate(
            NORM,
            1,
            List.of(
                new Values(put(residual)),
                new Values(put(branch)),
                new Values(putF32(gain)),
                new Evaluate.Scalar(0.25f)),
            sum,
            x),
        product,
        rope.apply(0, 2),
        rope.apply(64, 1));

    double[][] exact = Grid.plus(residual, branch);
    assertClose("the sum", exact, sum);
    assertClose(
        "the norm",
        Grid.like(
            exact,
            (r, c) -> exact[r][c] * gain[0][c] / Math.hypot(Grid.rootMeanSquare(exact[r]), 0.5)),
        x);
    assertProduct(product);
    double[][] y = get(product.y());
    assertClose(
        "the turned heads",
        Grid.of(
            rows,
            96,
            (r, c) ->
                positions[r] < 0
                    ? 0
                    : y[r][c] * table[positions[r]][c % 32]
                        + y[r][c ^ 16] * table[positions[r]][32 + c % 32]),
        turned);
  }

  @ParameterizedTest
  @CsvSource({"2, 2600, 24, BF16", "1, 64, 1160, INT4"})
  void aGateJoinsTheProductBeforeIt(int rows, int depth, int hidden, WeightType type) {
    Matrix y = poisoned(rows, 2 * hidden);
    Matrix gated = poisoned(rows, hidden);
    var product =
        new Matmul.Forward(
            put(normal(rows, depth)), pack(2 * hidden, depth, type), null, false, y, false);

    infer(
        1,
        product,
        evaluate(
            GATE,
            1,
            List.of(new Values(y.columns(0, hidden)), new Values(y.columns(hidden, hidden))),
            gated));

    assertProduct(product);
    double[][] both = get(y);
    assertClose(
        "the gate",
        Grid.of(rows, hidden, (r, c) -> both[r][hidden + c] / (1 + Math.exp(-both[r][c]))),
        gated);
  }

  @ParameterizedTest
  @CsvSource({"9, 8192, INT4", "1, 2080, INT8"})
  void narrowWeightsGiveLogitsInOneLaunch(int rows, int depth, WeightType type) {
    var product =
        new Matmul.Forward(
            put(normal(rows, depth)),
            pack(24, depth, type),
            null,
            false,
            poisonedF32(rows, 24),
            false);
    infer(1, product);
    assertProduct(product);
  }

  @Test
  void aFormulaRunsAloneIfItOverwritesXOrHasNoValueInATrial() {
    Matrix x = put(normal(2, 32));
    Matrix y = poisoned(2, 32);
    var product = new Matmul.Forward(x, pack(32, 32, WeightType.BF16), null, false, y, false);
    infer(2, product, evaluate(GATE, 1, List.of(new Values(y), new Values(y)), x));

    Matrix logarithms = poisoned(2, 32);
    Op formula =
        evaluate(new Program("log", List.of(log(input(0)))), 1, List.of(new Values(y)), logarithms);
    var positive =
        new Matmul.Forward(x, product.weights(), put(Grid.filled(1, 32, 20)), false, y, false);
    try (Device.Replay replay =
        device.captureInference(() -> Stream.of(positive, formula).forEach(device::run))) {
      replay.run();
    }
    double[][] found = get(y);
    assertClose("the logarithms", Grid.like(found, (r, c) -> Math.log(found[r][c])), logarithms);
  }
}
