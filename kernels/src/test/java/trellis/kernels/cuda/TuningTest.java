package trellis.kernels.cuda;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.DeviceException;
import trellis.kernels.Loss;
import trellis.kernels.Matmul;
import trellis.kernels.Matrix;
import trellis.kernels.Normalization;
import trellis.kernels.cuda.foreign.CublasLt;
import trellis.kernels.cuda.matmul.CudaProducts;
import trellis.kernels.cuda.matmul.LtGemm;
import trellis.kernels.cuda.matmul.PlainProduct;
import trellis.kernels.cuda.matmul.Product;
import trellis.kernels.cuda.tuning.Candidate;
import trellis.kernels.cuda.tuning.Trial;
import trellis.kernels.cuda.tuning.Tunable;
import trellis.kernels.cuda.tuning.Tuning;
import trellis.kernels.testing.Backend;
import trellis.kernels.testing.Spills;

class TuningTest {
  private static final int ROWS = 24, DEPTH = 64, COLUMNS = 32;

  private CudaDevice device;
  private Product product;
  private final List<String> launched = new ArrayList<>();

  @BeforeEach
  void open() {
    device = (CudaDevice) Backend.CUDA_BF16.open();
    device.tuning().sweep();
    Matrix y = device.allocate(DataType.BF16, ROWS, COLUMNS);
    product =
        Product.of(
            new Matmul.Forward(ones(ROWS, DEPTH), ones(COLUMNS, DEPTH), null, false, y, false));
  }

  @AfterEach
  void close() {
    if (device != null) {
      device.close();
    }
  }

  private Matrix ones(int rows, int columns) {
    float[] ones = new float[rows * columns];
    Arrays.fill(ones, 1);
    Matrix matrix = device.allocate(DataType.BF16, rows, columns);
    device.write(matrix, ones);
    return matrix;
  }

  /** A product of only some of the operands, which is faster than the right one. */
  private Candidate<Product> candidate(String name, int rows, int depth) {
    UnaryOperator<Matrix> shallow = x -> x.columns(0, depth);
    return new Candidate<>(
        name,
        p -> {
          launched.add(name);
          new PlainProduct(device)
              .run(
                  Product.of(
                      new Matmul.Forward(
                          shallow.apply(p.a()).rows(0, rows),
                          shallow.apply(p.b()),
                          null,
                          false,
                          p.out().rows(0, rows),
                          false)));
        });
  }

  private Device.Replay capture(List<Candidate<Product>> planted) {
    CudaProducts real = device.products();
    Tunable<Product> kind =
        new Tunable<>() {
          @Override
          public String problem(Product p) {
            return "planted";
          }

          @Override
          public List<Candidate<Product>> candidates(Product p) {
            return planted;
          }

          @Override
          public Product standIns(Product p, Trial trial) {
            return real.standIns(p, trial);
          }

          @Override
          public void reference(Product p, List<Candidate<Product>> candidates) {
            real.reference(p, candidates);
          }

          @Override
          public double tolerance(Product p) {
            return real.tolerance(p);
          }
        };
    return device.capture(() -> device.tuning().run(kind, product));
  }

  @Test
  void wrongCandidatesAreDroppedThoughTheyComeFirstAndAreFaster() {
    Candidate<Product> refused =
        new Candidate<>(
            "refused",
            p -> {
              if (!p.equals(product)) {
                throw new IllegalStateException("cublasLtMatmul failed with status 15");
              }
            });
    capture(
            List.of(
                candidate("loses the end of the depth", ROWS, DEPTH - 8),
                candidate("skips the last row", ROWS - 1, DEPTH),
                refused,
                candidate("right", ROWS, DEPTH)))
        .run();

    assertEquals(List.of("right"), List.copyOf(device.tuning().choices().values()));
    assertEquals(
        List.of(false, false, false, true),
        device.tuning().outcomes().stream().map(outcome -> outcome.fault().isEmpty()).toList());
    float[] expected = new float[ROWS * COLUMNS];
    Arrays.fill(expected, DEPTH);
    assertArrayEquals(expected, device.readFloats(product.out()));
  }

  @Test
  void aCandidateThatGoesWrongOnlyWhenRepeatedIsDropped() {
    AtomicInteger runs = new AtomicInteger();
    Candidate<Product> flaky =
        new Candidate<>(
            "flaky",
            p ->
                candidate(
                        "flaky", ROWS, p.equals(product) || runs.getAndIncrement() == 0 ? DEPTH : 8)
                    .launch()
                    .accept(p));
    capture(List.of(flaky, candidate("right", ROWS, DEPTH)));
    assertTrue(device.tuning().outcomes().getFirst().microseconds() > 0, "it passed at first");
    assertEquals(List.of("right"), List.copyOf(device.tuning().choices().values()));
  }

