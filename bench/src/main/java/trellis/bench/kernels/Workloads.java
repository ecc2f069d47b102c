package trellis.bench.kernels;

import static trellis.kernels.DataType.F32;
import static trellis.kernels.DataType.I32;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.SequencedMap;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import trellis.bench.kernels.Workload.Calls;
import trellis.bench.kernels.Workload.Cost;
import trellis.kernels.Beams;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.Dropout;
import trellis.kernels.Elementwise;
import trellis.kernels.Embedding;
import trellis.kernels.Gate;
import trellis.kernels.JobTable;
import trellis.kernels.Loss;
import trellis.kernels.Matrix;
import trellis.kernels.Normalization;
import trellis.kernels.Optimizer;
import trellis.kernels.Softmax;

/**
 * The one list of every operation's cases. JMH times them at the sizes of the base model; at small
 * sizes, tests check parity, misuse and spills with them.
 */
final class Workloads {
  /** The products that run on a device of their own, with the plain library. */
  static final String JCUBLAS = "product/jcublas";

  private static final int BEAM = 5;
  private static final int SEARCH_LENGTH = 32;

  /** Enough that no slot falls idle in two series. */
  private static final int JOBS_PER_SLOT = 2 * Rotation.MAX_SETS / SEARCH_LENGTH + 1;

  private final Scale scale;
  private final DataType type;
  private final int rows;
  private final int width;
  private final int vocabulary;

  Workloads(Scale scale, DataType type, int width, int vocabulary) {
    this.scale = scale;
    this.type = type;
    this.rows = scale.count(8192);
    this.width = width;
    this.vocabulary = vocabulary;
  }

  /** By their ids. Where a small device makes two alike, there is one. */
  static SequencedMap<String, Workload> of(Device device) {
    SequencedMap<String, Workload> byId = new LinkedHashMap<>();
    Scale scale = Scale.of(device);
    new Workloads(scale, device.precision(), scale.size(512, 64), scale.size(40960, 256))
        .all()
        .forEach(workload -> byId.putIfAbsent(workload.id(), workload));
    return byId;
  }

  List<Workload> all() {
    List<Workload> all = new ArrayList<>(new AttentionWorkloads(scale, type).all());
    all.addAll(List.of(norm(false), norm(true), gate(), softmax(), loss(), consistentLoss()));
    all.addAll(List.of(embedding(), adamW()));
    all.addAll(List.of(topK(1), topK(scale.count(64))));
    all.addAll(new ElementwiseWorkloads(type, rows, width).all());
    all.addAll(FormulaWorkloads.all(type, rows, width));
    all.addAll(new ProductWorkloads(scale, type, rows, width).all());
    return all;
  }

  /** The cost of moving so many matrices of the working type. */
  private Cost moving(int matrices, int columns) {
    return new Cost((double) matrices * rows * columns * type.bytes(), 0);
  }

  private static Dropout dropout(Supply supply) {
    return new Dropout(0.3f, supply.constant(1, 2), 0);
  }

  /** A pre-norm model also has a gradient that passes the norm by; this one has a bias too. */
  private Workload norm(boolean preNorm) {
    return new Workload(
        "dropout+residual+norm" + (preNorm ? "/pre" : ""),
        List.of(rows, width),
        moving(4, width),
        moving(preNorm ? 9 : 8, width),
        supply -> {
          Dropout dropout = dropout(supply);
          Matrix bias = preNorm ? supply.input(F32, 1, width) : null;
          var branch = new Normalization.Branch(supply.input(rows, width), bias, dropout);
          Matrix residual = supply.input(rows, width);
          Matrix gain = supply.input(F32, 1, width);
          Matrix shift = supply.input(F32, 1, width);
          Matrix dOut = supply.upstream(rows, width);
          Matrix dSum = preNorm ? supply.upstream(rows, width) : null;
          Matrix sum = supply.output(rows, width);
          Matrix out = supply.output(rows, width);
          Matrix statistics = supply.output(F32, rows, 2);
          Matrix dResidual = supply.output(rows, width);
          Matrix dBranch = supply.output(rows, width);
          Matrix partials = supply.output(F32, supply.device().normPartialRows(rows), 3 * width);
          Matrix d = supply.output(F32, 3, width);
          return Calls.of(
              () ->
                  supply
                      .device()
                      .run(
                          new Normalization.Forward(
                              residual, branch, gain, shift, sum, out, statistics)),
              () -> {
                supply
                    .device()
                    .run(
                        new Normalization.Backward(
                            dOut,
                            dSum,
                            sum,
                            statistics,
                            gain,
                            null,
                            dropout,
                            dResidual,
                            dBranch,
                            partials));
                supply
                    .device()
                    .run(
                        new Normalization.ParameterGradients(
                            partials,
                            d.rows(0, 1),
                            d.rows(1, 1),
                            preNorm ? d.rows(2, 1) : null,
                            false));
              });
        });
  }

