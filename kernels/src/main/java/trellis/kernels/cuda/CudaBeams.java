package trellis.kernels.cuda;

import trellis.kernels.Beams;

/** Launches beams.cu. */
record CudaBeams(CudaDevice device) {
  private static final int SLOT_THREADS = 128;

  void start(Beams.Start op) {
    device
        .kernel(source(SLOT_THREADS), "beams_start")
        .launch(slotGrid(op.state()), op.rules(), op.queue(), op.state(), op.results());
  }

  void advance(Beams.Advance op) {
    CudaMemory.requireVectors(op.logits());
    // A lone row is read fastest by many threads, and many rows by small blocks.
    int most = op.logits().rows() < 2 * device.card().multiprocessors() ? 1024 : 256;
    int threads = Math.clamp(Integer.highestOneBit(op.rules().classes() / 16), 32, most);
    device
        .kernel(source(threads), "beams_candidates")
        .launch(
            Grid.of(op.logits().rows(), threads), op.rules(), op.queue(), op.state(), op.logits());
    device
        .kernel(source(threads), "beams_advance")
        .launch(slotGrid(op.state()), op.rules(), op.queue(), op.state(), op.results());
  }

  private static Grid slotGrid(Beams.State state) {
    return Grid.of(state.slots().columns(), SLOT_THREADS);
  }

  static KernelSource source(int rowThreads) {
    return KernelSource.builtIn("beams.cu")
        .define("ROW_THREADS", rowThreads)
        .define("SLOT_THREADS", SLOT_THREADS)
        .define("MAX_BEAM", Beams.MAX_BEAM);
  }
}
