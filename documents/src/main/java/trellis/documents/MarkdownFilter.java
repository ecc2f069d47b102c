package trellis.documents;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.commonmark.ext.footnotes.FootnoteReference;
import org.commonmark.ext.footnotes.FootnotesExtension;
import org.commonmark.ext.gfm.strikethrough.StrikethroughExtension;
import org.commonmark.ext.gfm.tables.TableCell;
import org.commonmark.ext.gfm.tables.TablesExtension;
import org.commonmark.node.BlockQuote;
import org.commonmark.node.Delimited;
import org.commonmark.node.HardLineBreak;
import org.commonmark.node.Heading;
import org.commonmark.node.HtmlBlock;
import org.commonmark.node.HtmlInline;
import org.commonmark.node.Image;
import org.commonmark.node.Link;
import org.commonmark.node.Node;
import org.commonmark.node.Paragraph;
import org.commonmark.node.SoftLineBreak;
import org.commonmark.node.SourceSpan;
import org.commonmark.node.Text;
import org.commonmark.parser.IncludeSourceSpans;
import org.commonmark.parser.Parser;
import org.jsoup.nodes.Element;
import org.jspecify.annotations.Nullable;
import trellis.documents.Piece.Code;
import trellis.documents.Piece.Kind;

/** CommonMark, with GitHub's tables, footnotes and alerts, and front matter. */
final class MarkdownFilter {
  private static final Parser PARSER =
      Parser.builder()
          .extensions(
              List.of(
                  TablesExtension.create(),
                  StrikethroughExtension.create(),
                  FootnotesExtension.create()))
          .includeSourceSpans(IncludeSourceSpans.BLOCKS_AND_INLINES)
          .maxOpenBlockParsers(100)
          .maxInlineNesting(100)
          .build();

  private static final Pattern FRONT_MATTER =
      Pattern.compile("(?s)(---|\\+\\+\\+)[ \\t]*+\\R[\\w#\\[].*?\\R\\1[ \\t]*+(\\R|\\z)");
  private static final Pattern SUMMARY =
      Pattern.compile(
          "(?m)^(?:title|subtitle|description|summary) *+[:=] ++"
              + "(?:\"([^\"\\\\\\r\\n]++)\"|'([^'\\r\\n]++)'|(\\pL[^#\\r\\n]*+))$(?!\\R[ \\t])");

  /** What CommonMark takes for text, and other renderers do not. The first group is no word. */
  private static final Pattern EXTENSION =
      Pattern.compile(
          "(\\A\\[(?:["
              + " xX]|![A-Za-z]++)\\]|\\A(?::::|!!!|\\$\\$).*+|\\{[#:.][^{}]{0,200}+\\}|\\{%[^{}]{0,500}%\\})|"
              + HtmlFilter.TEMPLATE
              + "|\\[\\[[^\\[\\]]{1,200}+\\]\\]|(?<![\\w$])\\$(?![\\s\\d])[^$]{1,200}+(?<!\\s)\\$(?!\\w)"
              + "|(?<![\\w:]):[a-z_0-9+-]{1,40}+:(?![\\w:])|\\bhttps?://[^\\s<>]{0,2000}[\\w/]");

  private static final Pattern TITLE = Pattern.compile("\\s\"([^\"\\\\&\\r\\n]++)\"\\s*+\\)$");
  private static final Pattern TAG_NAME = Pattern.compile("\\s*+<(/?)([A-Za-z][\\w-]*+)");

  private final Rewrite file;
  private final int offset;

  private MarkdownFilter(Rewrite file, int offset) {
    this.file = file;
    this.offset = offset;
  }