  private Workload gate() {
    return new Workload(
        "gate",
        List.of(rows, width),
        moving(4, width),
        moving(11, width),
        supply -> {
          Matrix logit = supply.input(rows, width);
          Matrix a = supply.input(rows, width);
          Matrix b = supply.input(rows, width);
          Matrix dOut = supply.upstream(rows, width);
          Matrix out = supply.output(rows, width);
          Matrix dLogit = supply.output(rows, width);
          Matrix dA = supply.output(rows, width);
          Matrix dB = supply.output(rows, width);
          return Calls.of(
              () -> supply.device().run(new Gate.Forward(logit, a, b, out)),
              () -> supply.device().run(new Gate.Backward(logit, a, b, dOut, dLogit, dA, dB)));
        });
  }

  private Workload softmax() {
    int columns = 2 * width;
    return new Workload(
        "softmax",
        List.of(rows, columns),
        moving(2, columns),
        moving(5, columns),
        supply -> {
          Matrix x = supply.input(rows, columns);
          Matrix dy = supply.upstream(rows, columns);
          Matrix y = supply.output(rows, columns);
          Matrix dx = supply.output(rows, columns);
          return Calls.of(
              () -> supply.device().run(new Softmax.Forward(x, y)),
              () -> supply.device().run(new Softmax.Backward(y, dy, dx)));
        });
  }

  /** Log-uniform, so that a few ids are very common, as in text. */
  private int[] ids() {
    return new SplittableRandom(1)
        .doubles(rows)
        .mapToInt(u -> (int) Math.pow(vocabulary, u) - 1)
        .toArray();
  }

  private Workload loss() {
    int[] ids = ids();
    return new Workload(
        "smoothed-loss",
        List.of(rows, vocabulary),
        moving(1, vocabulary),
        moving(2, vocabulary),
        supply -> {
          Matrix logits = supply.input(rows, vocabulary);
          Matrix targets = supply.constant(ids);
          Matrix losses = supply.output(F32, rows, 2);
          Matrix totals = supply.output(F32, 1, 2);
          return new Calls(
              () -> {
                supply
                    .device()
                    .run(new Loss.Smoothed(logits, targets, vocabulary, 0.1f, losses, false));
                supply.device().run(new Loss.Total(losses, totals));
              },
              () -> {
                supply
                    .device()
                    .run(new Loss.Smoothed(logits, targets, vocabulary, 0.1f, losses, true));
                supply.device().run(new Loss.Total(losses, totals));
              },
              () -> {});
        });
  }

  private Workload consistentLoss() {
    int[] ids = ids();
    int[] twins = IntStream.range(0, rows).map(row -> row ^ 1).toArray();
    return new Workload(
        "consistent-loss",
        List.of(rows, vocabulary),
        moving(2, vocabulary),
        null,
        supply -> {
          var op =
              new Loss.Consistent(
                  supply.input(rows, vocabulary),
                  supply.constant(ids),
                  supply.constant(twins),
                  vocabulary,
                  0.1f,
                  5,
                  supply.output(F32, rows, 2));
          return Calls.of(() -> supply.device().run(op));
        });
  }

