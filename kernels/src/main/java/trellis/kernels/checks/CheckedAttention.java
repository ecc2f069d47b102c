package trellis.kernels.checks;

import static trellis.kernels.DataType.F32;
import static trellis.kernels.DataType.I32;
import static trellis.kernels.checks.Checks.require;
import static trellis.kernels.checks.Checks.requireApart;

import java.util.List;
import trellis.kernels.Attention;
import trellis.kernels.Matrix;
import trellis.kernels.Sequences;

record CheckedAttention(Checks checks, Attention inner) implements Attention {
  /** {@code packed} sequences follow each other from row 0. */
  private record Bounds(String side, Sequences sequences, int rows, boolean packed)
      implements Indices.Rule {
    @Override
    public void check(Indices.Known known) {
      KnownInts starts = KnownInts.of(known, sequences.starts());
      KnownInts ends = KnownInts.of(known, sequences.ends());
      for (int i = 0; starts != null && ends != null && i < sequences.count(); i++) {
        int start = starts.get(i);
        int end = ends.get(i);
        if (start < 0 || end < start || end > rows) {
          throw refusal(i, start, end, "lies outside the " + rows + " rows");
        }
        if (end - start > sequences.maxLength()) {
          throw refusal(i, start, end, "is longer than maxLength, " + sequences.maxLength());
        }
        if (packed && start != (i == 0 ? 0 : ends.get(i - 1))) {
          throw refusal(i, start, end, "does not start where the one before it ends");
        }
      }
    }

    private IllegalArgumentException refusal(int sequence, int start, int end, String fault) {
      return new IllegalArgumentException(
          side + " sequence " + sequence + ", from row " + start + " to " + end + ", " + fault);
    }
  }

  private record Past(Matrix positions, Matrix ancestors, int length) implements Indices.Rule {
    @Override
    public void check(Indices.Known known) {
      new KnownInts.Below("position", positions, length).check(known);
      KnownInts places = KnownInts.of(known, positions);
      KnownInts earlier = KnownInts.of(known, ancestors);
      for (int row = 0; places != null && earlier != null && row < ancestors.rows(); row++) {
        for (int t = 0, end = places.get(row); t < end; t++) {
          KnownInts.requireIndex("ancestor", earlier.get(row, t), row, ancestors.rows());
        }
      }
    }
  }

  @Override
  public void forward(Layout layout, Operands in, Matrix out, Matrix statistics) {
    requireOperands(in, layout.heads(), out);
    require("the statistics", statistics, F32, out.rows(), layout.heads());
    run(layout, in, /* keysPacked= */ false, () -> inner.forward(layout, in, out, statistics));
  }

  @Override
  public void backward(
      Layout layout,
      Operands in,
      Matrix out,
      Matrix statistics,
      Matrix dOut,
      Operands gradients,
      Matrix scratch) {
    requireOperands(in, layout.heads(), out);
    checks.alike("dOut and dQ", out, dOut, gradients.q());
    checks.alike("dK and dV", in.k(), gradients.k(), gradients.v());
    require("the statistics", statistics, F32, out.rows(), layout.heads());
    require("the scratch", scratch, F32, out.rows(), layout.heads());
    for (Matrix gradient : List.of(gradients.q(), gradients.k(), gradients.v())) {
      requireApart("a gradient", gradient, in.q(), in.k(), in.v(), out, dOut);
    }
    run(
        layout,
        in,
        /* keysPacked= */ true,
        () -> inner.backward(layout, in, out, statistics, dOut, gradients, scratch));
  }

  private void run(Layout layout, Operands in, boolean keysPacked, Runnable pass) {
    require("the positions", layout.positions(), I32, 1, in.q().rows());
    checks.run(
        new Bounds("query", layout.queries(), in.q().rows(), true),
        () -> checks.run(new Bounds("key", layout.keys(), in.k().rows(), keysPacked), pass));
  }

  @Override
  public void step(Operands in, int heads, Cache cache, Matrix out) {
    int rows = out.rows();
    requireOperands(in, heads, out);
    checks.alike("the new keys", out, in.k());
    checks.working("the cache", cache.keys(), cache.keys().rows(), out.columns());
    checks.alike("the cache", cache.keys(), cache.values());
    require("the positions", cache.positions(), I32, 1, rows);
    require("the ancestors", cache.ancestors(), I32, rows, cache.ancestors().columns());
    int length = Math.min(cache.ancestors().columns(), cache.keys().rows() / Math.max(1, rows));
    checks.run(
        new Past(cache.positions(), cache.ancestors(), length),
        () -> inner.step(in, heads, cache, out));
  }

  private void requireOperands(Operands in, int heads, Matrix out) {
    int width = in.q().columns();
    if (heads < 1 || width == 0 || width % (16L * heads) != 0 || width / heads > 128) {
      throw new IllegalArgumentException(
          "a head's size must be a multiple of 16 up to 128, but "
              + heads
              + " heads share "
              + width
              + " columns");
    }
    checks.alike("the queries and the output", in.q(), out);
    checks.working("the keys", in.k(), in.k().rows(), width);
    checks.alike("the values", in.k(), in.v());
    requireApart("the output", out, in.q(), in.k(), in.v());
  }
}
