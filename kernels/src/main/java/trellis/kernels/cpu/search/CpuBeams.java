package trellis.kernels.cpu.search;

import trellis.kernels.Beams;
import trellis.kernels.cpu.runtime.Context;
import trellis.kernels.cpu.vector.Floats;

/** Starts and advances a search. */
public record CpuBeams(Context cpu) {
  public void admit(Beams.Admit op) {
    new BeamSlots(cpu, op.settings(), op.queue(), op.state(), op.results()).admit();
  }

  public void advance(Beams.Advance op) {
    BeamSlots search = new BeamSlots(cpu, op.settings(), op.queue(), op.state(), op.results());
    Floats x = cpu.output(op.logits());
    cpu.split(
        op.state().tokens().columns(),
        3L * op.settings().classes(),
        (first, end, scratch) -> {
          for (int row = first; row < end; row++) {
            search.propose(row, x, scratch);
          }
        });
    cpu.split(
        op.state().slots().columns(),
        64L * op.settings().beam() * op.settings().beam(),
        (first, end, _) -> {
          for (int slot = first; slot < end; slot++) {
            search.advance(slot, x);
          }
        });
  }
}
