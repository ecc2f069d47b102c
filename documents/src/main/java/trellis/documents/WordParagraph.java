package trellis.documents;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import trellis.documents.Piece.Code;
import trellis.documents.Piece.Kind;
import trellis.documents.Piece.Text;
import trellis.documents.Xml.Element;

/**
 * A paragraph of a Word document, or of its charts and diagrams. Word cuts text into runs wherever
 * it was edited, so runs of one style are joined. The commonest style needs no markup, and each
 * stretch of another becomes a pair of codes.
 */
final class WordParagraph {
  /** Elements around runs, whose text belongs to the sentence. */
  private static final Set<String> WRAPPERS =
      Set.of(
          "hyperlink", "ins", "moveTo", "smartTag", "customXml", "sdt", "sdtContent", "dir", "bdo");

  /** Hints that Word works out again, and that would only cut words in two. */
  private static final Set<String> HINTS =
      Set.of("proofErr", "lastRenderedPageBreak", "softHyphen");

  /** What makes runs differ and cannot be seen. */
  private static final Pattern UNSEEN =
      Pattern.compile(
          "<\\w+:(lang|noProof)\\b[^<>]*+>|<\\w+:rFonts \\w+:hint=\"\\w+\"/>|"
              + " (lang|dirty|err)=\"[^\"]*+\"|</?\\w+:rPr ?/?>|\\s");

  /** The styles that Word, LibreOffice and Pandoc give to code. */
  private static final Set<String> CODE_STYLES =
      Set.of(
          "Code",
          "HTMLCode",
          "HTMLPreformatted",
          "SourceText",
          "PreformattedText",
          "SourceCode",
          "VerbatimChar");

  private static final int MAX_FIELD_DEPTH = 50;

  /** A child of a run, or a child of the paragraph that is no run. */
  private record Item(Element element, @Nullable Element run) {
    boolean isCode() {
      return run != null && element.name.equals("t") && hasCodeStyle(properties(run), "rStyle");
    }

    boolean isField(String part) {
      return element.name.equals("fldChar") && part.equals(element.attribute("fldCharType"));
    }
  }

  private final Rewrite file;
  private final List<Piece> pieces = new ArrayList<>();

  private WordParagraph(Rewrite file) {
    this.file = file;
  }

  static void readPart(Rewrite file) {
    Xml.walk(file, Set.of("p"), element -> visit(file, element));
  }

  /** A paragraph may hold others, in a text box. */
  private static void visit(Rewrite file, Element element) {
    DocumentTexts job = file.job;
    if (element.name.equals("p")) {
      new WordParagraph(file).translate(element);
    } else if (element.name.equals("docPr")) {
      for (String key : List.of("title", "descr")) {
        Passage label = file.passage(element.start, element.attribute(key, ""), null);
        element.setAttribute(key, () -> label.changed() ? label.answer().text() : null);
      }
    } else if (element.name.equals("lang")) {
      String tag = element.attribute("val", "");
      if (job.source.is(tag) && job.target.contradicts(tag)) {
        // Else Word would check the translation's spelling as the source language's.
        element.setAttribute(element.qualify("val"), job.target::regionalTag);
      }
    }
    if (!element.name.equals("del") && !element.name.equals("moveFrom")) {
      element.elements().forEach(child -> visit(file, child));
    }
  }

  private void translate(Element paragraph) {
    List<Element> content =
        paragraph.elements().stream().filter(e -> !e.name.equals("pPr")).toList();
    if (!content.isEmpty() && !hasCodeStyle(paragraph.child("pPr"), "pStyle")) {
      UnaryOperator<String> plain = add(content, _ -> "");
      Flow.translate(
          file,
          content.getFirst().start,
          content.getLast().end,
          pieces,
          all -> Piece.write(all, plain));
    }
  }

