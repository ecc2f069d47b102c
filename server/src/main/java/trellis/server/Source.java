package trellis.server;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.stream.Collectors;
import trellis.documents.Document;
import trellis.documents.DocumentFormat;
import trellis.documents.Translated;
import trellis.server.http.HttpError;
import trellis.text.InputException;
import trellis.text.LineReader;
import trellis.text.Segment;

/**
 * A file or a piece of HTML that a request brings.
 *
 * @param writer makes the translated bytes from a translation of each segment
 */
record Source(List<Segment> segments, Function<List<Translated>, byte[]> writer) {
  static final String PLAIN_TEXT = ".txt";

  private static final String BYTE_ORDER_MARK = "\uFEFF";
  private static final int MAX_UNPACKED_BYTES = 32 << 20;
  private static final int MAX_LINES = 200_000;

  /** By the extension of its name. */
  static Source ofFile(String name, byte[] bytes, ServedModel model) {
    if (name.toLowerCase(Locale.ROOT).endsWith(PLAIN_TEXT)) {
      return ofLines(name, bytes);
    }
    DocumentFormat format =
        DocumentFormat.ofFile(name)
            .orElseThrow(() -> new InputException("Invalid request: file format not supported"));
    return ofDocument(name, bytes, format, model);
  }

  /** The mark says that this is UTF-8, whatever a {@code <meta>} in it says. */
  static Source ofHtml(String html, ServedModel model) {
    return ofDocument("q", (BYTE_ORDER_MARK + html).getBytes(UTF_8), DocumentFormat.HTML, model);
  }

  /** What {@link #ofHtml}'s writer made. */
  static String html(byte[] written) {
    return new String(written, UTF_8).substring(BYTE_ORDER_MARK.length());
  }

  private static Source ofDocument(
      String name, byte[] bytes, DocumentFormat format, ServedModel model) {
    try {
      Document document =
          Document.read(
              new ByteArrayInputStream(bytes),
              name,
              format,
              model.source(),
              model.target(),
              unpackedLimit(bytes));
      return new Source(document.segments(), translations -> written(document, translations));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static byte[] written(Document document, List<Translated> translations) {
    var out = new ByteArrayOutputStream();
    try {
      document.write(translations, out);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return out.toByteArray();
  }

  /** A line at a time, as {@code translate} takes its input. */
  private static Source ofLines(String name, byte[] bytes) {
    long[] characters = {0};
    try (LineReader lines = LineReader.of(new ByteArrayInputStream(bytes), name)) {
      List<Segment> segments =
          lines
              .lines()
              .map(
                  line -> {
                    // The file may be compressed, so its own size bounds nothing.
                    characters[0] += line.length();
                    if (lines.lineNumber() > MAX_LINES || characters[0] > unpackedLimit(bytes)) {
                      throw new HttpError(
                          413, "a text file may have 200,000 lines, and may unpack to 32 MiB");
                    }
                    return Segment.of(line);
                  })
              .toList();
      return new Source(
          segments,
          all ->
              all.stream()
                  .map(line -> line.text() + "\n")
                  .collect(Collectors.joining())
                  .getBytes(UTF_8));
    }
  }

  private static int unpackedLimit(byte[] bytes) {
    return Math.max(bytes.length, MAX_UNPACKED_BYTES);
  }

  /** Enough of its text to tell its language. */
  String sample() {
    return segments.stream().limit(100).map(Segment::text).collect(Collectors.joining(" "));
  }
}
