package trellis.kernels;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import org.junit.jupiter.api.BeforeEach;
import trellis.kernels.testing.Backend;

/**
 * Attention has kernels of its own for sm_90 in bf16 alone. So a second pass over these tests, on
 * that architecture, skips the other back ends with {@code -Dtrellis.attention=bf16}.
 */
abstract class AttentionCases extends KernelCases {
  @BeforeEach
  void skipRepeats() {
    assumeTrue(
        backend == Backend.CUDA_BF16 || !"bf16".equals(System.getProperty("trellis.attention")));
  }
}
