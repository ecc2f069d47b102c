package trellis.documents;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.List;
import trellis.text.InputException;
import trellis.text.Segment;

/** A file that has been read and checked whole, and waits for the translations of its text. */
public final class Document {
  /** The limit on a file, and on the text that an archive unpacks to. */
  public static final int MAX_BYTES = 256 << 20;

  private final DocumentTexts job;
  private final Filter.Output output;
  private final List<Segment> segments;

  private Document(DocumentTexts job, Filter.Output output) {
    this.job = job;
    this.output = output;
    segments = job.segments();
  }

  /**
   * Reads a stream to its end, and leaves it open.
   *
   * @param name what messages call it
   * @throws InputException if it is damaged, past a limit, or meant for other languages
   */
  public static Document read(
      InputStream in,
      String name,
      DocumentFormat format,
      String sourceLanguage,
      String targetLanguage)
      throws IOException {
    return read(in, name, format, sourceLanguage, targetLanguage, MAX_BYTES);
  }

  /** The same with a lower limit on its size, packed or unpacked, as a server wants. */
  public static Document read(
      InputStream in,
      String name,
      DocumentFormat format,
      String sourceLanguage,
      String targetLanguage,
      int maxBytes)
      throws IOException {
    var job = new DocumentTexts(sourceLanguage, targetLanguage, Math.min(maxBytes, MAX_BYTES));
    return new Document(job, format.filter().read(job, name, job.read(in, name)));
  }

  /** What needs translating, in the document's order. Equal segments are listed once. */
  public List<Segment> segments() {
    return segments;
  }

  /**
   * Writes the document with a translation for each of its segments, and leaves the stream open. A
   * translation that lacks its segment's spans is {@linkplain InlineTags#mend mended}.
   */
  public synchronized void write(List<Translated> translations, OutputStream out)
      throws IOException {
    job.answer(translations);
    output.write(out);
  }
}
