package trellis.documents;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.StringReader;
import java.util.Arrays;
import java.util.Properties;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Java's resource bundles. {@link Properties} reads each entry, once its place is known. */
final class PropertiesFilter {
  private static final Pattern KEY =
      Pattern.compile(
          "[ \\t\\f]*+(?![#!])"
              + "(?:[^\\\\=: \\t\\f]++|\\\\\\R[ \\t\\f]*+|\\\\.)*+"
              + "[ \\t\\f]*+[=:]?+[ \\t\\f]*+");
  private static final Pattern ARGUMENT = Pattern.compile("\\{\\d++(?!\\s*,\\s*(plural|select))");

  private PropertiesFilter() {}

  static Filter.Output read(DocumentTexts job, String name, byte[] bytes) {
    Encoding found = Encoding.of(bytes, name, null);
    // As a ResourceBundle does, read what is not UTF-8 as ISO-8859-1.
    boolean latin =
        !found.marked() && !Arrays.equals(new String(bytes, UTF_8).getBytes(UTF_8), bytes);
    Encoding encoding = latin ? new Encoding(ISO_8859_1, false) : found;
    Rewrite file = encoding.read(job, name, bytes);
    // Escapes are right in either reading, so they are used unless the file shows that it is UTF-8.
    boolean ascii = latin || file.text.chars().allMatch(c -> c < 0x80);
    Matcher key = KEY.matcher(file.text);
    for (int at = 0, end; at < file.text.length(); at = file.nextLine(end)) {
      end = file.lineEnd(at);
      if (key.region(at, end).lookingAt()) {
        while (end < file.text.length() && continues(file.text, end)) {
          end = file.lineEnd(file.nextLine(end));
        }
        if (key.region(at, end).lookingAt()) {
          translate(file, at, key.end(), end, ascii);
        }
      }
    }
    return out -> encoding.write(file, out);
  }

  private static boolean continues(String text, int lineEnd) {
    int at = lineEnd;
    while (at > 0 && text.charAt(at - 1) == '\\') {
      at--;
    }
    return (lineEnd - at) % 2 == 1;
  }

  private static void translate(Rewrite file, int start, int valueStart, int end, boolean ascii) {
    var entry = new Properties(1);
    try {
      entry.load(new StringReader(file.text.substring(start, end)));
    } catch (IOException | IllegalArgumentException e) {
      throw file.fault(start, "\\u must be followed by four hexadecimal digits");
    }
    for (String key : entry.stringPropertyNames()) {
      String value = entry.getProperty(key);
      // MessageFormat drops a lone apostrophe, so the "l'" of a translation must be doubled.
      boolean doubles = ARGUMENT.matcher(value).find() && !value.replace("''", "").contains("'");
      Passage passage = file.passage(start, doubles ? value.replace("''", "'") : value, key);
      file.translate(
          valueStart,
          end,
          passage,
          text -> escape(doubles ? text.replace("'", "''") : text, ascii));
    }
  }

  private static String escape(String text, boolean ascii) {
    var escaped = new StringBuilder();
    for (int at = 0; at < text.length(); at++) {
      char c = text.charAt(at);
      int named = "\\\n\r\t\f".indexOf(c);
      if (named >= 0) {
        escaped.append('\\').append("\\nrtf".charAt(named));
      } else if (c < ' ' || (ascii && c > '~')) {
        escaped.append("\\u%04x".formatted((int) c));
      } else {
        escaped.append(at == 0 && " =:".indexOf(c) >= 0 ? "\\" : "").append(c);
      }
    }
    return escaped.toString();
  }
}
