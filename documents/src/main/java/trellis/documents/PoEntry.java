package trellis.documents;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A message of a gettext catalogue, with the places of its parts. */
final class PoEntry {
  private static final Pattern KEYWORD =
      Pattern.compile(
          "[ \\t]*+(msgctxt|msgid_plural|msgid|msgstr(?:\\[\\d{1,2}\\])?)?+[ \\t]*+(?=\")");
  private static final Pattern FUZZY = Pattern.compile(",\\s*+fuzzy\\s*+(?=,|$)");
  private static final Pattern NUMERIC = Pattern.compile("[0-7]{1,3}|x\\p{XDigit}{1,2}");
  private static final String ESCAPED = "\n\t\r\"\\\u0007\b\f\u000B";
  private static final String ESCAPES = "ntr\"\\abfv";
  private static final int WIDTH = 77;

  /** Where its first comment or keyword starts. */
  int start = -1;

  /** The end of its line of flags, or -1. */
  int flagsEnd = -1;

  /** Where its flags start, or where a line of them would. */
  int flagsStart = -1;

  int targetsStart;
  int end;
  int line;
  boolean fuzzy;

  private @Nullable StringBuilder context;

  /** The singular, and perhaps the plural. */
  private final List<StringBuilder> sources = new ArrayList<>();

  private final List<StringBuilder> targets = new ArrayList<>();

  private PoEntry() {}

  @Nullable String context() {
    return context == null ? null : context.toString();
  }

  List<String> sources() {
    return sources.stream().map(StringBuilder::toString).toList();
  }

  List<String> targets() {
    return targets.stream().map(StringBuilder::toString).toList();
  }

  boolean isHeader() {
    return context == null && sources.getFirst().isEmpty();
  }

  boolean isTranslated() {
    return targets.stream().anyMatch(target -> !target.isEmpty());
  }

  /** Parses a catalogue. Obsolete entries are comments, and belong to no entry. */
  static void forEach(Rewrite file, Consumer<PoEntry> action) {
    var entry = new PoEntry();
    StringBuilder string = null;
    Matcher keyword = KEYWORD.matcher(file.text);
    for (int at = 0, line = 1; at < file.text.length(); at = file.nextLine(at), line++) {
      int end = file.lineEnd(at);
      boolean quoted = keyword.region(at, end).lookingAt();
      String name = quoted ? keyword.group(1) : null;
      String other = quoted ? "" : file.text.substring(at, end).strip();
      if (!quoted && other.isEmpty()) {
        continue;
      }
      if (!entry.targets.isEmpty() && (!quoted || (name != null && !name.startsWith("msgstr")))) {
        action.accept(entry);
        entry = new PoEntry();
        string = null;
      }
      entry.start = entry.start < 0 ? at : entry.start;
      if (quoted) {
        string = name == null ? string : entry.begin(name, at, line);
        if (string == null) {
          throw file.fault(at, (name == null ? "a string" : name) + " is out of place");
        }
        entry.end = unquote(file, keyword.end(), end, string);
      } else if (!other.startsWith("#") || string != null) {
        throw file.fault(at, "expected " + entry.expected() + " and a quoted string");
      } else if (other.startsWith("#~")) {
        entry = new PoEntry();
      } else {
        entry.comment(other, at, end);
      }
    }
    if (!entry.targets.isEmpty()) {
      action.accept(entry);
    } else if (string != null) {
      throw file.fault(entry.end, "the file ends before this entry's " + entry.expected());
    }
  }

  private String expected() {
    return sources.isEmpty()
        ? "msgid"
        : sources.size() == 1 ? "msgstr" : "msgstr[" + targets.size() + "]";
  }

  private void comment(String comment, int at, int lineEnd) {
    if (comment.startsWith("#,")) {
      flagsStart = at;
      flagsEnd = lineEnd;
      fuzzy |= FUZZY.matcher(comment).find();
    } else if (comment.startsWith("#|") && flagsStart < 0) {
      flagsStart = at;
    }
  }