  private Workload embedding() {
    int[] ids = ids();
    int[] places = IntStream.range(0, rows).map(row -> row % SEARCH_LENGTH).toArray();
    double used = (double) IntStream.of(ids).distinct().count() * width;
    return new Workload(
        "embedding",
        List.of(rows, width, vocabulary),
        new Cost(moving(1, width).bytes() + used * type.bytes(), 0),
        new Cost(moving(2, width).bytes() + used * (type.bytes() + 2 * Float.BYTES), 0),
        supply -> {
          Matrix table = supply.input(vocabulary, width);
          Matrix signals = supply.input(F32, SEARCH_LENGTH, width);
          Matrix tokens = supply.constant(ids);
          Matrix positions = supply.constant(places);
          Dropout dropout = dropout(supply);
          Matrix dOut = supply.upstream(rows, width);
          Matrix out = supply.output(rows, width);
          Matrix dTable = supply.output(F32, vocabulary, width);
          return Calls.of(
              () ->
                  supply
                      .device()
                      .run(
                          new Embedding.Forward(
                              table, tokens, 2, signals, positions, dropout, out)),
              () -> supply.device().run(new Embedding.Backward(dOut, tokens, 2, dropout, dTable)));
        });
  }

  private Workload adamW() {
    int n = rows * 8 * width;
    boolean hasCopy = type != F32;
    return new Workload(
        "adamw",
        List.of(n),
        new Cost((double) n * (7 * Float.BYTES + (hasCopy ? type.bytes() : 0)), 0),
        null,
        supply -> {
          var group =
              new Optimizer.Group(
                  supply.input(F32, 1, n),
                  hasCopy ? supply.output(1, n) : null,
                  supply.input(F32, 1, n),
                  supply.output(F32, 1, n),
                  supply.output(F32, 1, n),
                  supply.output(I32, 1, 1));
          var settings = new Optimizer.Settings(0.9f, 0.98f, 1e-8f, 1e-4f, 1);
          Matrix controls = supply.constant(1e-3f, 1f);
          Matrix health = supply.output(I32, 1, 2);
          Matrix norm = supply.output(F32, 1, 1);
          return Calls.of(
              () ->
                  supply
                      .device()
                      .run(new Optimizer.Step(List.of(group), settings, controls, health, norm)));
        });
  }

  /** A step of beam search: log-softmax, the best candidates, and the bookkeeping. */
  private Workload topK(int slots) {
    int live = slots * BEAM;
    int jobs = slots * JOBS_PER_SLOT;
    int[] table = new int[jobs * JobTable.COLUMNS];
    for (int at = 0; at < table.length; at += JobTable.COLUMNS) {
      table[at + JobTable.MIN_LENGTH] = SEARCH_LENGTH;
      table[at + JobTable.MAX_LENGTH] = SEARCH_LENGTH;
      table[at + JobTable.LINE] = at / JobTable.COLUMNS;
    }
    return new Workload(
        "top-k",
        List.of(live, vocabulary),
        new Cost((double) live * vocabulary * Float.BYTES, 0),
        null,
        supply -> {
          Matrix logits = supply.input(F32, live, vocabulary);
          var rules = Beams.Settings.of(BEAM, vocabulary);
          var queue =
              new Beams.Queue(
                  supply.constant(table).reshape(jobs, JobTable.COLUMNS),
                  supply.constant(0),
                  supply.shared(I32, 1, vocabulary),
                  supply.constant(1));
          var state = Beams.State.of(rules, slots, SEARCH_LENGTH, supply::shared);
          var results = Beams.Results.of(rules, jobs, SEARCH_LENGTH, supply::shared);
          Runnable admit = () -> supply.device().run(new Beams.Admit(rules, queue, state, results));
          Runnable advance =
              () -> {
                supply.device().run(new Beams.Advance(rules, queue, state, results, logits));
                admit.run();
              };
          Runnable fillBeams =
              () -> {
                supply.device().run(new Elementwise.Zero(state.slots()));
                admit.run();
                advance.run();
              };
          return new Calls(advance, advance, fillBeams);
        });
  }
}