  private static boolean hasCodeStyle(@Nullable Element properties, String kind) {
    Element style = properties == null ? null : properties.child(kind);
    return style != null && CODE_STYLES.contains(style.attribute("val", ""));
  }

  /** Adds siblings, and returns how their commonest style writes text. */
  private UnaryOperator<String> add(List<Element> siblings, UnaryOperator<String> otherwise) {
    List<Item> items = new ArrayList<>();
    for (Element element : siblings) {
      Element run = element.name.equals("r") ? element : null;
      for (Element child : run == null ? List.of(element) : run.elements()) {
        if (!child.name.equals("rPr") && !HINTS.contains(child.name)) {
          items.add(new Item(child, run));
        }
      }
    }
    return addItems(items, otherwise);
  }

  private UnaryOperator<String> addItems(List<Item> items, UnaryOperator<String> otherwise) {
    Element commonest = commonestRun(items);
    String plain = commonest == null ? "" : style(commonest);
    String current = plain;
    for (int i = 0; i < items.size(); i++) {
      Item item = items.get(i);
      Element run = item.run();
      String words = words(item);
      String style = words.isEmpty() || run == null ? plain : style(run);
      // A bookmark or a note's number need not end the style around it.
      if (!style.equals(current) && (!words.isEmpty() || kind(item) != Kind.MARK)) {
        if (!current.equals(plain)) {
          pieces.add(new Code(Kind.CLOSE, "style", () -> ""));
        }
        if (!style.equals(plain) && run != null) {
          pieces.add(new Code(Kind.OPEN, "style", () -> "").escaping(text -> write(run, text)));
        }
        current = style;
      }
      if (!words.isEmpty()) {
        pieces.add(new Text(words));
      } else if (item.isCode()) {
        List<Item> code = items.subList(i, items.size()).stream().takeWhile(Item::isCode).toList();
        pieces.add(new Code(Kind.WORD, "", raw(code)));
        i += code.size() - 1;
      } else if (item.isField("begin")) {
        i += addField(items.subList(i, items.size()));
      } else if (WRAPPERS.contains(item.element().name) && kind(item) == Kind.OPEN) {
        addWrapper(item.element());
      } else if (!item.element().name.equals("t")) {
        pieces.add(new Code(kind(item), "", raw(List.of(item))));
      }
    }
    if (!current.equals(plain)) {
      pieces.add(new Code(Kind.CLOSE, "style", () -> ""));
    }
    return commonest == null ? otherwise : text -> write(commonest, text);
  }

  private void addWrapper(Element wrapper) {
    Element inner = wrapper.name.equals("sdt") ? wrapper.child("sdtContent") : wrapper;
    List<Element> content =
        inner == null
            ? List.of()
            : inner.elements().stream().filter(e -> !e.name.endsWith("Pr")).toList();
    if (content.isEmpty()) {
      pieces.add(wrapper.whole(Kind.MARK, ""));
      return;
    }
    Code open = file.code(Kind.OPEN, wrapper.name, wrapper.start, content.getFirst().start);
    int place = pieces.size();
    pieces.add(open);
    pieces.set(place, open.escaping(add(content, text -> write(wrapper, text))));
    pieces.add(file.code(Kind.CLOSE, wrapper.name, content.getLast().end, wrapper.end));
  }

