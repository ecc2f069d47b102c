package trellis.report.html;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;
import trellis.text.Disk;
import trellis.text.InputException;

/**
 * The frame of a page that needs no other file and no script, in the one style of all our pages.
 *
 * @param command what writes the page, such as {@code trellis report}
 */
public record Html(String command, String title) {
  private static final int COLOURS = 8;

  /** Makes any text safe as an element's content, or as an attribute in quotes. */
  public static String escape(String text) {
    return text.replace("&", "&amp;")
        .replace("<", "&lt;")
        .replace(">", "&gt;")
        .replace("\"", "&quot;")
        .replace("'", "&#39;");
  }

  /** The CSS classes that give the nth series its colour. */
  public static String colour(int series) {
    return "c" + series % COLOURS + (series / COLOURS % 2 == 1 ? " hollow" : "");
  }

  /** A dot of the nth series' colour, to stand before its name. */
  public static String swatch(int series) {
    return "<i class='" + colour(series) + "'></i>";
  }

  /** The whole page, with its title as the first heading. */
  public String around(CharSequence body) {
    try (InputStream style = Objects.requireNonNull(Html.class.getResourceAsStream("page.css"))) {
      return opening()
          + "<html lang=en><meta charset=utf-8><title>%s</title>\n".formatted(escape(title))
          + "<meta name=viewport content='width=device-width, initial-scale=1'>\n"
          + "<style>\n%s</style>\n".formatted(new String(style.readAllBytes(), UTF_8))
          + "<h1>%s</h1>\n".formatted(escape(title))
          + body;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /**
   * Refuses a place that has no folder, or that holds anything but an earlier page of this kind.
   */
  public void requireRoom(Path file) {
    Path folder = file.toAbsolutePath().getParent();
    if (folder == null || !Files.isDirectory(folder) || Files.isDirectory(file)) {
      throw new InputException(file + " cannot be written: name a file in a folder that exists");
    }
    if (Files.exists(file)) {
      try (InputStream in = Files.newInputStream(file)) {
        if (!opening().startsWith(new String(in.readNBytes(opening().length()), UTF_8))) {
          throw new InputException(
              file + " is not a page of " + command + ", and is left as it is");
        }
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }

  /** Writes the page where {@link #requireRoom} allows it. */
  public void write(CharSequence body, Path file) {
    requireRoom(file);
    Disk.replace(file, around(body));
  }

  private String opening() {
    return "<!doctype html>\n<!-- Written by " + command + ". -->\n";
  }
}
