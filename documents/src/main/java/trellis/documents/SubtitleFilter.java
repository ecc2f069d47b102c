package trellis.documents;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jsoup.parser.Parser;
import trellis.documents.Piece.Code;
import trellis.documents.Piece.Kind;
import trellis.documents.Piece.Text;

/** SRT and WebVTT. A sentence is translated whole, and then shared out among its lines and cues. */
final class SubtitleFilter {
  private static final String TIME = "(?:(\\d{1,6}):)?(\\d{1,2}):(\\d{1,2})[,.](\\d{1,3})";
  private static final Pattern TIMING =
      Pattern.compile("\\s*+" + TIME + "\\s*+-->\\s*+" + TIME + "(?!\\d).*+");
  private static final Pattern NO_CUE = Pattern.compile("(WEBVTT|NOTE|STYLE|REGION)\\b");
  private static final Pattern MARKUP =
      Pattern.compile("\\{[\\\\/]?[^{}]*+\\}|\\\\[Nh]|<(/?)([a-zA-Z]++|(?=\\d))[^<>]*+>");
  private static final Pattern TURN = Pattern.compile("[-–—]\\s*+|>>\\s*+|[♪♫]\\s*+");
  private static final Pattern SPEAKER = Pattern.compile("[\\[(]|\\p{Lu}[\\p{Lu} .]{1,30}:");
  private static final String ENDS = ".!?…。！？؟।\"”»)]♪♫";

  /**
   * Past these, cues are taken for separate sentences, as they are when a file has no full stops.
   */
  private static final int PAUSE_MILLISECONDS = 3000;

  private static final int SENTENCE_CHARACTERS = 300;

  private final Rewrite file;
  private final boolean vtt;
  private final List<SubtitleLine> lines = new ArrayList<>();

  /** Of the line that is being read. */
  private boolean hasWords;

  private SubtitleFilter(Rewrite file, boolean vtt) {
    this.file = file;
    this.vtt = vtt;
  }

  static void readSrt(Rewrite file) {
    new SubtitleFilter(file, false).read();
  }

  static void readVtt(Rewrite file) {
    if (!file.text.startsWith("WEBVTT")) {
      throw file.fault(0, "a WebVTT file starts with WEBVTT");
    }
    new SubtitleFilter(file, true).read();
  }

  private void read() {
    SubtitleLine.Cue cue = null;
    boolean skipping = false;
    boolean afterBlank = true;
    for (int at = 0; at < file.text.length(); at = file.nextLine(at)) {
      String line = line(at);
      Matcher timing = TIMING.matcher(line);
      boolean blank = vtt ? line.isEmpty() : line.isBlank();
      if (timing.matches()) {
        cue = new SubtitleLine.Cue(milliseconds(timing, 1), milliseconds(timing, 5));
        skipping = false;
      } else if (line.isBlank()) {
        skipping &= !blank;
      } else if (skipping || (vtt && afterBlank && NO_CUE.matcher(line).lookingAt())) {
        skipping = true;
      } else if (looksLikeTimes(line)) {
        throw file.fault(
            at, "a cue's times are not written as 00:01:02" + (vtt ? "." : ",") + "345 --> ...");
      } else if (!((afterBlank || line.strip().matches("\\d+"))
          && looksLikeTimes(line(file.nextLine(at))))) {
        // Players read on after an empty line inside an SRT cue, but not from a cue's number.
        if (cue == null || (afterBlank && (vtt || line.strip().matches("\\d+")))) {
          throw file.fault(at, "this cue has no times");
        }
        add(cue, at, line);
      }
      afterBlank = blank;
    }
    group();
  }

  private boolean looksLikeTimes(String line) {
    return line.contains("-->") && (vtt || line.matches(".*\\d:\\d.*"));
  }

  private String line(int start) {
    return file.text.substring(start, file.lineEnd(start));
  }

  private static long milliseconds(Matcher timing, int first) {
    long seconds = 0;
    for (int group = first; group < first + 3; group++) {
      seconds =
          60 * seconds + (timing.group(group) == null ? 0 : Long.parseLong(timing.group(group)));
    }
    return 1000 * seconds + Long.parseLong(timing.group(first + 3));
  }

  private void add(SubtitleLine.Cue cue, int start, String line) {
    List<Piece> pieces = new ArrayList<>();
    boolean turn = false;
    hasWords = false;
    int done = 0;
    for (Matcher markup = MARKUP.matcher(line); markup.find(); done = markup.end()) {
      turn |= addText(line.substring(done, markup.start()), pieces);
      String name = markup.group(2) == null ? "" : markup.group(2);
      String raw = markup.group();
      boolean paired = !name.isEmpty() && !name.equals("v");
      Kind kind = !paired ? Kind.MARK : markup.group(1).isEmpty() ? Kind.OPEN : Kind.CLOSE;
      pieces.add(new Code(kind, name, () -> raw).shownAs(raw));
      // A speaker's name and a word's own time must stay in their cue.
      turn |= raw.startsWith("<v") || raw.matches("<\\d.*");
    }
    turn |= addText(line.substring(done), pieces);
    lines.add(new SubtitleLine(cue, start, start + line.length(), Flow.trim(pieces), turn));
  }

  /** Returns whether it starts another speaker's turn, whose dash stays where it is. */
  private boolean addText(String raw, List<Piece> pieces) {
    boolean first = !hasWords;
    hasWords |= !raw.isBlank();
    Matcher dash = TURN.matcher(raw);
    String mark = first && dash.lookingAt() && !raw.matches("-\\d.*") ? dash.group() : "";
    String words = raw.substring(mark.length());
    if (!mark.isEmpty()) {
      pieces.add(new Code(Kind.MARK, "", () -> mark));
    }
    if (!words.isEmpty()) {
      pieces.add(
          new Text(vtt && words.contains("&") ? Parser.unescapeEntities(words, false) : words));
    }
    return !mark.isEmpty() || (first && SPEAKER.matcher(raw).lookingAt());
  }

  private void group() {
    lines.removeIf(line -> line.words().isEmpty());
    boolean punctuated =
        4 * lines.stream().filter(SubtitleFilter::endsSentence).count() > lines.size();
    int first = 0;
    int length = 0;
    for (int i = 0; i < lines.size(); i++) {
      length += lines.get(i).words().length();
      if (i + 1 == lines.size()
          || length > SENTENCE_CHARACTERS
          || !goesOn(lines.get(i), lines.get(i + 1), punctuated)) {
        new SubtitleSentence(file, lines.subList(first, i + 1), this::escape).translate();
        first = i + 1;
        length = 0;
      }
    }
  }

  private static boolean endsSentence(SubtitleLine line) {
    return ENDS.indexOf(line.words().charAt(line.words().length() - 1)) >= 0;
  }

  private static boolean goesOn(SubtitleLine line, SubtitleLine next, boolean punctuated) {
    boolean sameCue = line.cue().equals(next.cue());
    if (next.startsTurn()
        || (!sameCue && next.cue().start() - line.cue().end() > PAUSE_MILLISECONDS)) {
      return false;
    }
    boolean small = Character.isLowerCase(next.words().codePointAt(0));
    return endsSentence(line)
        ? small && line.words().matches("(?s).*[.…\"”]")
        : small || sameCue || punctuated;
  }

  private String escape(String text) {
    String line = text.replaceAll("\\R", " ");
    return vtt ? Xml.escape(line) : line.replace("-->", "->");
  }
}
