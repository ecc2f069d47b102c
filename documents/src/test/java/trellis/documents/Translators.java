package trellis.documents;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import trellis.text.InputException;
import trellis.text.Segment;
import trellis.text.Span;

/** Stand-ins for a model, and English documents run through them. */
final class Translators {
  static final Function<Segment, Translated> SAME = segment -> Translated.of(segment.text());

  /** Capitals show which text was translated. */
  static final Function<Segment, Translated> CAPITALS =
      segment -> {
        var text = new StringBuilder(segment.text());
        int end = text.length();
        for (Span span : segment.protectedSpans().reversed()) {
          text.replace(span.end(), end, text.substring(span.end(), end).toUpperCase(Locale.ROOT));
          end = span.start();
        }
        return Translated.of(
            text.replace(0, end, text.substring(0, end).toUpperCase(Locale.ROOT)).toString());
      };

  private Translators() {}

  /** Leaves any other text as it is. */
  static Function<Segment, Translated> table(Map<String, String> translations) {
    return segment -> Translated.of(translations.getOrDefault(segment.text(), segment.text()));
  }

  static Document read(DocumentFormat format, byte[] file, String target) {
    try {
      return Document.read(new ByteArrayInputStream(file), "file", format, "en", target);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static List<String> texts(DocumentFormat format, String file) {
    return texts(format, file.getBytes(UTF_8));
  }

  static List<String> texts(DocumentFormat format, byte[] file) {
    return read(format, file, "de").segments().stream().map(Segment::text).toList();
  }

  static byte[] translate(
      DocumentFormat format, byte[] file, String target, Function<Segment, Translated> model) {
    Document document = read(format, file, target);
    var out = new ByteArrayOutputStream();
    try {
      document.write(document.segments().stream().map(model).toList(), out);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return out.toByteArray();
  }

  static String translate(
      DocumentFormat format, String file, String target, Function<Segment, Translated> model) {
    return new String(translate(format, file.getBytes(UTF_8), target, model), UTF_8);
  }

  static String translate(DocumentFormat format, String file, Function<Segment, Translated> model) {
    return translate(format, file, "de", model);
  }

  static String refusal(DocumentFormat format, String file) {
    return refusal(format, file.getBytes(UTF_8));
  }

  static String refusal(DocumentFormat format, byte[] file) {
    return assertThrows(InputException.class, () -> read(format, file, "de")).getMessage();
  }
}
