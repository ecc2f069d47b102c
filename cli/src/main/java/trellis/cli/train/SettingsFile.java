package trellis.cli.train;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.Model.CommandSpec;
import trellis.text.LineReader;

/** Reads a command's flags from lines such as {@code max-update = 2000 # a comment}. */
final class SettingsFile {
  private static final int MAX_LINES = 10_000;
  private static final int MAX_LINE_LENGTH = 10_000;
  private static final Pattern QUOTED_OR_COMMENT =
      Pattern.compile("(?Us)(?<![^\\s=])(?:\"[^\"]*\"|'[^']*'|(#.*))");
  private static final Pattern SETTING =
      Pattern.compile("(?Us)\\s*+([\\w-]++)\\s*+(?:=\\s*+(.*\\S)?\\s*+)?");

  private SettingsFile() {}

  static List<Setting> read(Path file, CommandSpec command) {
    List<Setting> settings = new ArrayList<>();
    try (LineReader lines = LineReader.open(file)) {
      for (String line = lines.next(); line != null; line = lines.next()) {
        if (lines.lineNumber() > MAX_LINES || line.length() > MAX_LINE_LENGTH) {
          throw lines.error("a settings file holds at most 10,000 lines of 10,000 characters");
        }
        if (line.stripTrailing().indexOf('\r') >= 0) {
          throw lines.error("its lines end with a carriage return alone; save it with LF or CRLF");
        }
        String text = withoutComment(line);
        Matcher setting = SETTING.matcher(text);
        if (setting.matches()) {
          String value =
              text.indexOf('=') < 0 ? null : setting.group(2) == null ? "" : setting.group(2);
          String place = String.valueOf(lines.error("").getMessage());
          settings.add(Setting.parse(command, setting.group(1), value, place));
        } else if (!text.matches("(?U)\\s*")) {
          throw lines.error("expected a line such as 'max-update = 2000'");
        }
      }
    }
    return settings;
  }

  private static String withoutComment(String line) {
    for (Matcher part = QUOTED_OR_COMMENT.matcher(line); part.find(); ) {
      if (part.group(1) != null) {
        return line.substring(0, part.start());
      }
    }
    return line;
  }
}
