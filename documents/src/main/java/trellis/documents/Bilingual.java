package trellis.documents;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import trellis.text.Disk;

/** The finished translations in a PO or XLIFF file, for a translation memory. */
public final class Bilingual {
  /**
   * A text and its translation, with inline markup shown as {@link Document#segments} shows it.
   *
   * @param context PO's {@code msgctxt}, or the name of an XLIFF unit
   * @param locale the target language as the file names it
   */
  public record Entry(
      String source, String target, @Nullable String context, @Nullable String locale, long line) {}

  private Bilingual() {}

  /** Whether a file's extension is one of the two formats'. */
  public static boolean reads(Path file) {
    return DocumentFormat.ofFile(file.toString())
        .filter(format -> format == DocumentFormat.PO || format == DocumentFormat.XLIFF)
        .isPresent();
  }

  /**
   * Gives each entry that is translated and not marked for review. One with plural forms gives a
   * pair for its singular and one for its plural.
   *
   * @throws trellis.text.InputException if the file is damaged, or names other languages
   */
  public static void forEach(
      Path file, String sourceLanguage, String targetLanguage, Consumer<Entry> action) {
    String name = file.toString();
    var job = new DocumentTexts(sourceLanguage, targetLanguage, Document.MAX_BYTES);
    try (InputStream in = Files.newInputStream(file)) {
      byte[] bytes = job.read(in, name);
      if (DocumentFormat.ofFile(name).orElseThrow() == DocumentFormat.PO) {
        PoFilter.pairs(
            Encoding.of(bytes, name, PoHeader.DECLARATION).read(job, name, bytes), action);
      } else {
        XliffFilter.pairs(Encoding.of(bytes, name, Xml.DECLARATION).read(job, name, bytes), action);
      }
    } catch (IOException e) {
      throw Disk.failure(file, e);
    }
  }
}
