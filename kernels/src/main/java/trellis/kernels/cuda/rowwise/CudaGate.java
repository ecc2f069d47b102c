package trellis.kernels.cuda.rowwise;

import trellis.kernels.Gate;
import trellis.kernels.cuda.KernelSource;
import trellis.kernels.cuda.runtime.CudaContext;
import trellis.kernels.cuda.runtime.Vectors;

/** Launches gate.cu. */
public record CudaGate(CudaContext device) {
  private static final KernelSource SOURCE = KernelSource.builtIn("gate.cu");

  public void forward(Gate.Forward op) {
    Vectors vectors = Vectors.of(op.logit(), op.a(), op.b(), op.out());
    device
        .kernel(vectors.configure(SOURCE), "gate_forward")
        .launch(vectors.grid(op.out()), op.logit(), op.a(), op.b(), op.out());
  }

  public void backward(Gate.Backward op) {
    Vectors vectors =
        Vectors.of(op.logit(), op.a(), op.b(), op.dOut(), op.dLogit(), op.dA(), op.dB());
    device
        .kernel(vectors.configure(SOURCE), "gate_backward")
        .launch(
            vectors.grid(op.dOut()),
            op.logit(),
            op.a(),
            op.b(),
            op.dOut(),
            op.dLogit(),
            op.dA(),
            op.dB());
  }
}
