package trellis.nmt.systems;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import org.junit.jupiter.api.Test;
import trellis.kernels.cuda.attention.AttentionVariant;
import trellis.nmt.checkpoint.AttentionChoice;
import trellis.nmt.pipeline.Preset;
import trellis.nmt.pipeline.Recipe;
import trellis.pipeline.corpus.Languages;
import trellis.pipeline.settings.Flags;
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
  void aRunResumesWithTheReleasedTextOfAnExample() throws IOException {
    try (InputStream released = getClass().getResourceAsStream("released-starter.cu")) {
      Recipe stored = trainedWithStarter(new String(released.readAllBytes(), UTF_8));
      assertEquals(stored, resume(stored, "starter"));
      assertEquals(stored, resume(stored, null));
    }
  }

  @Test
  void otherCodeUnderAnExamplesNameIsNotTakenOver() {
    Recipe stored = trainedWithStarter("void forward() {}");
    assertNotEquals(stored, resume(stored, "starter"));
    assertThrows(InputException.class, () -> resume(stored, null));
  }
}
