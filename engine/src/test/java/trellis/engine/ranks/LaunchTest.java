package trellis.engine.ranks;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import trellis.kernels.DeviceException;

class LaunchTest {
  @Test
  void mpichIsRefusedButSlurmsOwnPmiIsNot() {
    for (var environment :
        List.of(
            Map.of("PMI_SIZE", "4"),
            // MPICH's launcher starts one helper on each host through srun.
            Map.of("PMI_SIZE", "4", "SLURM_STEP_NUM_TASKS", "2"),
            Map.of("PMI_SIZE", "2", "SLURM_STEP_NUM_TASKS", "2", "MPI_LOCALNRANKS", "1"))) {
      var refusal = assertThrows(DeviceException.class, () -> MpiJob.launched(environment));
      assertTrue(refusal.getMessage().contains("MPICH"));
    }
    assertEquals(1, MpiJob.launched(Map.of("PMI_SIZE", "1")));
    assertEquals(4, MpiJob.launched(Map.of("PMI_SIZE", "4", "SLURM_STEP_NUM_TASKS", "4")));
    assertEquals(2, MpiJob.launched(Map.of("PMI_SIZE", "4", "OMPI_COMM_WORLD_SIZE", "2")));
  }

  @Test
  void theLibraryIsThatOfTheFirstLauncher(@TempDir Path folder) throws IOException {
    Path conda = create(folder.resolve("conda/bin/prterun"));
    Path library = create(folder.resolve("conda/lib/libmpi.so.40"));
    Path system = create(folder.resolve("usr/bin/mpirun"));
    Path shell = create(folder.resolve("conda/bin/bash"));
    Path link = Files.createSymbolicLink(folder.resolve("mpirun"), conda);
    String own = library.toRealPath().toString();
    assertEquals(own, MpiInstallation.libraryOf(Stream.of(conda, system)));
    assertEquals(own, MpiInstallation.libraryOf(Stream.of(folder.resolve("no/mpirun"), link)));
    assertEquals("libmpi.so.40", MpiInstallation.libraryOf(Stream.of(shell, system, conda)));
  }

  private static Path create(Path file) throws IOException {
    Files.createDirectories(file.getParent());
    assertTrue(Files.createFile(file).toFile().setExecutable(true));
    return file;
  }
}
