package trellis.documents;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jsoup.nodes.Attribute;
import org.jsoup.nodes.CDataNode;
import org.jsoup.nodes.Comment;
import org.jsoup.nodes.Element;
import org.jsoup.nodes.Node;
import org.jsoup.nodes.Range;
import org.jsoup.nodes.TextNode;
import org.jsoup.parser.Parser;
import trellis.documents.Piece.Code;
import trellis.documents.Piece.Kind;
import trellis.documents.Piece.Text;

/** HTML, read as a browser reads it. Tags that jsoup infers or ignores stay as they are. */
final class HtmlFilter {
  static final Pattern DECLARATION =
      Pattern.compile(
          "(?i)<(?:meta\\s[^<>]{0,200}?charset|\\?xml\\s[^<>]{0,50}?encoding)\\s*=\\s*[\"']?([\\w.:-]+)");

  /** The fields and statements of templates such as Jinja's, Liquid's and ERB's. */
  static final String TEMPLATE =
      "\\{\\{[^{}]{0,500}+\\}\\}\\}?|\\{%[^{}]{0,500}%\\}|<%[^<]{0,500}?%>";

  private static final Pattern SPECIAL = Pattern.compile("[ \\t\\n\\r\\f]++|" + TEMPLATE);
  private static final Pattern CONTROL = Pattern.compile("[\\x80-\\x9F]");
  private static final Set<String> PHRASING =
      names(
          "a abbr b bdi bdo big cite code data del dfn em font i img input ins kbd mark math q s"
              + " samp small span strike strong sub sup svg time tt u var wbr");
  private static final Set<String> CODE = names("code kbd math pre samp svg textarea tt var");
  private static final Set<String> NO_TEXT =
      names("iframe listing noembed noframes plaintext script style xmp");
  private static final Set<String> LABELS = names("alt title placeholder label aria-label");
  private static final Set<String> DESCRIPTIONS =
      names("description og:title og:description twitter:title twitter:description");

  private final Rewrite file;
  private final int offset;
  private List<Piece> pieces = new ArrayList<>();
  private int start;
  private int end;

  private HtmlFilter(Rewrite file, int offset) {
    this.file = file;
    this.offset = offset;
  }

  private static Set<String> names(String list) {
    return Set.of(list.split(" "));
  }

  static void read(Rewrite file) {
    var html = new HtmlFilter(file, 0);
    html.children(parser().parseInput(file.text, ""), true);
    html.flush();
  }

  /** Reads HTML that is part of another format. */
  static void read(Rewrite file, int start, int end) {
    var html = new HtmlFilter(file, start);
    fragment(file.text.substring(start, end)).forEach(node -> html.visit(node, true));
    html.flush();
  }

  /** As a template's content, where table rows and cells may stand alone. */
  static List<Node> fragment(String html) {
    return parser().parseFragmentInput(html, new Element("template"), "");
  }

  private static Parser parser() {
    return Parser.htmlParser().setTrackPosition(true);
  }

  /** Whether an element's text is translated, given whether its parent's is. */
  static boolean translates(Element element, boolean inherited, Language source) {
    String name = element.normalName();
    String wish = element.attr("translate").toLowerCase(Locale.ROOT);
    if (NO_TEXT.contains(name) || wish.equals("no") || element.hasClass("notranslate")) {
      return false;
    }
    // A page's own language is often a template's default, but a quotation's is meant.
    boolean foreign =
        !name.matches("html|body")
            && element.hasAttr("lang")
            && source.contradicts(element.attr("lang"));
    return wish.equals("yes") || (inherited && !foreign && !CODE.contains(name));
  }

  static boolean isPhrasing(String name) {
    return PHRASING.contains(name) || name.contains("-");
  }

  private void children(Element parent, boolean translating) {
    for (Node child = parent.firstChild(); child != null; child = child.nextSibling()) {
      visit(child, translating);
    }
  }

  private void visit(Node node, boolean translating) {
    if (node instanceof Element element) {
      element(element, translating);
    } else if (translating && node instanceof TextNode && !(node instanceof CDataNode)) {
      text(node.sourceRange());
    } else if (translating && node instanceof Comment) {
      add(Kind.MARK, "", node.sourceRange(), node.sourceRange());
    }
  }

