package trellis.kernels.cpu.search;

import java.util.function.IntPredicate;
import trellis.kernels.Beams;
import trellis.kernels.cpu.runtime.Context;
import trellis.kernels.cpu.vector.Floats;
import trellis.kernels.cpu.vector.Ints;

/** Starts and advances a search. */
public record CpuBeams(Context cpu) {
  public void admit(Beams.Admit op) {
    new BeamSlots(cpu, op.settings(), op.queue(), op.state(), op.results()).admit();
  }

  public void advance(Beams.Advance op) {
    BeamSlots search = new BeamSlots(cpu, op.settings(), op.queue(), op.state(), op.results());
    Floats x = cpu.output(op.logits());
    IntPredicate steps = stepping(op);
    cpu.split(
        op.state().tokens().columns(),
        3L * op.settings().classes(),
        (first, end, scratch) -> {
          for (int row = first; row < end; row++) {
            if (steps.test(row)) {
              search.propose(row, x, scratch);
            }
          }
        });
    cpu.split(
        op.state().slots().columns(),
        64L * op.settings().beam() * op.settings().beam(),
        (first, end, _) -> {
          for (int slot = first; slot < end; slot++) {
            if (steps.test(slot)) {
              search.advance(slot, x);
            }
          }
        });
  }

  /** Which slots take a step. With a guess, each has one row. */
  private IntPredicate stepping(Beams.Advance op) {
    Beams.Guess guess = op.guess();
    if (guess == null) {
      return _ -> true;
    }
    Ints tokens = cpu.ints(op.state().tokens());
    Ints positions = cpu.ints(op.state().positions());
    Ints guessedTokens = cpu.ints(guess.tokens());
    Ints guessedPositions = cpu.ints(guess.positions());
    return slot ->
        tokens.get(slot) == guessedTokens.get(slot, 0)
            && positions.get(slot) == guessedPositions.get(slot, 0);
  }
}
