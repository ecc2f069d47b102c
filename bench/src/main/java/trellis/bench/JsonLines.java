package trellis.bench;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.nio.file.Path;
import java.util.function.Consumer;
import trellis.text.InputException;
import trellis.text.LineReader;

/** Reads what a {@link Table} or a peer's script wrote. */
public final class JsonLines {
  private JsonLines() {}

  /** Hands over each line that is not blank. What {@code rows} refuses gains the file and line. */
  public static void read(Path file, Consumer<JsonNode> rows) {
    JsonMapper json = new JsonMapper();
    try (LineReader lines = LineReader.open(file)) {
      for (String line = lines.next(); line != null; line = lines.next()) {
        try {
          if (!line.isBlank()) {
            rows.accept(json.readTree(line));
          }
        } catch (JsonProcessingException e) {
          throw lines.error("this is not a line of JSON");
        } catch (InputException e) {
          throw lines.error(String.valueOf(e.getMessage()));
        }
      }
    }
  }
}
