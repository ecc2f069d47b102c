package trellis.kernels.cpu.rowwise;

import trellis.kernels.Softmax;
import trellis.kernels.cpu.runtime.Context;
import trellis.kernels.cpu.vector.Floats;
import trellis.kernels.cpu.vector.Spans;

/** The softmax of each row, both ways. */
public record CpuSoftmax(Context cpu) {
  public void forward(Softmax.Forward op) {
    Floats in = cpu.input(op.x());
    Floats out = cpu.output(op.y());
    int n = in.columns();
    cpu.split(
        in.rows(),
        4L * n,
        (first, end, _) -> {
          for (int row = first; row < end; row++) {
            float max = Spans.max(in.data(), in.at(row), n);
            float sum = Spans.exp(in.data(), in.at(row), max, out.data(), out.at(row), n);
            Spans.affine(out.data(), out.at(row), 1 / sum, 0, out.data(), out.at(row), n);
          }
        });
  }

  public void backward(Softmax.Backward op) {
    Floats p = cpu.input(op.y());
    Floats dP = cpu.input(op.dy());
    Floats out = cpu.output(op.dx());
    int n = p.columns();
    cpu.split(
        p.rows(),
        3L * n,
        (first, end, scratch) -> {
          float[] centred = scratch.floats(0, n);
          for (int row = first; row < end; row++) {
            float mean = Spans.dot(p.data(), p.at(row), dP.data(), dP.at(row), n);
            Spans.affine(dP.data(), dP.at(row), 1, -mean, centred, 0, n);
            Spans.multiply(p.data(), p.at(row), centred, 0, out.data(), out.at(row), n);
          }
        });
  }
}
