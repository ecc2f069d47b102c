package trellis.bench.kernels;

import static java.util.Collections.nCopies;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import trellis.bench.kernels.Workload.Calls;
import trellis.bench.kernels.Workload.Cost;
import trellis.kernels.Attention;
import trellis.kernels.DataType;
import trellis.kernels.Matrix;
import trellis.kernels.Pages;

/** The shapes at which attention is timed: (sentences, length, heads, head size). */
public record AttentionWorkloads(Scale scale, DataType type) {
  /** Those of the presets, and then two at which FlashAttention is at home. */
  public static final List<List<Integer>> SHAPES =
      List.of(
          List.of(256, 16, 4, 32),
          List.of(168, 24, 4, 128),
          List.of(256, 32, 8, 64),
          List.of(128, 64, 8, 64),
          List.of(32, 512, 8, 64),
          List.of(8, 2048, 8, 128));

  private static final List<Integer> TINY = SHAPES.get(0);
  private static final List<Integer> SMALL = SHAPES.get(1);
  private static final List<Integer> BASE = SHAPES.get(2);
  private static final int BEAM = 5;

  List<Workload> all() {
    List<Workload> all = new ArrayList<>();
    for (List<Integer> shape : SHAPES) {
      all.add(self("attention", scaled(shape), false));
    }
    all.add(self("attention/causal", scaled(BASE), true));
    all.add(self("attention/causal", scaled(SHAPES.getLast()), true));
    for (List<Integer> shape : List.of(scaled(TINY), scaled(SMALL))) {
      var ragged = AttentionBatch.ragged(shape.get(0), shape.get(1), shape.get(2), shape.get(3));
      all.add(workload("attention/ragged", shape, ragged, true));
    }
    // Templates are half as long as targets.
    all.add(cross("attention/cross", scaled(BASE), BASE.get(1), BASE.get(1) / 2, true));
    for (int sentences : new int[] {1, 64, 512}) {
      List<Integer> shape = scaled(List.of(sentences, BASE.get(1), BASE.get(2), BASE.get(3)));
      all.add(cross("attention/search-cross", shape, BEAM, shape.get(1), false));
      all.add(step(shape.get(0), shape.get(1), shape.get(2), shape.get(3)));
    }
    all.add(prefill(scaled(SHAPES.getLast())));
    all.add(positions(scale.count(64)));
    return all;
  }

  private List<Integer> scaled(List<Integer> shape) {
    return List.of(
        scale.count(shape.get(0)),
        scale.length(shape.get(1)),
        scale.size(shape.get(2), 1),
        scale.size(shape.get(3), 32));
  }

  private Workload self(String op, List<Integer> s, boolean causal) {
    return workload(
        op, s, AttentionBatch.equal(s.get(0), s.get(1), s.get(2), s.get(3), causal), true);
  }

  private Workload cross(String op, List<Integer> s, int queries, int keys, boolean trains) {
    var batch =
        new AttentionBatch(
            nCopies(s.get(0), queries), nCopies(s.get(0), keys), s.get(2), s.get(3), false);
    return workload(op, s, batch, trains);
  }

  private Workload workload(String op, List<Integer> shape, AttentionBatch batch, boolean trains) {
    return new Workload(
        op,
        shape,
        batch.forward(type),
        trains ? batch.both(type) : null,
        supply -> batch.calls(supply.device().attention(), supply));
  }

  /** Reads the second half of some prompts, whose first half is in the cache. */
  private Workload prefill(List<Integer> s) {
    int length = s.get(1);
    int known = length / 2;
    var batch =
        new AttentionBatch(
            nCopies(s.get(0), length - known), nCopies(s.get(0), length), s.get(2), s.get(3), true);
    int[] read = IntStream.range(0, s.get(0) * length).toArray();
    int[] written = IntStream.of(read).filter(row -> row % length >= known).toArray();
    int width = batch.width();
    Cost pass = batch.forward(type);
    double rowsCopied = 4.0 * (written.length + read.length);
    return new Workload(
        "attention/prefill",
        s,
        // The mask hides a quarter of these scores, where the batch counts half.
        new Cost(pass.bytes() + rowsCopied * width * type.bytes(), 1.5 * pass.flops()),
        null,
        supply -> {
          var op =
              new Attention.Prefill(
                  AttentionBatch.forwardOf(batch.operands(supply, length, null)),
                  supply.input(written.length, width),
                  supply.input(written.length, width),
                  new Attention.Entries(
                      supply.input(read.length, width),
                      supply.input(read.length, width),
                      supply.constant(written),
                      supply.constant(read)));
          return Calls.of(() -> supply.device().run(op));
        });
  }

  private static Workload positions(int slots) {
    int rows = slots * BEAM;
    return new Workload(
        "attention/positions",
        List.of(slots, BEAM),
        new Cost(Integer.BYTES * (2.0 * rows + slots), 0),
        null,
        supply -> {
          var op =
              new Pages.Positions(
                  supply.constant(IntStream.range(0, rows).map(row -> row / BEAM - 1).toArray()),
                  supply.constant(IntStream.range(0, slots).map(slot -> 20 + slot).toArray()),
                  supply.output(DataType.I32, 1, rows));
          return Calls.of(() -> supply.device().run(op));
        });
  }

  /** A step halfway through sentences whose beams parted four tokens ago. */
  private Workload step(int sentences, int length, int heads, int headSize) {
    int rows = sentences * BEAM;
    int width = heads * headSize;
    int position = length / 2;
    int common = position - 4;
    int[] positions = IntStream.range(0, rows).map(_ -> position).toArray();
    int[] ancestors =
        IntStream.range(0, rows * length)
            .map(i -> i % length < common ? i / length / BEAM * BEAM : i / length)
            .toArray();
    double rowsMoved = 6.0 * rows + 2.0 * (sentences * common + rows * (position - common));
    return new Workload(
        "attention/step",
        List.of(sentences, length, heads, headSize),
        new Cost(rowsMoved * width * type.bytes(), 0),
        null,
        supply -> {
          Matrix qkv = supply.input(rows, 3 * width);
          var in =
              new Attention.Operands(
                  qkv.columns(0, width), qkv.columns(width, width), qkv.columns(2 * width, width));
          var cache =
              new Attention.Cache(
                  supply.input(rows * (position + 1), width),
                  supply.input(rows * (position + 1), width),
                  supply.constant(positions),
                  supply.constant(ancestors).reshape(rows, length));
          Matrix out = supply.output(rows, width);
          return Calls.of(() -> supply.device().run(new Attention.Step(in, heads, cache, out)));
        });
  }
}
