package trellis.kernels.cpu.rowwise;

import trellis.kernels.Gate;
import trellis.kernels.cpu.runtime.Context;
import trellis.kernels.cpu.vector.Floats;
import trellis.kernels.cpu.vector.Spans;

/** The gate between two inputs, both ways. */
public record CpuGate(Context cpu) {
  public void forward(Gate.Forward op) {
    Floats z = cpu.input(op.logit());
    Floats x = cpu.input(op.a());
    Floats y = cpu.input(op.b());
    Floats mixed = cpu.output(op.out());
    int n = z.columns();
    cpu.split(
        z.rows(),
        4L * n,
        (first, end, scratch) -> {
          float[] beta = scratch.floats(0, n);
          float[] gap = scratch.floats(1, n);
          for (int r = first; r < end; r++) {
            Spans.sigmoid(z.data(), z.at(r), beta, 0, n);
            Spans.addScaled(-1, y.data(), y.at(r), x.data(), x.at(r), gap, 0, n);
            Spans.multiplyAdd(beta, 0, gap, 0, y.data(), y.at(r), mixed.data(), mixed.at(r), n);
          }
        });
  }

  public void backward(Gate.Backward op) {
    Floats z = cpu.input(op.logit());
    Floats x = cpu.input(op.a());
    Floats y = cpu.input(op.b());
    Floats d = cpu.input(op.dOut());
    Floats dZ = cpu.output(op.dLogit());
    Floats dX = cpu.output(op.dA());
    Floats dY = cpu.output(op.dB());
    int n = z.columns();
    cpu.split(
        z.rows(),
        6L * n,
        (first, end, scratch) -> {
          float[] beta = scratch.floats(0, n);
          float[] gap = scratch.floats(1, n);
          float[] toA = scratch.floats(2, n);
          for (int r = first; r < end; r++) {
            Spans.sigmoid(z.data(), z.at(r), beta, 0, n);
            Spans.addScaled(-1, y.data(), y.at(r), x.data(), x.at(r), gap, 0, n);
            Spans.multiply(beta, 0, gap, 0, gap, 0, n);
            Spans.multiply(beta, 0, d.data(), d.at(r), toA, 0, n);
            Spans.addScaled(-1, toA, 0, d.data(), d.at(r), dY.data(), dY.at(r), n);
            Spans.multiply(gap, 0, dY.data(), dY.at(r), dZ.data(), dZ.at(r), n);
            Spans.copy(toA, 0, dX.data(), dX.at(r), n);
          }
        });
  }
}
