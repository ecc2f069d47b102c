package trellis.bench.attention;

import java.util.Collections;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import java.util.random.RandomGenerator;
import trellis.bench.attention.Case.Depth;
import trellis.bench.attention.CaseInputs.Hardship;
import trellis.bench.attention.CaseSpace.Effort;
import trellis.bench.checks.LargeCheck;
import trellis.bench.checks.Rejection;
import trellis.bench.checks.Transfers;
import trellis.bench.kernels.AttentionBatch;
import trellis.bench.kernels.Scale;
import trellis.kernels.Attention.Extras;
import trellis.kernels.cuda.CudaDevice;

/**
 * Checks contenders on cases that a seed draws, and shrinks the first one that fails.
 *
 * @param progress is told of each case before it runs
 */
record Checker(CudaDevice device, long seed, Consumer<String> progress) {
  /** A timed shape's sentences are cut to this for the oracle, which solves them in full. */
  private static final int LONGEST_EXACT = 1056;

  /** Checks every case that the seed draws for some use. */
  void cover(Contender contender, Coverage use) {
    Effort effort = Scale.of(device) == Scale.SIMULATOR ? Effort.SIMULATOR : Effort.CARD;
    int teams = contender.entry.settings().getOrDefault("TEAMS", 1);
    for (Case drawn : new CaseSpace(use, effort, contender.sizes(), teams, seed).draw()) {
      if (contender.takesPartIn(drawn.mode())) {
        check(contender, drawn);
      }
    }
  }

  /**
   * Checks a few sentences of a shape, which is enough to run the code that is then timed, and
   * returns their relative error.
   */
  double checkShape(Contender contender, Shape shape) {
    Features features = shape.features();
    boolean decodes = features.decodes();
    int length = decodes ? shape.length() : Math.min(shape.length(), LONGEST_EXACT);
    int sentences = Math.min(shape.sentences(), Math.clamp(128 / length, length > 512 ? 1 : 2, 16));
    int groups = length > 512 ? 1 : length > 128 ? 2 : Integer.MAX_VALUE;
    HeadShape heads = shape.heads().inGroups(Math.min(groups, shape.heads().ofKeys()));
    List<Integer> lengths = Collections.nCopies(sentences, length);
    AttentionBatch batch = heads.batch(lengths, lengths, shape.causal());
    if (decodes) {
      return check(
          contender,
          new Case(Mode.DECODE, batch, length, false, Hardship.NONE, Depth.SAMPLED, features));
    }
    Mode mode = shape.causal() ? Mode.CAUSAL : Mode.PLAIN;
    if (length > 80) {
      AttentionBatch one = batch.with(List.of(length), List.of(length), shape.causal());
      check(
          contender,
          new Case(mode, one, length, true, Hardship.LATE_MAXIMUM, Depth.EXACT, features));
    }
    return check(
        contender, new Case(mode, batch, length, true, Hardship.NONE, Depth.THOROUGH, features));
  }

  /** Returns the relative error, or 0 for hard inputs. */
  double check(Contender contender, Case drawn) {
    progress.accept("checking " + drawn.describe());
    try {
      return run(contender, drawn);
    } catch (Rejection fault) {
      Consumer<Case> again =
          smaller -> {
            progress.accept("checking " + smaller.describe());
            run(contender, smaller);
          };
      throw SmallestCase.find(drawn, fault, again);
    }
  }

  private double run(Contender contender, Case of) {
    RandomGenerator random = new SplittableRandom(seed + of.toString().hashCode());
    AttentionBatch batch = of.batch();
    try (Transfers transfers = new Transfers(device)) {
      Extras extras =
          new MadeUpExtras(
                  batch, of.depth() == Depth.SAMPLED ? 0 : CaseInputs.FILLER, transfers, random)
              .of(contender.attention.needs(), of.features(), of.training());
      if (of.depth() != Depth.SAMPLED) {
        return new ExactCheck(device, contender, of, extras, random).run();
      }
      boolean gradients = of.training() && contender.takesPartInGradients();
      double allowed = contender.judge.allowed(contender.yardstickAt(of.limit()));
      try (LargeCheck large =
          new LargeCheck(
              device,
              random,
              allowed,
              supply ->
                  of.mode().isSearch()
                      ? new LargeStep(supply, contender, batch, of.features(), extras)
                      : new LargePasses(supply, contender, batch, gradients, extras))) {
        return large.check();
      }
    }
  }
}
