package trellis.report;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import trellis.runs.RunFolder;

class DifferencesTest {
  @TempDir Path folder;

  private Path run(String name, Map<String, String> settings) {
    RunFolder.openForTraining(folder.resolve(name), settings, Set.of()).close();
    return folder.resolve(name);
  }

  @Test
  void aSwitchThatOneRunLeavesOutDiffersBesideAnotherSystemToo() {
    String page =
        new Report(
                List.of(
                    run("a", Map.of("system", "transformer")),
                    run("b", Map.of("system", "transformer", "norm", "RMS")),
                    run("c", Map.of("system", "tat", "height", "3"))))
            .html();
    String differences =
        page.substring(page.indexOf("Settings that differ"), page.indexOf("Every setting"));
    assertTrue(differences.contains("<td>norm<td><td>RMS"), differences);
    assertFalse(differences.contains("<td>height"), differences);
  }
}