  /**
   * A field is an instruction and its last result. A link's result is text, and any other's is a
   * word, as a page number is. Returns the index of the last item that it takes.
   */
  private int addField(List<Item> items) {
    int result = -1;
    int depth = 0;
    for (int i = 0; i < items.size(); i++) {
      depth += items.get(i).isField("begin") ? 1 : items.get(i).isField("end") ? -1 : 0;
      if (depth > MAX_FIELD_DEPTH) {
        throw file.fault(items.get(i).element().start, "fields nest deeper than the limit of 50");
      }
      result = depth == 1 && items.get(i).isField("separate") ? i + 1 : result;
      if (depth == 0
          && result > 0
          && instruction(items.subList(0, result)).startsWith("HYPERLINK")) {
        var open = new Code(Kind.OPEN, "field", raw(items.subList(0, result)));
        Element first = items.getFirst().element();
        int place = pieces.size();
        pieces.add(open);
        pieces.set(
            place, open.escaping(addItems(items.subList(result, i), text -> write(first, text))));
        pieces.add(new Code(Kind.CLOSE, "field", raw(items.subList(i, i + 1))));
        return i;
      } else if (depth == 0) {
        pieces.add(new Code(result < 0 ? Kind.MARK : Kind.WORD, "", raw(items.subList(0, i + 1))));
        return i;
      }
    }
    // It goes on in later paragraphs, as a table of contents does.
    int last = result < 0 ? items.size() : result;
    pieces.add(new Code(Kind.BOUNDARY, "", raw(items.subList(0, last))));
    return last - 1;
  }

  private static String instruction(List<Item> items) {
    return items.stream().map(item -> item.element().text()).collect(Collectors.joining()).strip();
  }

  private static String words(Item item) {
    return switch (item.run() == null || item.isCode() ? "" : item.element().name) {
      case "t" -> item.element().text();
      case "noBreakHyphen" -> "\u2011";
      default -> "";
    };
  }

  private static Kind kind(Item item) {
    return switch (item.element().name) {
      case "br", "cr" -> item.element().attribute("type") == null ? Kind.BREAK : Kind.BOUNDARY;
      case "tab", "ptab", "fldChar", "instrText", "endParaRPr", "oMathPara" -> Kind.BOUNDARY;
      case "t" -> item.isCode() ? Kind.WORD : Kind.MARK;
      case "fldSimple", "fld", "oMath", "sym", "object", "ruby", "pgNum" -> Kind.WORD;
      default -> WRAPPERS.contains(item.element().name) ? Kind.OPEN : Kind.MARK;
    };
  }

  private @Nullable Element commonestRun(List<Item> items) {
    Map<String, Integer> lengths = new HashMap<>();
    Element commonest = null;
    int most = 0;
    for (Item item : items) {
      Element run = item.run();
      int length = run == null ? 0 : lengths.merge(style(run), words(item).length(), Integer::sum);
      if (length > most && !words(item).isEmpty()) {
        commonest = run;
        most = length;
      }
    }
    return commonest;
  }

  /** They come first, so a run of many lines is not searched for them again and again. */
  private static @Nullable Element properties(Element run) {
    for (Xml.Node child : run.children) {
      if (child instanceof Element first) {
        return first.name.equals("rPr") ? first : null;
      }
    }
    return null;
  }

  private String style(Element run) {
    Element properties = properties(run);
    return properties == null
        ? ""
        : UNSEEN.matcher(file.text.substring(properties.start, properties.end)).replaceAll("");
  }

  private Supplier<String> raw(List<Item> items) {
    List<Item> kept = List.copyOf(items);
    return () -> {
      var xml = new StringBuilder();
      for (Item item : kept) {
        String element = file.copy(item.element().start, item.element().end);
        xml.append(item.run() == null ? element : inRun(item.run(), element));
      }
      return xml.toString();
    };
  }

  /** Text in a run like the given one. Word's own runs drop outer spaces unless told not to. */
  private String write(Element like, String text) {
    String tag = like.qualify("t");
    String space = tag.startsWith("a:") ? "" : " xml:space=\"preserve\"";
    return inRun(like, "<" + tag + space + ">" + Xml.escape(text) + "</" + tag + ">");
  }

  private String inRun(Element like, String content) {
    Element properties = properties(like);
    String style = properties == null ? "" : file.copy(properties.start, properties.end);
    String start =
        like.name.equals("r")
            ? file.text.substring(like.start, like.contentStart)
            : "<" + like.qualify("r") + ">";
    return start + style + content + "</" + like.qualify("r") + ">";
  }
}
