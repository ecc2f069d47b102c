package trellis.nmt.systems;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import trellis.kernels.cuda.attention.AttentionVariant;
import trellis.nmt.checkpoint.AttentionChoice;
import trellis.nmt.pipeline.Preset;
import trellis.nmt.pipeline.Recipe;
import trellis.nmt.pipeline.RunSettings;
import trellis.pipeline.corpus.Languages;
import trellis.pipeline.settings.Flags;
import trellis.runs.RunFolder;
import trellis.text.InputException;

class RecipeChoiceTest {
  private static Recipe trainedWithStarter(String code) {
    var choice = new AttentionChoice(new AttentionVariant("starter", code), List.of());
    return Preset.TINY.recipe().with(null, choice, "");
  }

  private static Recipe resume(Recipe stored, String attention) {
    return new RecipeChoice(null, null, attention, List.of(), null)
        .recipe(false, stored, new Languages("de", "en", false), Flags.NONE);
  }

  @Test
  void aRunResumesFromTheFirstTextOfAnExample(@TempDir Path folder) throws IOException {
    try (InputStream released = getClass().getResourceAsStream("released-starter.cu")) {
      Recipe first = trainedWithStarter(new String(released.readAllBytes(), UTF_8));
      var settings =
          new RunSettings("transformer", "de", "en", false, Map.of(), first, "", 1, List.of());
      RunFolder.openForTraining(folder, settings, Set.of()).close();
    }
    Recipe stored = RunSettings.recipeIn(folder, "transformer");
    assertEquals(AttentionChoice.find("starter"), stored.attention().variant());
    assertEquals(stored, resume(stored, "starter"));
    assertEquals(stored, resume(stored, null));
  }

  @Test
  void otherCodeUnderAnExamplesNameIsNotTakenOver() {
    Recipe stored = trainedWithStarter("void forward() {}");
    assertNotEquals(stored, resume(stored, "starter"));
    assertThrows(InputException.class, () -> resume(stored, null));
  }
}