  static void read(Rewrite file) {
    Matcher front = FRONT_MATTER.matcher(file.text);
    int body = front.lookingAt() ? front.end() : 0;
    for (Matcher field = SUMMARY.matcher(file.text).region(0, body); field.find(); ) {
      int group = field.group(1) != null ? 1 : field.group(2) != null ? 2 : 3;
      Passage value = file.passage(field.start(), field.group(group), null);
      file.translate(
          field.start(group) - (group < 3 ? 1 : 0), field.end(), value, JsonFilter::quote);
    }
    // The parser drops the backslash of a table's "\|", which would shift all places after it.
    new MarkdownFilter(file, body)
        .blocks(PARSER.parse(file.text.substring(body).replace("\\|", "\\%")));
  }

  private int start(Node node) {
    return offset + node.getSourceSpans().getFirst().getInputIndex();
  }

  private int end(Node node) {
    SourceSpan last = node.getSourceSpans().getLast();
    return offset + last.getInputIndex() + last.getLength();
  }

  private void blocks(Node parent) {
    for (Node block = parent.getFirstChild(); block != null; block = block.getNext()) {
      if (block instanceof HtmlBlock html) {
        // Inside a quotation, each line's ">" would be read as HTML's text.
        if (!isQuoted(html)) {
          HtmlFilter.read(file, start(html), end(html));
        }
        block = lastKept(html, html.getLiteral());
      } else if (block instanceof Paragraph paragraph) {
        translate(paragraph);
      } else if (block instanceof Heading || block instanceof TableCell) {
        translate(block);
      } else {
        blocks(block);
      }
    }
  }

  private static boolean isQuoted(@Nullable Node node) {
    return node != null && (node instanceof BlockQuote || isQuoted(node.getParent()));
  }

  /** The sibling that ends the element that this HTML opens, if its text stays. Else the node. */
  private Node lastKept(Node node, String html) {
    if (!(HtmlFilter.fragment(html.strip()).stream().findFirst().orElse(null)
            instanceof Element element)
        || element.tag().isEmpty()
        || html.contains("</" + element.normalName())
        || html.strip().endsWith("/>")
        || HtmlFilter.translates(element, true, file.job.source)) {
      return node;
    }
    Node last = node;
    for (int depth = 1; depth > 0 && last.getNext() != null; ) {
      last = last.getNext();
      String tags =
          last instanceof HtmlBlock b
              ? b.getLiteral()
              : last instanceof HtmlInline i ? i.getLiteral() : "";
      for (var tag : TAG_NAME.matcher(tags).results().toList()) {
        depth += !element.nameIs(tag.group(2)) ? 0 : tag.group(1).isEmpty() ? 1 : -1;
      }
    }
    return last;
  }

  private void translate(Node parent) {
    Node first = parent.getFirstChild();
    Node last = parent.getLastChild();
    if (first != null && isPlaced(first) && isPlaced(last)) {
      List<Piece> pieces = new ArrayList<>();
      inlines(parent, start(first), end(last), pieces);
      Flow.translate(
          file,
          start(first),
          end(last),
          pieces,
          new MarkdownWriter(parent instanceof TableCell)::write);
    }
  }

  private static boolean isPlaced(@Nullable Node node) {
    return node != null && !node.getSourceSpans().isEmpty();
  }

  /** Line breaks have no places of their own. They are what lies between the other nodes. */
  private void inlines(Node parent, int from, int to, List<Piece> pieces) {
    int done = from;
    Kind gap = Kind.SPACE;
    for (Node node = parent.getFirstChild(); node != null; node = node.getNext()) {
      if (node instanceof SoftLineBreak || node instanceof HardLineBreak || !isPlaced(node)) {
        gap = node instanceof HardLineBreak ? Kind.BREAK : gap;
        continue;
      }
      int start = start(node);
      if (done < start) {
        pieces.add(file.code(gap, "", done, start));
      }
      gap = Kind.SPACE;
      Node last = node instanceof HtmlInline html ? lastKept(html, html.getLiteral()) : node;
      done = isPlaced(last) ? end(last) : to;
      if (node instanceof Text) {
        // The spaces that make a hard break belong to the break.
        while (done > start
            && node.getNext() instanceof HardLineBreak
            && file.text.charAt(done - 1) == ' ') {
          done--;
        }
        text(start, done, pieces);
      } else if (last.equals(node)) {
        inline(node, pieces);
      } else {
        pieces.add(file.code(Kind.WORD, "", start, done));
        node = last;
      }
    }
    if (done < to) {
      pieces.add(file.code(gap, "", done, to));
    }
  }

