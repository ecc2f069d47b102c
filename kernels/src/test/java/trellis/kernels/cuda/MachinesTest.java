package trellis.kernels.cuda;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import trellis.kernels.DeviceException;
import trellis.kernels.cuda.foreign.Nvrtc;
import trellis.kernels.cuda.runtime.Gpu;
import trellis.kernels.cuda.runtime.JcudaLibraries;
import trellis.kernels.cuda.runtime.LinkWatch;
import trellis.kernels.testing.Backend;

/** Machines that differ from the usual one. */
class MachinesTest {
  @Test
  void kernelsStartEarlyOnlyWhereGraphsCanHoldThat() {
    assertTrue(Gpu.launchesEarly(90, 12_030));
    assertFalse(Gpu.launchesEarly(90, 12_020));
    assertFalse(Gpu.launchesEarly(89, 13_000));
  }

  @Test
  void aCardNewerThanEveryCompilerIsNamed() {
    try (CudaDevice device = (CudaDevice) Backend.CUDA_F32.open()) {
      int driver = device.card().driverMajor();
      String message =
          assertThrows(DeviceException.class, () -> new Nvrtc(driver, 990)).getMessage();
      assertTrue(message.contains("too old for this sm_990 card"), message);
    }
  }

  @Test
  void nativeLibrariesGoToTheFirstFolderThatCanRunThem(@TempDir Path folder) throws IOException {
    Path unusable = Files.createFile(folder.resolve("file"));
    Path cache = folder.resolve("cache");
    assertEquals(cache, JcudaLibraries.privateFolder(List.of(unusable, cache)).getParent());
    var refusal =
        assertThrows(DeviceException.class, () -> JcudaLibraries.privateFolder(List.of(unusable)));
    assertTrue(refusal.getMessage().contains("noexec"));
  }

  @Test
  @Timeout(60)
  void aFailedLinkIsReportedWhileTheRankWaits() throws Exception {
    var asked = new AtomicInteger();
    var reported = new CompletableFuture<String>();
    try (var _ =
        new LinkWatch(
            () -> Optional.of("remote error").filter(_ -> asked.incrementAndGet() > 3),
            Duration.ofMillis(1),
            reported::complete)) {
      assertEquals("remote error", reported.get());
    }
    assertEquals(4, asked.get());
  }
}