  private void element(Element element, boolean inherited) {
    String name = element.normalName();
    boolean translating = translates(element, inherited, file.job.source);
    Range open = element.sourceRange();
    Range close = element.endSourceRange();
    if (translating || (inherited && name.equals("textarea") && !element.hasAttr("translate"))) {
      attributes(element);
    }
    if (name.equals("br")) {
      add(Kind.BREAK, name, open, open);
    } else if (!isPhrasing(name)) {
      flush();
      children(element, translating);
      flush();
    } else if (element.childNodeSize() == 0) {
      add(Kind.MARK, name, open, isWritten(close) ? close : open);
    } else if (!translating && isWritten(close)) {
      var inside = new HtmlFilter(file, offset);
      inside.children(element, false);
      inside.flush();
      if (inherited) {
        add(name.equals("svg") ? Kind.MARK : Kind.WORD, name, open, close);
      }
    } else {
      add(Kind.OPEN, name, open, open);
      children(element, translating);
      add(Kind.CLOSE, name, close, close);
    }
  }

  private static boolean isWritten(Range range) {
    return range.isTracked() && range.startPos() < range.endPos();
  }

  private void add(Kind kind, String name, Range first, Range last) {
    int from = offset + first.startPos();
    int to = offset + last.endPos();
    if (isWritten(first) && from < to) {
      Code code = file.code(kind, name, from, to);
      boolean paired = kind == Kind.OPEN || kind == Kind.CLOSE;
      extend(from, to);
      pieces.add(paired ? code.shownAs(file.text.substring(from, to)) : code);
    }
  }

  /** A paragraph is one stretch of the file, so it ends at whatever was skipped or moved. */
  private void extend(int from, int to) {
    if (pieces.isEmpty() || from != end) {
      flush();
      start = from;
    }
    end = to;
  }

  private void text(Range range) {
    if (isWritten(range)) {
      extend(offset + range.startPos(), offset + range.endPos());
      words(offset + range.startPos(), offset + range.endPos(), false, pieces);
    }
  }

  private void words(int from, int to, boolean inAttribute, List<Piece> into) {
    int done = from;
    for (Matcher special = SPECIAL.matcher(file.text).region(from, to); special.find(); ) {
      int at = special.start();
      boolean space = file.text.charAt(at) <= ' ';
      if (special.end() - at > 1 || file.text.charAt(at) != ' ') {
        decode(done, at, inAttribute, into);
        Kind kind = file.text.startsWith("{{", at) ? Kind.WORD : Kind.BOUNDARY;
        into.add(file.code(space ? Kind.SPACE : kind, "", at, special.end()));
        done = special.end();
      }
    }
    decode(done, to, inAttribute, into);
  }

  private void decode(int from, int to, boolean inAttribute, List<Piece> into) {
    if (from < to) {
      // Browsers read ISO-8859-1's control codes as Windows's quotes and dashes, as they do
      // "&#147;".
      String raw =
          CONTROL
              .matcher(file.text.substring(from, to))
              .replaceAll(code -> "&#" + (int) code.group().charAt(0) + ";");
      into.add(new Text(raw.indexOf('&') < 0 ? raw : Parser.unescapeEntities(raw, inAttribute)));
    }
  }

  private void flush() {
    if (!pieces.isEmpty()) {
      Flow.translate(file, start, end, pieces, all -> Piece.write(all, HtmlFilter::escape));
      pieces = new ArrayList<>();
    }
  }

  private void attributes(Element element) {
    if (element.attributesSize() == 0) {
      return;
    }
    for (Attribute attribute : element.attributes()) {
      Range range = attribute.sourceRange().valueRange();
      if (!isWritten(range)) {
        continue;
      }
      int from = offset + range.startPos();
      int to = offset + range.endPos();
      char quote = file.text.charAt(from - 1);
      String added = quote == '"' || quote == '\'' ? "" : "\"";
      if (isLabel(element, attribute.getKey())) {
        List<Piece> value = new ArrayList<>();
        words(from, to, true, value);
        Flow.translate(
            file,
            from,
            to,
            value,
            all -> added + Piece.write(all, text -> inQuotes(text, quote)) + added);
      } else if (attribute.getKey().matches("(xml:)?lang")
          && file.job.source.is(attribute.getValue())
          && file.job.target.contradicts(attribute.getValue())) {
        file.replace(from, to, file.job.target::tag);
      }
    }
  }

  private static boolean isLabel(Element element, String key) {
    return switch (key) {
      case "content" ->
          element.nameIs("meta")
              && (DESCRIPTIONS.contains(element.attr("name"))
                  || DESCRIPTIONS.contains(element.attr("property")));
      // A named button's value is sent with its form.
      case "value" ->
          element.nameIs("input")
              && element.attr("type").matches("(?i)button|reset|submit")
              && !element.hasAttr("name");
      default -> LABELS.contains(key);
    };
  }

  private static String escape(String text) {
    return Xml.escape(text).replace("\u00A0", "&#160;");
  }

  private static String inQuotes(String text, char quote) {
    return quote == '\''
        ? escape(text).replace("'", "&#39;")
        : escape(text).replace("\"", "&quot;");
  }
}