  /** A simulator ends each kernel before it starts the next, so only a card can show the fault. */
  @Test
  void aCandidateThatReadsBeforeItWaitsIsDroppedWhereItStartsEarly() {
    String text =
        """
        extern "C" __global__ void hasty(Matrix<bf16> a, Matrix<bf16> b, Matrix<bf16> out) {
          float sum = 0;
          for (int k = 0; k < a.columns; k++) sum += float(a(blockIdx.x, k)) * b(threadIdx.x, k);
          out(blockIdx.x, threadIdx.x) = sum;
          await_inputs();
        }
        """;
    Kernel kernel =
        device.kernel(new KernelSource("hasty.cu", text, Map.of(), Map.of(), true), "hasty");
    Candidate<Product> hasty =
        new Candidate<>("hasty", p -> kernel.launch(Grid.of(ROWS, COLUMNS), p.a(), p.b(), p.out()));
    capture(List.of(hasty, candidate("right", ROWS, DEPTH)));
    String fault = device.tuning().outcomes().getFirst().fault();
    assertEquals(
        Backend.isGpu(device) && device.internals().launcher().launchesEarly(),
        !fault.isEmpty(),
        fault);
  }

  @Test
  void workIsRefusedIfNoCandidateIsRight() {
    DeviceException refusal =
        assertThrows(DeviceException.class, () -> capture(List.of(candidate("wrong", ROWS, 8))));
    assertTrue(refusal.getMessage().contains("no right result for planted"), refusal.getMessage());
  }

  @Test
  void aChoiceIsFoundByItsNameWhereverItStandsAndIsNotTriedAgain() {
    String key = device.card().name() + ", " + device.gemmName() + ": planted";
    device.tuning().adopt(Map.of(key, "second"));
    capture(List.of(candidate("first", ROWS, DEPTH), candidate("second", ROWS, DEPTH)));
    assertFalse(launched.contains("first"));
    assertEquals(List.of(), device.tuning().outcomes());
  }

  @Test
  void aStoredNameThatNoCandidateHasIsTunedAgain() {
    String key = device.card().name() + ", " + device.gemmName() + ": planted";
    device.tuning().adopt(Map.of(key, "3"));
    capture(List.of(candidate("right", ROWS, DEPTH)));
    assertEquals(Map.of(key, "right"), device.tuning().choices());
  }

  @Test
  void everyCandidateOfTheNormAndTheLossIsRightAndSpillsNothing() {
    Matrix x = device.allocate(DataType.BF16, 1030, 128);
    Matrix gain = device.allocate(DataType.F32, 1, 128);
    Matrix statistics = device.allocate(DataType.F32, x.rows(), 2);
    Matrix partials = device.allocate(DataType.F32, device.normPartialRows(x.rows()), 3 * 128);
    Matrix logits = device.allocate(DataType.BF16, 2, 40_960);
    Matrix targets = device.allocate(DataType.I32, 1, 2);
    device.capture(
        () -> {
          device.run(
              new Normalization.Backward(
                  x, null, x, statistics, gain, gain, null, x, null, partials));
          device.run(new Loss.Smoothed(logits, targets, 40_955, 0.1f, statistics.rows(0, 2), true));
        });
    assertEquals(
        List.of("", "", "", "", ""),
        device.tuning().outcomes().stream().map(Tuning.Outcome::fault).toList());
    Spills.assertNoneIn(device);
  }

  @Test
  void theLibrarysKnownBadCasesAreBarred() {
    assertTrue(LtGemm.isBarred(algorithm(66, 4), 2 * 4032, 90, 1));
    assertFalse(LtGemm.isBarred(algorithm(66, 7), 2 * 4032, 90, 4));
    assertFalse(LtGemm.isBarred(algorithm(21, 4), 2 * 4032, 90, 4));
    assertTrue(LtGemm.isBarred(algorithm(66, 1), 2 * 4096, 100, 4));
    assertFalse(LtGemm.isBarred(algorithm(66, 1), 2 * 4096, 100, 1));
  }

  private static CublasLt.Algorithm algorithm(int id, int splits) {
    return new CublasLt.Algorithm("", id, splits, 0, (_, _) -> {});
  }
}
