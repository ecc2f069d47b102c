package trellis.bench.attention;

import static trellis.bench.kernels.AttentionBatch.offsets;
import static trellis.bench.kernels.AttentionBatch.total;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import trellis.bench.checks.GuardedOperands;
import trellis.bench.checks.Rejection;
import trellis.bench.checks.Transfers;
import trellis.bench.kernels.AttentionBatch;
import trellis.kernels.Attention;
import trellis.kernels.Attention.Extras;
import trellis.kernels.Attention.Layout;
import trellis.kernels.Attention.Operands;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.Matrix;
import trellis.kernels.Sequences;

/** A batch on the device, guarded and poisoned, for the passes over whole sequences. */
final class GuardedBatch implements AutoCloseable {
  private final AttentionBatch batch;
  private final GuardedOperands guarded;
  private final Transfers transfers;
  private final Operands in;
  private final Matrix dOut;
  private final List<Matrix> results = new ArrayList<>();
  private final Matrix statistics;
  private final Matrix scratch;
  private final Layout layout;

  /** {@code values} are Q, K, V and the output's gradient, each with some rows of filler. */
  GuardedBatch(Device device, Case of, List<double[][]> values, Extras extras) {
    batch = of.batch();
    guarded = new GuardedOperands(device);
    transfers = new Transfers(device);
    DataType type = device.precision();
    in =
        new Operands(
            guarded.input("in.q", type, values.get(0), total(batch.queries())),
            guarded.input("in.k", type, values.get(1), total(batch.keys())),
            guarded.input("in.v", type, values.get(2), total(batch.keys())));
    dOut = guarded.input("d_out", type, values.get(3), total(batch.queries()));
    for (Matrix like : List.of(dOut, in.q(), in.k(), in.v())) {
      String name = Oracle.RESULTS.get(results.size());
      results.add(guarded.output(name, type, like.rows(), like.columns()));
    }
    statistics = guarded.denseOutput("statistics", DataType.F32, dOut.rows(), batch.heads());
    scratch = guarded.denseOutput("scratch", DataType.F32, dOut.rows(), batch.heads());
    Sequences queries = Sequences.packed(transfers.ints(offsets(batch.queries())), of.limit());
    Sequences keys =
        of.mode().isCross()
            ? Sequences.packed(transfers.ints(offsets(batch.keys())), of.limit())
            : queries;
    layout = new Layout(queries, keys, batch.heads(), batch.causal(), null, extras);
  }

  /** The output, and if wanted the three gradients. */
  List<double[][]> run(Attention attention, boolean gradients) {
    Matrix out = results.getFirst();
    List<double[][]> outAfterForward = new ArrayList<>();
    List<double[][]> found =
        guarded.run(
            () -> {
              attention.run(new Attention.Forward(layout, in, out, statistics));
              if (gradients) {
                outAfterForward.add(transfers.read(out));
                var d = new Operands(results.get(1), results.get(2), results.get(3));
                attention.run(
                    new Attention.Backward(layout, in, out, statistics, dOut, d, scratch));
              }
            });
    if (gradients && !Arrays.deepEquals(outAfterForward.getFirst(), found.getFirst())) {
      throw new Rejection("its backward pass changed out");
    }
    return found.subList(0, gradients ? results.size() : 1);
  }

  /** The output as search finds it: each query is a sequence, which is told its position. */
  double[][] runQueriesAlone(Attention attention) {
    int rows = total(batch.queries());
    int[] keyStarts = offsets(batch.keys());
    int[] sequences =
        IntStream.range(0, batch.queries().size())
            .flatMap(s -> IntStream.generate(() -> s).limit(batch.queries().get(s)))
            .toArray();
    int[] positions =
        batch.queries().stream().flatMapToInt(length -> IntStream.range(0, length)).toArray();
    var alone =
        new Layout(
            Sequences.packed(transfers.ints(IntStream.rangeClosed(0, rows).toArray()), 1),
            new Sequences(
                transfers.ints(IntStream.of(sequences).map(s -> keyStarts[s]).toArray()),
                transfers.ints(IntStream.of(sequences).map(s -> keyStarts[s + 1]).toArray()),
                layout.keys().maxLength()),
            batch.heads(),
            false,
            transfers.ints(Arrays.copyOf(positions, dOut.rows())),
            layout.extras());
    return guarded
        .run(() -> attention.run(new Attention.Forward(alone, in, results.getFirst(), statistics)))
        .getFirst();
  }

  /** The gradient of the learned parameters. */
  double[][] parameterGradient(Attention attention) {
    int count = attention.needs().parameters();
    Matrix gradient =
        guarded.denseOutput("the parameters' gradient", DataType.F32, batch.heads(), count);
    return guarded
        .run(
            () -> attention.run(new Attention.ParameterGradient(layout, in, dOut, gradient, false)))
        .getLast();
  }

  @Override
  public void close() {
    guarded.close();
    transfers.close();
  }
}
