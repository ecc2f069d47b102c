package trellis.kernels.cuda;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import trellis.kernels.DataType;
import trellis.kernels.DeviceException;
import trellis.kernels.Elementwise;
import trellis.kernels.Matmul;
import trellis.kernels.Matrix;
import trellis.kernels.cuda.runtime.Card;
import trellis.kernels.cuda.runtime.DiskCache;
import trellis.kernels.cuda.runtime.Gpu;
import trellis.kernels.testing.Backend;

class GpuTest {
  @Test
  void anOldCardOrDriverIsRefusedByName() {
    assertEquals(
        "Tesla T4 is sm_75: Trellis needs Ampere (sm_80) or newer",
        assertThrows(
                DeviceException.class,
                () -> Gpu.requireSupported(new Card("Tesla T4", 75, 40, 0, 0, 12)))
            .getMessage());
    assertEquals(
        "the NVIDIA driver is for CUDA 11: Trellis needs 12 or newer",
        assertThrows(
                DeviceException.class,
                () -> Gpu.requireSupported(new Card("A100", 80, 108, 0, 0, 11)))
            .getMessage());
  }

  @Test
  void oneRowIsMultipliedWithoutAnEpilogue() {
    try (CudaDevice device = (CudaDevice) Backend.CUDA_F32.open()) {
      Matrix x = device.allocate(DataType.F32, 1, 8);
      Matrix y = device.allocate(DataType.F32, 1, 8);
      Matrix weights = device.allocate(DataType.F32, 8, 8);
      float[] values = {1, 2, 3, 4, 5, 6, 7, 8};
      device.write(x, values);
      device.run(new Elementwise.Zero(weights));
      long before = device.activity().launches();
      device.run(new Matmul.Forward(x, weights, x, false, y, false));
      assertEquals(2, device.activity().launches() - before);
      assertArrayEquals(values, device.readFloats(y));
    }
  }

  @Test
  void aDamagedCacheEntryIsNeverHandedToTheDriver(@TempDir Path folder) throws IOException {
    DiskCache cache = new DiskCache(folder);
    assertTrue(cache.write("key", new byte[] {1, 2, 3}));
    assertArrayEquals(new byte[] {1, 2, 3}, cache.read("key").orElseThrow());
    try (Stream<Path> files = Files.list(folder)) {
      Path entry = files.findAny().orElseThrow();
      byte[] bytes = Files.readAllBytes(entry);
      bytes[1] ^= 1;
      Files.write(entry, bytes);
    }
    assertTrue(cache.read("key").isEmpty());
  }
}