  private void inline(Node node, List<Piece> pieces) {
    int start = start(node);
    int end = end(node);
    if (node instanceof Delimited marks) {
      String mark = marks.getOpeningDelimiter();
      pieces.add(file.code(Kind.OPEN, mark, start, start + mark.length()));
      inlines(node, start + mark.length(), end - mark.length(), pieces);
      pieces.add(file.code(Kind.CLOSE, mark, end - mark.length(), end));
    } else if (node instanceof HtmlInline html) {
      pieces.add(tag(html.getLiteral(), start, end));
    } else if ((node instanceof Link || node instanceof Image)
        && file.text.charAt(start) != '<'
        && isPlaced(node.getLastChild())) {
      link(node, pieces);
    } else {
      boolean mark = node instanceof FootnoteReference || node instanceof Image;
      pieces.add(file.code(mark ? Kind.MARK : Kind.WORD, "", start, end));
    }
  }

  private Code tag(String html, int start, int end) {
    Matcher tag = TAG_NAME.matcher(html);
    String name = tag.lookingAt() ? tag.group(2).toLowerCase(Locale.ROOT) : "";
    if (html.contains("=") && !html.contains("\n")) {
      HtmlFilter.read(file, start, end);
    }
    if (name.isEmpty() || name.matches("br|img|input|wbr") || html.endsWith("/>")) {
      return file.code(name.equals("br") ? Kind.BREAK : Kind.MARK, name, start, end);
    }
    return file.code(tag.group(1).isEmpty() ? Kind.OPEN : Kind.CLOSE, "<" + name, start, end)
        .shownAs(html);
  }

  private void link(Node link, List<Piece> pieces) {
    int start = start(link);
    int end = end(link);
    int from = start + (link instanceof Image ? 2 : 1);
    int to = file.text.indexOf(']', end(link.getLastChild()));
    String rest = file.text.substring(to, end);
    Matcher title = TITLE.matcher(rest);
    if (title.find()) {
      Passage words = file.passage(to, title.group(1), null);
      file.translate(
          to + title.start(1),
          to + title.end(1),
          words,
          text -> text.replaceAll("[\"\\\\|&]", "\\\\$0"));
    }
    // In "[Manual]" the text is also the name of the address, and that must outlast it.
    Code close =
        rest.equals("]") || rest.equals("][]")
            ? new Code(Kind.CLOSE, "[", () -> "][" + file.text.substring(from, to) + "]")
            : file.code(Kind.CLOSE, "[", to, end);
    List<Piece> whole = new ArrayList<>(List.of(file.code(Kind.OPEN, "[", start, from)));
    inlines(link, from, to, whole);
    whole.add(close);
    if (link instanceof Image) {
      // Its description is no part of the sentence around it.
      whole.set(0, new Code(Kind.OPEN, "[", () -> ""));
      Flow.translate(file, from, end, whole, new MarkdownWriter(false)::write);
      pieces.add(file.code(Kind.MARK, "", start, end));
    } else {
      pieces.addAll(whole);
    }
  }

  private void text(int from, int to, List<Piece> pieces) {
    int done = from;
    for (Matcher special = EXTENSION.matcher(file.text).region(from, to); special.find(); ) {
      pieces.add(
          new Piece.Text(MarkdownWriter.unescape(file.text.substring(done, special.start()))));
      done = special.end();
      pieces.add(
          file.code(
              special.group(1) != null ? Kind.BOUNDARY : Kind.WORD, "", special.start(), done));
    }
    pieces.add(new Piece.Text(MarkdownWriter.unescape(file.text.substring(done, to))));
  }
}
