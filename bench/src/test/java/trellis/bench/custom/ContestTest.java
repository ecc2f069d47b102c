package trellis.bench.custom;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.SplittableRandom;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import trellis.bench.checks.Rejection;
import trellis.bench.checks.Timing;
import trellis.bench.custom.Operation.Size;
import trellis.kernels.cuda.CudaDevice;
import trellis.kernels.testing.Backend;

class ContestTest {
  /** All four, a thread to a row. */
  private static final String CODE =
      """
      constexpr int THREADS = 32, TILE_ROWS = 32, TILE_COLUMNS = 1 << 16;
      typedef Matrix<real> M;
      #define MY_ROW int r = row + threadIdx.x; if (r >= out.rows) return;
      #define EACH(c) for (int c = 0; c < WIDTH; c++)
      void norm(M x, Matrix<float> gain, Matrix<float> shift, M out, int row, int) {
        MY_ROW float mean = 0, variance = 1e-5f;
        EACH(c) mean += x(r, c) / WIDTH;
        EACH(c) variance += (x(r, c) - mean) * (x(r, c) - mean) / WIDTH;
        EACH(c) out(r, c) = (x(r, c) - mean) * rsqrtf(variance) * gain[c] + shift[c];
      }
      void softmax(M x, M out, int row, int) {
        MY_ROW float top = -INFINITY, sum = 0;
        EACH(c) top = fmaxf(top, x(r, c));
        EACH(c) sum += expf(x(r, c) - top);
        EACH(c) out(r, c) = expf(x(r, c) - top) / sum;
      }
      void gate(M logit, M a, M b, M out, int row, int) {
        MY_ROW EACH(c) out(r, c) = b(r, c) + (a(r, c) - b(r, c)) / (1 + expf(-logit(r, c)));
      }
      void matmul(M x, M weights, M out, int row, int) {
        MY_ROW for (int n = 0; n < out.columns; n++) {
          float sum = 0;
          EACH(c) sum += x(r, c) * weights(n, c);
          out(r, n) = sum;
        }
      }
      """;

  private static Timing run(Operation operation, String code) {
    try (CudaDevice device = (CudaDevice) Backend.CUDA_BF16.open()) {
      Contest contest = new Contest(device, new SplittableRandom(1), operation, code, 0);
      Size size = new Size(330, 72, operation == Operation.MATMUL ? 16 : 72);
      return contest.time(size, contest.check(size));
    }
  }

  @ParameterizedTest
  @EnumSource
  void aRightKernelPasses(Operation operation) {
    assertEquals("custom_kernel", run(operation, CODE).kernels().getFirst().function());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          SOFTMAX | top = -INFINITY | top = 0 | with large inputs
          NORM | if (r >= out.rows) return; | '' | wrote outside
          GATE | r >= out.rows | r >= min(out.rows, 64) | Smallest failing case: [65, 72]
          GATE | r >= out.rows | r >= min(out.rows, 0x140) | at the timed size
          MATMUL | sum += x(r, c) | sum += (c < 64) * x(r, c) | out is wrong
          """)
  void plantedFaultsAreRejected(Operation operation, String right, String wrong, String message) {
    Backend.CUDA_BF16.open().close(); // Without a GPU this skips, which assertThrows would catch.
    String reason =
        assertThrows(Rejection.class, () -> run(operation, CODE.replace(right, wrong)))
            .getMessage();
    assertTrue(reason.contains(message), reason);
  }
}
