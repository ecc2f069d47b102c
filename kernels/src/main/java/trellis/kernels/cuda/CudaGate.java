package trellis.kernels.cuda;

import trellis.kernels.Gate;

/** Launches gate.cu. */
record CudaGate(CudaDevice device) {
  private static final KernelSource SOURCE = KernelSource.builtIn("gate.cu");

  void forward(Gate.Forward op) {
    Vectors vectors = Vectors.of(op.logit(), op.a(), op.b(), op.out());
    device
        .kernel(vectors.configure(SOURCE), "gate_forward")
        .launch(vectors.grid(op.out()), op.logit(), op.a(), op.b(), op.out());
  }

  void backward(Gate.Backward op) {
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
