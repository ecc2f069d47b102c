package trellis.bench.attention;

import static trellis.bench.kernels.AttentionShape.offsets;
import static trellis.bench.kernels.AttentionShape.total;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import trellis.bench.checks.Guarded;
import trellis.bench.checks.Rejection;
import trellis.bench.kernels.AttentionShape;
import trellis.kernels.Attention;
import trellis.kernels.Attention.Layout;
import trellis.kernels.Attention.Operands;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.Matrix;
import trellis.kernels.Sequences;

/** A batch on the device, guarded and poisoned, for one variant to run on. */
final class Trial implements AutoCloseable {
  private static final int REPEATS = 2;

  private final Device device;
  private final AttentionShape batch;
  private final List<Runnable> cleanUp = new ArrayList<>();
  private final List<Guarded> inputs = new ArrayList<>();
  private final List<Guarded> outputs = new ArrayList<>();
  private final Guarded statistics;
  private final Guarded scratch;
  private final Layout layout;

  /** {@code values} are Q, K, V and the output's gradient, each with some rows of filler. */
  Trial(
      Device device,
      AttentionShape batch,
      int maxLength,
      List<double[][]> values,
      Attention.Extras extras) {
    this.device = device;
    this.batch = batch;
    List<String> inputNames = List.of("in.q", "in.k", "in.v", "d_out");
    // Every operand has a stride of its own.
    for (int i = 0; i < values.size(); i++) {
      int live = total(i == 1 || i == 2 ? batch.keys() : batch.queries());
      inputs.add(
          own(
              Guarded.input(
                  device, inputNames.get(i), device.precision(), values.get(i), live, 8 + 8 * i)));
      double[][] like = values.get(Math.max(0, i - 1));
      outputs.add(
          output(Judge.NAMES.get(i), device.precision(), like.length, like[0].length, 40 + 8 * i));
    }
    int rows = values.getFirst().length;
    statistics = output("statistics", DataType.F32, rows, batch.heads(), 0);
    scratch = output("scratch", DataType.F32, rows, batch.heads(), 0);
    layout =
        new Layout(
            Sequences.packed(ints(offsets(batch.queries())), maxLength),
            Sequences.packed(ints(offsets(batch.keys())), maxLength),
            batch.heads(),
            batch.causal(),
            null,
            extras);
  }

  private Guarded output(String name, DataType type, int rows, int columns, int gap) {
    return own(Guarded.output(device, name, type, rows, columns, gap));
  }

  private Guarded own(Guarded guarded) {
    cleanUp.add(guarded::close);
    return guarded;
  }

  private Matrix ints(int... values) {
    Matrix matrix = device.allocate(DataType.I32, 1, values.length);
    cleanUp.add(matrix.buffer()::close);
    device.write(matrix, values);
    return matrix;
  }

  /** The output and the three gradients. */
  List<double[][]> run(Attention attention) {
    outputs.forEach(Guarded::reset);
    statistics.reset();
    scratch.reset();
    Matrix out = outputs.getFirst().matrix();
    attention.run(new Attention.Forward(layout, operands(inputs, 0), out, statistics.matrix()));
    double[][] forward = outputs.getFirst().read();
    attention.run(
        new Attention.Backward(
            layout,
            operands(inputs, 0),
            out,
            statistics.matrix(),
            inputs.getLast().matrix(),
            operands(outputs, 1),
            scratch.matrix()));
    List<double[][]> results = outputs.stream().map(Guarded::read).toList();
    statistics.read();
    scratch.read();
    inputs.forEach(Guarded::requireUnchanged);
    if (!Arrays.deepEquals(forward, results.getFirst())) {
      throw new Rejection("its backward pass changed out");
    }
    return results;
  }

  void requireRepeats(Attention attention, List<double[][]> first) {
    for (int repeat = 0; repeat < REPEATS; repeat++) {
      List<double[][]> again = run(attention);
      for (int i = 0; i < first.size(); i++) {
        if (!Arrays.deepEquals(first.get(i), again.get(i))) {
          throw new Rejection(
              "a repeat gave other bits in "
                  + Judge.NAMES.get(i)
                  + ", so it has a race or adds floats atomically");
        }
      }
    }
  }

  /**
   * The output for a batch of one sentence, as search computes it: by the cached step if the batch
   * is causal, and otherwise with each query alone in a sequence, and told its position.
   */
  double[][] runAsSearch(Attention attention) {
    int length = batch.queries().getFirst();
    int rows = inputs.getFirst().matrix().rows();
    Guarded out = outputs.getFirst();
    out.reset();
    Matrix positions = ints(IntStream.range(0, rows).map(r -> r < length ? r : -1).toArray());
    if (batch.causal()) {
      // Row t adds position t, so a second step finds the whole sentence in the cache.
      var cache =
          new Attention.Cache(
              output("the cache", device.precision(), rows * length, batch.keyWidth(), 0).matrix(),
              output("the cache", device.precision(), rows * length, batch.keyWidth(), 0).matrix(),
              positions,
              ints(IntStream.range(0, rows * length).map(n -> n % length).toArray())
                  .reshape(rows, length));
      var step =
          new Attention.Step(
              operands(inputs, 0), batch.heads(), cache, out.matrix(), layout.extras());
      attention.run(step);
      out.reset();
      attention.run(step);
    } else {
      int keys = batch.keys().getFirst();
      Matrix ends = ints(IntStream.range(0, length).map(_ -> keys).toArray());
      var alone =
          new Layout(
              Sequences.packed(ints(IntStream.rangeClosed(0, length).toArray()), 1),
              new Sequences(ints(new int[length]), ends, keys),
              batch.heads(),
              false,
              positions,
              layout.extras());
      attention.run(
          new Attention.Forward(alone, operands(inputs, 0), out.matrix(), statistics.matrix()));
    }
    inputs.forEach(Guarded::requireUnchanged);
    return out.read();
  }

  /** The gradient of the learned parameters. */
  double[][] parameterGradient(Attention attention) {
    int count = attention.needs().parameters();
    Guarded gradient = output("the parameters' gradient", DataType.F32, batch.heads(), count, 0);
    attention.run(
        new Attention.ParameterGradient(
            layout, operands(inputs, 0), inputs.getLast().matrix(), gradient.matrix(), false));
    return gradient.read();
  }

  private static Operands operands(List<Guarded> all, int first) {
    return new Operands(
        all.get(first).matrix(), all.get(first + 1).matrix(), all.get(first + 2).matrix());
  }

  @Override
  public void close() {
    cleanUp.forEach(Runnable::run);
  }
}
