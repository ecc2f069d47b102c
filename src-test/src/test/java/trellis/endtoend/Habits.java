package trellis.endtoend;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.text.Normalizer;
import java.util.Locale;
import java.util.function.Supplier;
import java.util.zip.GZIPOutputStream;

/** What users' editors and machines do, none of which may change a result. */
final class Habits {
  private Habits() {}

  /** Text as two Windows files joined by {@code cat}, with decomposed accents and stray blanks. */
  static String saved(String text) {
    return "\uFEFF"
        + Normalizer.normalize(text, Normalizer.Form.NFD)
            .replace("\n", " \t\r\n")
            .replaceFirst("\n", "\n\uFEFF")
            .stripTrailing();
  }

  /** The same, with tabs and no-break spaces between words. */
  static String typed(String text) {
    return saved(unbroken(text.replaceFirst(" ", "\t")));
  }

  /** With no-break spaces between some words. */
  static String unbroken(String text) {
    return text.replaceAll(" (?=[dt(1])", "\u00A0");
  }

  static byte[] gzipped(byte[] bytes) throws IOException {
    var zipped = new ByteArrayOutputStream();
    try (OutputStream out = new GZIPOutputStream(zipped)) {
      out.write(bytes);
    }
    return zipped.toByteArray();
  }

  static <T> T inLocale(String language, Supplier<T> work) {
    Locale before = Locale.getDefault();
    try {
      Locale.setDefault(Locale.forLanguageTag(language));
      return work.get();
    } finally {
      Locale.setDefault(before);
    }
  }
}
