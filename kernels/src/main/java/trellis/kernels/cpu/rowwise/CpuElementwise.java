package trellis.kernels.cpu.rowwise;

import java.util.Arrays;
import trellis.kernels.DataType;
import trellis.kernels.Matrix;
import trellis.kernels.cpu.runtime.Context;
import trellis.kernels.cpu.runtime.Workers;
import trellis.kernels.cpu.vector.Floats;
import trellis.kernels.cpu.vector.Ints;
import trellis.kernels.cpu.vector.Scratch;

/** Clears and copies matrices. */
public record CpuElementwise(Context cpu) {
  /** Long rows, such as all of a model's gradients, are shared out in spans of this length. */
  private static final int SPAN = 4096;

  private interface SpanWork {
    void run(int row, int column, int n, Scratch scratch);
  }

  public void zero(Matrix x) {
    if (x.type() == DataType.I32) {
      Ints ints = cpu.ints(x);
      forSpans(x, (r, c, n, _) -> Arrays.fill(ints.data(), ints.at(r) + c, ints.at(r) + c + n, 0));
    } else {
      Floats out = cpu.output(x);
      forSpans(x, (r, c, n, _) -> Arrays.fill(out.data(), out.at(r) + c, out.at(r) + c + n, 0));
    }
  }

  public void copy(Matrix from, Matrix to) {
    if (from.type() != DataType.F32 && from.type() == to.type()) {
      Object x = cpu.array(from);
      Object y = cpu.array(to);
      forSpans(to, (r, c, n, _) -> System.arraycopy(x, at(from, r) + c, y, at(to, r) + c, n));
    } else {
      Floats x = cpu.input(from);
      Floats y = cpu.output(to);
      forSpans(
          to, (r, c, n, _) -> System.arraycopy(x.data(), x.at(r) + c, y.data(), y.at(r) + c, n));
    }
  }

  private static int at(Matrix x, int row) {
    return (int) x.offset() + row * x.stride();
  }

  private void forSpans(Matrix shape, SpanWork work) {
    int columns = shape.columns();
    int perRow = Math.ceilDiv(columns, SPAN);
    Workers.Range spans =
        (first, end, scratch) -> {
          for (int span = first; span < end; span++) {
            int column = span % perRow * SPAN;
            work.run(span / perRow, column, Math.min(SPAN, columns - column), scratch);
          }
        };
    cpu.split(shape.rows() * perRow, Math.min(SPAN, columns), spans);
  }
}
