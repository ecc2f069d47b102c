package trellis.kernels.cuda;

import trellis.kernels.Gate;

/** Launches gate.cu. */
record CudaGate(CudaDevice device) {
  private static final KernelSource SOURCE = KernelSource.builtIn("gate.cu");

  void forward(Gate.Forward op) {
    CudaMemory.requireVectors(op.logit(), op.a(), op.b(), op.out());
    device
        .kernel(SOURCE, "gate_forward")
        .launch(CudaElementwise.vectorGrid(op.out()), op.logit(), op.a(), op.b(), op.out());
  }

  void backward(Gate.Backward op) {
    CudaMemory.requireVectors(op.logit(), op.a(), op.b(), op.dOut(), op.dLogit(), op.dA(), op.dB());
    device
        .kernel(SOURCE, "gate_backward")
        .launch(
            CudaElementwise.vectorGrid(op.dOut()),
            op.logit(),
            op.a(),
            op.b(),
            op.dOut(),
            op.dLogit(),
            op.dA(),
            op.dB());
  }
}
