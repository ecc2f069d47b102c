package trellis.bench.attention;

import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Map;
import java.util.SplittableRandom;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.function.Executable;
import trellis.bench.checks.Rejection;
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

  private final SplittableRandom random = new SplittableRandom(1);
  CudaDevice device;
  Checker checker;

  @BeforeEach
  void open() {
    if (device == null) {
      device = (CudaDevice) Backend.CUDA_BF16.open();
      checker = new Checker(device, random);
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

  Candidate candidate(AttentionVariant variant) {
    return new Candidate(device, new Entry(variant, Map.of()), 16);
  }

  void check(AttentionVariant variant) {
    checker.checkAwkward(candidate(variant), 2, 2);
  }

  Result time(AttentionVariant variant, String shape, boolean causal) {
    return time(candidate(variant), Shape.parse(shape), causal);
  }

  Result time(Candidate candidate, Shape shape, boolean causal) {
    Checker.Errors errors = checker.checkShape(candidate, shape, causal);
    return new Stopwatch(device, checker, random, null).time(candidate, shape, causal, errors);
  }

  static void assertRejected(String message, Executable check) {
    String reason = assertThrows(Rejection.class, check).getMessage();
    assertTrue(reason.contains(message), reason);
  }
}