  /** The string that a keyword begins, or null if the keyword cannot come now. */
  private @Nullable StringBuilder begin(String keyword, int at, int lineNumber) {
    var string = new StringBuilder();
    flagsStart = flagsStart < 0 ? at : flagsStart;
    if (keyword.equals("msgctxt") && context == null && sources.isEmpty()) {
      context = string;
    } else if (keyword.equals("msgid") && sources.isEmpty()) {
      line = lineNumber;
      sources.add(string);
    } else if (keyword.equals("msgid_plural") && sources.size() == 1) {
      sources.add(string);
    } else if (keyword.equals(expected()) && (sources.size() == 2 || targets.isEmpty())) {
      targetsStart = targets.isEmpty() ? at : targetsStart;
      targets.add(string);
    } else {
      return null;
    }
    return string;
  }

  /** Reads the strings on the rest of a line, and returns the place after the last. */
  private static int unquote(Rewrite file, int from, int end, StringBuilder into) {
    String text = file.text;
    int after = from;
    boolean inside = false;
    for (int at = from; at < end; at++) {
      char c = text.charAt(at);
      if (c == '"') {
        inside = !inside;
        after = at + 1;
      } else if (!inside && c == '#') {
        break;
      } else if (!inside && !Character.isWhitespace(c)) {
        throw file.fault(at, "there is text after a string; a quote inside one is written \\\"");
      } else if (inside && c == '\\' && at + 1 < end) {
        at = unescape(file, at + 1, end, into);
      } else if (inside) {
        into.append(c);
      }
    }
    if (inside) {
      throw file.fault(from, "a string has no closing quote");
    }
    return after;
  }

  /** Returns the place of the escape's last character. */
  private static int unescape(Rewrite file, int at, int end, StringBuilder into) {
    int named = ESCAPES.indexOf(file.text.charAt(at));
    if (named >= 0) {
      into.append(ESCAPED.charAt(named));
      return at;
    }
    Matcher number = NUMERIC.matcher(file.text).region(at, end);
    if (!number.lookingAt()) {
      throw file.fault(
          at, "\\" + file.text.charAt(at) + " is no escape; a backslash is written \\\\");
    }
    boolean hex = file.text.charAt(at) == 'x';
    into.append((char) Integer.parseInt(number.group().substring(hex ? 1 : 0), hex ? 16 : 8));
    return number.end() - 1;
  }

  /** A keyword and its string, wrapped after line breaks and spaces as gettext's tools wrap it. */
  static String write(String keyword, String text, String newline) {
    List<String> lines = new ArrayList<>();
    var line = new StringBuilder();
    for (String word : text.splitWithDelimiters("(?<=[ \\n])", 0)) {
      String escaped = escape(word);
      if (!line.isEmpty() && line.length() + escaped.length() > WIDTH) {
        lines.add(line.toString());
        line.setLength(0);
      }
      line.append(escaped);
      if (word.endsWith("\n")) {
        lines.add(line.toString());
        line.setLength(0);
      }
    }
    if (!line.isEmpty() || lines.isEmpty()) {
      lines.add(line.toString());
    }
    if (lines.size() > 1 || keyword.length() + lines.getFirst().length() >= WIDTH) {
      lines.addFirst("");
    }
    return keyword + " \"" + String.join("\"" + newline + "\"", lines) + "\"";
  }

  private static String escape(String text) {
    var escaped = new StringBuilder();
    for (int at = 0; at < text.length(); at++) {
      char c = text.charAt(at);
      int named = ESCAPED.indexOf(c);
      if (named >= 0) {
        escaped.append('\\').append(ESCAPES.charAt(named));
      } else if (c < ' ') {
        escaped.append("\\%03o".formatted((int) c));
      } else {
        escaped.append(c);
      }
    }
    return escaped.toString();
  }
}
