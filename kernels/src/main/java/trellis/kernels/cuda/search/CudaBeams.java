package trellis.kernels.cuda.search;

import trellis.kernels.Beams;
import trellis.kernels.Beams.Settings;
import trellis.kernels.Beams.State;
import trellis.kernels.Matrix;
import trellis.kernels.TokenRules;
import trellis.kernels.cuda.Grid;
import trellis.kernels.cuda.KernelSource;
import trellis.kernels.cuda.runtime.CudaContext;
import trellis.kernels.cuda.runtime.CudaMemory;

/** Launches beams.cu. */
public record CudaBeams(CudaContext device) {
  private static final int SCAN_THREADS = 256;
  private static final int SCAN_COLUMNS = 16 * SCAN_THREADS;
  private static final int ADMIT_THREADS = 512;
  private static final int NUCLEUS_THREADS = 512;
  private static final int MOST_WARPS = 8;

  public void admit(Beams.Admit op) {
    device
        .kernel(source(op.settings()), "beams_admit")
        .launch(Grid.of(1, ADMIT_THREADS), op.settings(), op.queue(), op.state(), op.results());
  }

  public void advance(Beams.Advance op) {
    Settings settings = op.settings();
    State state = op.state();
    Matrix logits = op.logits();
    CudaMemory.requireVectors(logits, state.scratch().segments());
    KernelSource source = source(settings);
    if (settings.draws()) {
      device
          .kernel(source, "beams_nucleus")
          .launch(Grid.of(logits.rows(), NUCLEUS_THREADS), settings, op.queue(), state, logits);
    }
    int parts = Math.ceilDiv(settings.classes(), SCAN_COLUMNS);
    device
        .kernel(source, "beams_scan")
        .launch(Grid.of(logits.rows() * parts, SCAN_THREADS), settings, op.queue(), state, logits);
    device
        .kernel(source, "beams_advance")
        .launch(
            slotGrid(settings, state),
            settings,
            op.queue(),
            state,
            op.results(),
            logits,
            op.guess());
  }

  /** A block for each slot, with a warp for each row if they are few. */
  private static Grid slotGrid(Settings settings, State state) {
    return Grid.of(state.slots().columns(), 32 * Math.min(settings.beam(), MOST_WARPS));
  }

  public static KernelSource source(Settings settings) {
    // A lane keeps a bound for each of its segments in a register, so large rows get longer ones.
    int segment = Beams.SEGMENT * Math.clamp(Integer.highestOneBit(settings.classes() >> 15), 1, 4);
    return KernelSource.builtIn("beams.cu")
        .define("SCAN_THREADS", SCAN_THREADS)
        .define("MOST_WARPS", MOST_WARPS)
        .define("SEGMENT", segment)
        .define("SEGMENTS_OF_LANE", Math.ceilDiv(settings.classes(), 32 * segment))
        .define("ADMIT_THREADS", ADMIT_THREADS)
        .define("NUCLEUS_THREADS", NUCLEUS_THREADS)
        .define("DRAWS", settings.draws() ? 1 : 0)
        .define("MAX_BEAM", Beams.MAX_BEAM)
        .define("REPEATABLE_TIMES", TokenRules.REPEATABLE_TIMES);
  }
}
