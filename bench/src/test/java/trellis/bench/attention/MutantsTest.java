package trellis.bench.attention;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.PrintWriter;
import java.io.Writer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import trellis.bench.attention.Case.Depth;
import trellis.bench.attention.CaseInputs.Hardship;
import trellis.bench.checks.CheckJob;
import trellis.bench.checks.Rejection;
import trellis.bench.checks.Rig;
import trellis.bench.kernels.AttentionBatch;
import trellis.engine.DeviceChoice;
import trellis.kernels.cuda.CudaDevice;
import trellis.kernels.cuda.attention.AttentionVariant;
import trellis.kernels.testing.Backend;

/**
 * A mutant that the checker passes must be right at every length. {@code -Dtrellis.mutants=200}
 * runs more than the usual few, and prints each one's fate. On sm_90 a quarter come from {@code
 * wgmma}.
 */
class MutantsTest {
  private static final int FEW = 4;
  private static final int PAST_TWO_WGMMA_TILES = 140;
  private static final int COUNT = Integer.getInteger("trellis.mutants", FEW);

  enum Fate {
    REJECTED,
    RIGHT,
    MISSED
  }

  record Verdict(String mutant, Fate fate, String reason) {}

  /** A rejection is a result here, so that only a crash costs a new process. */
  record Mutations(List<AttentionVariant> mutants) implements CheckJob {
    @Override
    public List<String> labels() {
      return mutants.stream().map(AttentionVariant::name).toList();
    }

    @Override
    public void run(int index, CudaDevice device, long seed, Progress progress) {
      AttentionVariant mutant = mutants.get(index);
      int size = mutant.takes(16) ? 16 : 64;
      int longest = size == 16 ? Mutants.LONGEST : PAST_TWO_WGMMA_TILES;
      var contender = new Contender(device, new Entry(mutant, Map.of()), size);
      var checker = new Checker(device, seed + index, progress::doing);
      Fate ifRejected = Fate.REJECTED;
      try {
        checker.cover(contender, Coverage.ofTranslation(new HeadShape(1, 1, size), longest));
        ifRejected = Fate.MISSED;
        // A mutant with a step has its change there.
        everyLength(size, longest)
            .filter(each -> (each.mode() == Mode.STEP) == mutant.contents().hasStep())
            .forEach(each -> checker.check(contender, each));
        progress.found(new Verdict(mutant.name(), Fate.RIGHT, ""));
      } catch (Rejection fault) {
        progress.found(new Verdict(mutant.name(), ifRejected, fault.getMessage()));
      }
    }
  }

  /** Each length in each mode, with another for the other side of cross-attention. */
  private static Stream<Case> everyLength(int size, int longest) {
    SplittableRandom random = new SplittableRandom(2);
    List<Case> cases = new ArrayList<>();
    for (int first = 1; first <= longest; first += 10) {
      List<Integer> lengths = IntStream.range(first, first + 10).boxed().toList();
      List<Integer> others = random.ints(10, 0, longest + 1).boxed().toList();
      var like = new AttentionBatch(lengths, lengths, 1, size, false);
      cases.add(of(Mode.PLAIN, like));
      cases.add(of(Mode.CAUSAL, like.with(lengths, lengths, true)));
      cases.add(of(Mode.CROSS, like.with(lengths, others, false)));
      cases.add(of(Mode.CROSS, like.with(others, lengths, false)));
      cases.add(of(Mode.STEP, like.with(lengths, lengths, true)));
    }
    return cases.stream();
  }

  private static Case of(Mode mode, AttentionBatch batch) {
    return new Case(mode, batch, 0, !mode.isSearch(), Hardship.NONE, Depth.EXACT).tight();
  }

  @Test
  void everyWrongMutantIsRejected() {
    try (CudaDevice device = (CudaDevice) Backend.CUDA_BF16.open()) {
      int ofWgmma = device.card().capability() == 90 ? COUNT / 4 : 0;
      int ofBackward = COUNT / 4;
      int ofStep = COUNT / 8;
      int ofForward = COUNT - ofWgmma - ofBackward - ofStep;
      String forward =
          LabCases.FORWARD_ONLY.substring(0, LabCases.STARTER.indexOf("// The weight"));
      String backward = LabCases.STARTER.substring(forward.length());
      List<AttentionVariant> mutants =
          Stream.of(
                  Mutants.of("forward", "", forward, ofForward, LabCases.SEED),
                  Mutants.of("backward", forward, backward, ofBackward, LabCases.SEED),
                  Mutants.of("step", forward, LabCases.STEP, ofStep, LabCases.SEED),
                  Mutants.of("wgmma", "", LabCases.named("wgmma").code(), ofWgmma, LabCases.SEED))
              .flatMap(List::stream)
              .toList();
      var log = new PrintWriter(Writer.nullWriter());
      Rig.Outcome<Verdict> outcome =
          new Rig(DeviceChoice.of("cuda"), device, Duration.ofMinutes(2), LabCases.SEED, log)
              .run(new Mutations(mutants), Verdict.class);
      if (COUNT > FEW) {
        outcome.results().forEach(System.out::println);
        outcome.failures().entrySet().forEach(System.out::println);
      }
      outcome.failures().values().forEach(why -> assertTrue(why.startsWith("it crashed"), why));
      assertEquals(COUNT, outcome.results().size() + outcome.failures().size());
      assertEquals(
          List.of(),
          outcome.results().stream().filter(verdict -> verdict.fate() == Fate.MISSED).toList());
    }
  }
}
