package trellis.bench.attention;

import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.function.Executable;
import trellis.bench.attention.Case.Depth;
import trellis.bench.attention.CaseInputs.Hardship;
import trellis.bench.checks.Rejection;
import trellis.bench.kernels.AttentionBatch;
import trellis.kernels.cuda.CudaDevice;
import trellis.kernels.cuda.attention.AttentionVariant;
import trellis.kernels.testing.Backend;

/** A seeded checker, and kernels that are made by changing the starter. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class LabCases {
  static final String STARTER = named("starter").code();
  static final String FORWARD_ONLY = STARTER.substring(0, STARTER.indexOf("void backward"));
  static final String WRITE = "out.write(head.query(a.out, i), sum > 0 ? 1 / sum : 0);";
  static final String SCORE = "SCALE * q.dot(Row(head.key(a.in.k, j)))";

  static final String STEP =
      """
      void step(const Past& past) {
        if (threadIdx.x >= 32) return;
        Row q(past.query()), out;
        float top = -INFINITY, sum = 0;
        for (int t = 0; t <= past.position; t++) {
          float s = SCALE * q.dot(Row(past.key(t))), kept = expf(top - fmaxf(top, s));
          top = fmaxf(top, s);
          sum = kept * sum + expf(s - top);
          out.mix(kept, expf(s - top), Row(past.value(t)));
        }
        out.write(past.out(), 1 / sum);
      }
      """;

  static final long SEED = Long.getLong("trellis.seed", 1);

  CudaDevice device;
  Checker checker;

  @BeforeEach
  void open() {
    if (device == null) {
      device = (CudaDevice) Backend.CUDA_BF16.open();
      checker = new Checker(device, SEED, _ -> {});
    }
  }

  @AfterAll
  void close() {
    if (device != null) {
      device.close();
    }
  }

  static AttentionVariant named(String name) {
    return AttentionVariant.named(name).orElseThrow();
  }

  /** Some code, with each of some pieces replaced by the one after it. */
  static AttentionVariant changed(String code, String... pairs) {
    for (int i = 0; i < pairs.length; i += 2) {
      assertTrue(code.contains(pairs[i]), pairs[i]);
      code = code.replace(pairs[i], pairs[i + 1]);
    }
    return new AttentionVariant("my.cu", code);
  }

  Contender contender(AttentionVariant variant) {
    return new Contender(device, new Entry(variant, Map.of()), 16);
  }

  void check(AttentionVariant variant) {
    check(contender(variant), 1, 1);
  }

  /** In every mode, at the shortest lengths that any check has. */
  void check(Contender contender, int heads, int keyHeads) {
    checker.cover(
        contender, Coverage.ofTranslation(new HeadShape(heads, keyHeads, contender.headSize), 1));
  }

  /** One batch in each mode. They share a limit, so hooks are compiled into few kernels. */
  void checkEachMode(AttentionVariant variant, int heads) {
    Contender contender = contender(variant);
    List<Integer> keys = List.of(1, 17, 0, 40, 33);
    for (Mode mode : EnumSet.complementOf(EnumSet.of(Mode.DECODE))) {
      AttentionBatch batch =
          new HeadShape(heads, 1, 16)
              .batch(mode.isCross() ? keys.reversed() : keys, keys, mode.isCausal());
      checker.check(
          contender, new Case(mode, batch, 70, !mode.isSearch(), Hardship.NONE, Depth.THOROUGH));
    }
  }

  Result time(AttentionVariant variant, String shape, boolean causal) {
    return time(contender(variant), Shape.parse(shape), causal);
  }

  Result time(Contender contender, Shape unmasked, boolean causal) {
    Shape shape = causal ? unmasked.masked() : unmasked;
    double error = checker.checkShape(contender, shape);
    return new Stopwatch(device, SEED, null).time(contender, shape, error);
  }

  static void assertRejected(String message, Executable check) {
    String reason = assertThrows(Rejection.class, check).getMessage();
    assertTrue(reason.contains(message), reason);
  }
}
