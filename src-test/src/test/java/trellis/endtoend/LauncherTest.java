package trellis.endtoend;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** How Trellis starts on other JDKs, processors and clusters. */
@Tag("launcher")
class LauncherTest {
  private static final String ADD_MODULE = "--add-modules=jdk.incubator.vector";
  private static final Map<String, String> FOUR_TASKS =
      Map.of("SLURM_STEP_NUM_TASKS", "4", "SLURM_STEP_TASKS_PER_NODE", "4", "PMI_SIZE", "4");

  @TempDir Path folder;

  /** What the launcher hands to a stand-in for Java: its options, and the number of tasks. */
  private String launch(int version, String modules, Map<String, String> variables)
      throws Exception {
    Path bin = Files.createDirectories(folder.resolve("bin"));
    Files.write(bin.resolve("trellis"), Files.readAllBytes(Path.of("../trellis")));
    Files.writeString(
        folder.resolve("release"),
        "JAVA_VERSION=\"%s\"\nMODULES=\"%s\"\n".formatted(version, modules));
    Files.writeString(
        bin.resolve("java"), "#!/bin/sh\necho \"$@ tasks=$SLURM_STEP_NUM_TASKS$PMI_SIZE.\"\n");
    assertTrue(bin.resolve("java").toFile().setExecutable(true));
    var command = new ProcessBuilder("bash", bin.resolve("trellis").toString(), "train");
    command.environment().putAll(variables);
    command.environment().put("JAVA_HOME", folder.toString());
    return Child.run(command, folder).succeeded().out();
  }

  @Test
  void aShellFromSrunIsOneProcessWithTheWholeHeap() throws Exception {
    var shell = new HashMap<>(FOUR_TASKS);
    assertTrue(launch(25, "", shell).matches("(?s).*MaxRAMPercentage=18 .*tasks=44.*"));
    shell.put("SLURM_PTY_PORT", "1");
    assertTrue(launch(25, "", shell).matches("(?s).*MaxRAMPercentage=75 .*tasks=\\..*"));

    // The tasks of an srun that is typed into that shell inherit its variable, but have no
    // terminal.
    Process task = new ProcessBuilder("cat").start();
    try {
      shell.put("SLURM_TASK_PID", String.valueOf(task.pid()));
      assertTrue(launch(25, "", shell).contains("tasks=44"));
    } finally {
      task.destroy();
    }
  }

  @Test
  void aNewerJdkGetsTheVectorModuleByItsFlag() throws Exception {
    String modules = "java.base jdk.incubator.vector";
    assertFalse(launch(25, modules, Map.of()).contains(ADD_MODULE));
    assertTrue(launch(27, modules, Map.of()).contains(ADD_MODULE));
    assertFalse(launch(33, "java.base", Map.of()).contains(ADD_MODULE));
  }

  @Test
  void itStartsWhereTheJdksInternalCallIsBarred() throws Exception {
    ProcessBuilder doctor = Command.of("doctor").process();
    doctor.command().remove(ADD_MODULE);
    String found = Child.run(doctor, folder).succeeded().out();
    assertTrue(found.contains("unusable: the CPU needs Java's Vector API"), found);
  }

  @Test
  void aCpuWithoutFusedMultiplyAddIsNamed() throws Exception {
    String found = Child.run(Command.of("doctor").process("-XX:-UseFMA"), folder).succeeded().out();
    assertTrue(found.contains("unusable: this CPU has no fused multiply-add"), found);
  }

  @Test
  void everyRankOfMpichIsRefusedBeforeItWrites() throws Exception {
    Path run = folder.resolve("run");
    ProcessBuilder rank = Corpus.demo(folder.resolve("text")).transformer(run).process();
    rank.environment().putAll(Map.of("PMI_SIZE", "2", "PMI_RANK", "1"));
    Child.run(rank, folder).refused("MPICH", "Open MPI");
    assertFalse(Files.exists(run));
  }
}
