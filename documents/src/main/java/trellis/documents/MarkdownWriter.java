package trellis.documents;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jsoup.parser.Parser;
import trellis.documents.Piece.Code;
import trellis.documents.Piece.Kind;
import trellis.documents.Piece.Text;

/** Writes a translated paragraph so that its words stay words, and its emphasis stays emphasis. */
record MarkdownWriter(boolean inTable) {
  private static final Pattern ESCAPED = Pattern.compile("\\\\(\\p{Punct})|&#?\\w{1,32};");

  /** Only what could be read as markup, so that snake_case and "a * b" stay legible. */
  private static final Pattern SPECIAL =
      Pattern.compile(
          "[`\\[\\]]|\\\\(?![\\pL\\d ])|<(?![ \\d=])|&(?=#?\\w+;)|(?<! )[*~]|[*~](?! )"
              + "|(?<![\\pL\\d])_|_(?![\\pL\\d])");

  /** What would start a heading, a list, a quotation or a rule. The mark is the last character. */
  private static final Pattern BLOCK =
      Pattern.compile("\\d{1,9}[.)](?= |$)|[#=-](?=[#= -]|$)|\\+(?= |$)|>");

  static String unescape(String raw) {
    return ESCAPED
        .matcher(raw)
        .replaceAll(
            found ->
                Matcher.quoteReplacement(
                    found.group(1) != null
                        ? found.group(1)
                        : Parser.unescapeEntities(found.group(), true)));
  }

  String write(List<Piece> translated) {
    List<Piece> pieces = tightened(translated);
    String[] parts = new String[pieces.size()];
    boolean lineStart = true;
    for (int i = 0; i < parts.length; i++) {
      Piece piece = pieces.get(i);
      parts[i] =
          piece instanceof Code code ? code.raw().get() : escape(Passage.words(piece), lineStart);
      lineStart =
          parts[i].isEmpty() ? lineStart : parts[i].contains("\n") || parts[i].contains("\r");
    }
    int[] partners = Piece.partners(pieces);
    for (int i = 0; i < parts.length; i++) {
      if (partners[i] > i
          && isEmphasis(pieces.get(i))
          && !(flanks(parts, i, 1) && flanks(parts, partners[i], -1))) {
        String name = parts[i].startsWith("~") ? "del" : parts[i].length() == 2 ? "strong" : "em";
        parts[i] = "<" + name + ">";
        parts[partners[i]] = "</" + name + ">";
      }
      // "![" would start an image, and "[name](" a link.
      if (i > 0
          && pieces.get(i - 1) instanceof Text
          && parts[i - 1].endsWith("!")
          && parts[i].startsWith("[")) {
        parts[i - 1] = parts[i - 1].substring(0, parts[i - 1].length() - 1) + "\\!";
      }
    }
    return String.join("", parts);
  }

  private String escape(String text, boolean lineStart) {
    String line = text.replaceAll("\\R", " ");
    String escaped = SPECIAL.matcher(lineStart ? line.stripLeading() : line).replaceAll("\\\\$0");
    Matcher block = BLOCK.matcher(escaped);
    if (lineStart && block.lookingAt()) {
      escaped = new StringBuilder(escaped).insert(block.end() - 1, '\\').toString();
    }
    return inTable ? escaped.replace("|", "\\|") : escaped;
  }

  private static boolean isEmphasis(Piece piece) {
    return piece instanceof Code code && code.key().matches("[*_~]+");
  }

  /** Moves the spaces inside emphasis to its outside, since {@code ** bold **} is not bold. */
  private static List<Piece> tightened(List<Piece> pieces) {
    List<Piece> tight = new ArrayList<>();
    for (Piece piece : pieces) {
      Piece last = tight.isEmpty() ? new Text("") : tight.getLast();
      if (piece.is(Kind.CLOSE) && isEmphasis(piece) && last.is(Kind.OPEN)) {
        tight.removeLast(); // With no words, its marks would show.
      } else if (piece instanceof Text(String text)
          && text.startsWith(" ")
          && last.is(Kind.OPEN)
          && isEmphasis(last)) {
        tight.removeLast();
        add(tight, new Text(" "));
        tight.add(last);
        add(tight, new Text(text.stripLeading()));
      } else if (last instanceof Text(String text)
          && text.endsWith(" ")
          && piece.is(Kind.CLOSE)
          && isEmphasis(piece)) {
        tight.removeLast();
        add(tight, new Text(text.stripTrailing()));
        tight.add(piece);
        add(tight, new Text(" "));
      } else {
        add(tight, piece);
      }
    }
    return tight;
  }

  private static void add(List<Piece> pieces, Piece piece) {
    if (piece instanceof Text(String text)
        && !pieces.isEmpty()
        && pieces.getLast() instanceof Text(String before)) {
      pieces.set(pieces.size() - 1, new Text(before + text));
    } else if (!piece.equals(new Text(""))) {
      pieces.add(piece);
    }
  }

  /** CommonMark's rule for a mark whose words lie in this direction. */
  private static boolean flanks(String[] parts, int mark, int inward) {
    char inside = neighbour(parts, mark, inward);
    char outside = neighbour(parts, mark, -inward);
    boolean wordOutside = Character.isLetterOrDigit(outside);
    return !Character.isWhitespace(inside)
        && !Character.isSpaceChar(inside)
        && !(wordOutside && (parts[mark].startsWith("_") || !Character.isLetterOrDigit(inside)));
  }

  /** The nearest character past a run of marks. */
  private static char neighbour(String[] parts, int mark, int step) {
    for (int i = mark + step; i >= 0 && i < parts.length; i += step) {
      if (!parts[i].isEmpty() && !parts[i].matches("[*_]{1,2}")) {
        return parts[i].charAt(step > 0 ? 0 : parts[i].length() - 1);
      }
    }
    return ' ';
  }
}
