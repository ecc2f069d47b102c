package trellis.bench.attention;

import java.util.Collections;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import java.util.random.RandomGenerator;
import trellis.bench.attention.Case.Depth;
import trellis.bench.attention.CaseSpace.Effort;
import trellis.bench.attention.Inputs.Hardship;
import trellis.bench.checks.LargeCheck;
import trellis.bench.checks.Rejection;
import trellis.bench.checks.Staging;
import trellis.bench.kernels.AttentionShape;
import trellis.bench.kernels.Scale;
import trellis.kernels.Attention.Extras;
import trellis.kernels.cuda.CudaDevice;

/**
 * Checks candidates on cases that a seed draws, and shrinks the first one that fails.
 *
 * @param progress is told of each case before it runs
 */
record Checker(CudaDevice device, long seed, Consumer<String> progress) {
  /** A timed shape's sentences are cut to this for the oracle, which solves them in full. */
  private static final int LONGEST_EXACT = 1056;

  /** Checks every case that the seed draws for some use. */
  void cover(Candidate candidate, Coverage use) {
    Effort effort = Scale.of(device) == Scale.SIMULATOR ? Effort.SIMULATOR : Effort.CARD;
    int teams = candidate.entry.settings().getOrDefault("TEAMS", 1);
    for (Case drawn : new CaseSpace(use, effort, candidate.sizes(), teams, seed).draw()) {
      if (candidate.takesPartIn(drawn.mode())) {
        check(candidate, drawn);
      }
    }
  }

  /**
   * Checks a few sentences of a shape, which is enough to run the code that is then timed, and
   * returns their relative error.
   */
  double checkShape(Candidate candidate, Shape shape, boolean causal) {
    int length = Math.min(shape.length(), LONGEST_EXACT);
    int sentences = Math.min(shape.sentences(), Math.clamp(128 / length, length > 512 ? 1 : 2, 16));
    int keyHeads =
        length > 128 ? Math.min(shape.keyHeads(), length > 512 ? 1 : 2) : shape.keyHeads();
    List<Integer> lengths = Collections.nCopies(sentences, length);
    int heads = keyHeads * (shape.heads() / shape.keyHeads());
    var batch = new AttentionShape(lengths, lengths, heads, keyHeads, shape.headSize(), causal);
    Mode mode = causal ? Mode.CAUSAL : Mode.PLAIN;
    if (length > 80) {
      AttentionShape one = batch.with(List.of(length), List.of(length), causal);
      check(candidate, new Case(mode, one, length, true, Hardship.LATE_MAXIMUM, Depth.EXACT));
    }
    return check(candidate, new Case(mode, batch, length, true, Hardship.NONE, Depth.THOROUGH));
  }

  /** Returns the relative error, where the case measures one. */
  double check(Candidate candidate, Case drawn) {
    progress.accept("checking " + drawn.describe());
    try {
      return run(candidate, drawn);
    } catch (Rejection fault) {
      Consumer<Case> again =
          smaller -> {
            progress.accept("checking " + smaller.describe());
            run(candidate, smaller);
          };
      throw new Rejection(new Shrinker(drawn, fault, again).shrink());
    }
  }

  private double run(Candidate candidate, Case of) {
    RandomGenerator random = new SplittableRandom(seed + of.toString().hashCode());
    AttentionShape batch = of.batch();
    try (Staging staging = new Staging(device)) {
      Extras extras = candidate.extras(batch.heads(), of.training(), staging, random);
      if (of.depth() != Depth.SAMPLED) {
        return new ExactCheck(device, candidate, of, extras, random).run();
      }
      boolean gradients = of.training() && candidate.takesPartInGradients();
      double allowed = candidate.judge.allowed(candidate.yardstickAt(of.limit()));
      try (LargeCheck large =
          new LargeCheck(
              device,
              random,
              allowed,
              supply ->
                  of.mode() == Mode.STEP
                      ? new LargeStep(supply, candidate, batch, extras, random)
                      : new LargePasses(supply, candidate, batch, gradients, extras, random))) {
        large.check();
      }
      return 0;
    }
  }
}
