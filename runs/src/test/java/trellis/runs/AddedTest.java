package trellis.runs;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A release that adds settings still opens and resumes the runs of one that had none of them. */
class AddedTest {
  private enum Norm {
    LAYER,
    RMS
  }

  private record Released(int layers) {}

  private record Later(
      int layers,
      @Added(before = "LAYER") Norm norm,
      @Added(before = "1") float scale,
      @Added(before = "true") boolean bias) {}

  @TempDir Path folder;

  @Test
  void aStoredRunTakesTheOldValuesAndKeepsItsStages() {
    try (RunFolder run = RunFolder.openForTraining(folder, new Released(2), Set.of())) {
      run.stage("model", List.of(new Released(2)), outputs -> outputs.json("model.json", 1));
    }
    var old = new Later(2, Norm.LAYER, 1, true);
    var changed = new Later(2, Norm.RMS, 1, true);
    assertEquals(old, RunFolder.openReadOnly(folder).settings(Later.class));
    try (RunFolder run = RunFolder.openForTraining(folder, old, Set.of())) {
      assertTrue(run.isDone("model", List.of(old)));
      assertFalse(run.isDone("model", List.of(changed)));
    }
    assertThrows(RunException.class, () -> RunFolder.openForTraining(folder, changed, Set.of()));
  }

  @Test
  void aConflictNamesTheValueThatIsNotStored() {
    record Model(@Added(before = "LAYER") Norm norm) {}
    record Run(@Added(before = "{}") Model model) {}
    for (Norm stored : Norm.values()) {
      Norm asked = stored == Norm.RMS ? Norm.LAYER : Norm.RMS;
      Path run = folder.resolve(stored.name());
      RunFolder.openForTraining(run, new Run(new Model(stored)), Set.of()).close();
      String message =
          assertThrows(
                  RunException.class,
                  () -> RunFolder.openForTraining(run, new Run(new Model(asked)), Set.of()))
              .getMessage();
      assertTrue(
          message.contains("model.norm is \"%s\" there, and \"%s\" here".formatted(stored, asked)),
          message);
    }
  }

  @Test
  void otherValuesAreStored() {
    var settings = new Later(2, Norm.RMS, 0, false);
    RunFolder.openForTraining(folder, settings, Set.of()).close();
    assertEquals(settings, RunFolder.openReadOnly(folder).settings(Later.class));
  }
}
