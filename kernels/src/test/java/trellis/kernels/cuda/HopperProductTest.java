package trellis.kernels.cuda;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assumptions.assumeTrue;
import static trellis.kernels.DataType.BF16;
import static trellis.kernels.DataType.F32;

import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import trellis.kernels.DataType;
import trellis.kernels.Matmul;
import trellis.kernels.Matrix;
import trellis.kernels.cuda.matmul.HopperProduct;
import trellis.kernels.cuda.matmul.Product;
import trellis.kernels.testing.Backend;
import trellis.kernels.testing.Spills;

/** Every tiling, whichever the tuner picks, on small integers, whose sums are exact. */
class HopperProductTest {
  private final SplittableRandom random = new SplittableRandom(5);
  private CudaDevice device;

  @BeforeEach
  void open() {
    device = (CudaDevice) Backend.CUDA_BF16.open();
    assumeTrue(HopperProduct.runsOn(device), "needs sm_90");
  }

  @AfterEach
  void close() {
    if (device != null) {
      device.close();
    }
  }

  /** A slice of a wider matrix, so that a stray write or a wrong stride shows. */
  private Matrix random(DataType type, int rows, int columns) {
    Matrix whole = device.allocate(type, rows, columns + 16);
    float[] values = new float[(int) whole.size()];
    for (int i = 0; i < values.length; i++) {
      values[i] = random.nextInt(-1, 2);
    }
    device.write(whole, values);
    return whole.columns(8, columns);
  }

  @SuppressWarnings("ArrayRecordComponent")
  private record Values(float[] all, Matrix of) {
    float at(int row, int column) {
      return all[(int) of.offset() + row * of.stride() + column];
    }
  }

  private Values read(Matrix x) {
    return x == null
        ? null
        : new Values(device.readFloats(Matrix.of(x.buffer(), x.rows(), x.stride())), x);
  }

  /** Call it before the product, and run what it returns afterwards. */
  private Runnable checkOf(Product p) {
    Values a = read(p.a()), b = read(p.b()), old = read(p.out());
    Values bias = read(p.bias()), mask = read(p.mask()), oldSums = read(p.sumsOfA());
    return () -> {
      Values out = read(p.out()), sums = read(p.sumsOfA());
      for (int r = p.out().rows() - 1; r >= 0; r -= p.out().rows() > 1000 ? 7 : 1) {
        for (int c = -8; c < p.out().columns() + 8; c++) {
          boolean inside = c >= 0 && c < p.out().columns();
          double sum = p.accumulate() || !inside ? old.at(r, c) : 0;
          for (int k = 0; inside && k < p.depth(); k++) {
            sum +=
                (p.transposeA() ? a.at(k, r) : a.at(r, k))
                    * (p.transposeB() ? b.at(c, k) : b.at(k, c));
          }
          sum += inside && bias != null ? bias.at(0, c) : 0;
          boolean cleared =
              inside && ((p.relu() && sum < 0) || (mask != null && mask.at(r, c) <= 0));
          assertEquals(cleared ? 0 : sum, out.at(r, c), 0, p::name);
        }
        if (sums != null) {
          double sum = p.accumulate() ? oldSums.at(0, r) : 0;
          for (int k = 0; k < p.depth(); k++) {
            sum += a.at(k, r);
          }
          assertEquals(sum, sums.at(0, r), 0, p::name);
        }
      }
    };
  }

  /** More jobs than the device has room for at once, and none of the sizes a whole tile. */
  private int rows() {
    return Backend.isGpu(device) ? 9000 : 530;
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 2})
  void forwardProductsAndInputGradients(int tiling) {
    int columns = 264;
    for (int depth : List.of(40, 200)) {
      Matrix x = random(BF16, rows(), depth);
      Matrix y = random(BF16, rows(), columns);
      Matrix forward = random(BF16, columns, depth);
      Matrix backward = random(BF16, depth, columns);
      boolean deep = depth > 64;
      for (Matmul op :
          List.of(
              new Matmul.Forward(x, forward, random(BF16, 1, columns), deep, y, !deep),
              deep
                  ? new Matmul.InputGradientThroughRelu(
                      x, backward, random(BF16, rows(), columns), y)
                  : new Matmul.InputGradient(x, backward, y, false))) {
        Runnable check = checkOf(Product.of(op));
        HopperProduct.tilings(device).get(tiling).run(Product.of(op));
        check.run();
      }
    }
    Spills.assertNoneInHopperKernels(device);
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 2})
  void weightGradientsOfSeveralLayersInOneLaunch(int tiling) {
    List<Product> group =
        List.of(
            weightGradient(330, 136, 72, true, false),
            weightGradient(130, 264, 520, true, true),
            weightGradient(64, 128, 8, false, false));
    List<Runnable> checks = group.stream().map(this::checkOf).toList();
    long before = device.activity().launches();
    HopperProduct.tilings(device).get(tiling).weightGradients(group);
    assertEquals(1, device.activity().launches() - before);
    checks.forEach(Runnable::run);
    Spills.assertNoneInHopperKernels(device);
  }

  private Product weightGradient(int rows, int outputs, int inputs, boolean bias, boolean adds) {
    return Product.of(
        new Matmul.WeightGradient(
            random(BF16, rows, outputs),
            random(BF16, rows, inputs),
            random(F32, outputs, inputs),
            bias ? random(F32, 1, outputs) : null,
            adds));
  }
}
