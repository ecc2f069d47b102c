package trellis.documents;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import trellis.documents.Piece.Kind;
import trellis.documents.Piece.Text;
import trellis.documents.Xml.Element;

/** The text and inline elements of a source or a target, in XLIFF 1.2 or 2. */
final class XliffInline {
  private static final Pattern INDENT = Pattern.compile("(?<![ \\t])[ \\t]*+\\n[ \\t]++");
  private static final Set<String> NO_WORDS = Set.of("image", "lb", "pb", "fmt");

  private XliffInline() {}

  static List<Piece> of(Rewrite file, Element element) {
    List<Piece> pieces = new ArrayList<>();
    add(file, element, pieces);
    return pieces;
  }

  private static void add(Rewrite file, Element parent, List<Piece> pieces) {
    boolean exact = "preserve".equals(parent.inherited("space"));
    Element lock = null;
    for (Xml.Node node : parent.children) {
      if (lock != null) {
        if (node instanceof Element end && id(lock).equals(end.attribute("startRef"))) {
          pieces.add(file.code(Kind.WORD, id(lock), lock.start, end.end));
          lock = null;
        }
      } else if (node instanceof Xml.Characters(String text, boolean _)) {
        pieces.add(new Text(exact ? text : INDENT.matcher(text).replaceAll(" ")));
      } else if (node instanceof Xml.Other other) {
        pieces.add(other.code());
      } else if (node instanceof Element element
          && element.name.equals("sm")
          && isLocked(element)) {
        lock = element;
      } else if (node instanceof Element element) {
        addElement(file, element, pieces);
      }
    }
    if (lock != null) {
      pieces.add(file.code(Kind.WORD, id(lock), lock.start, parent.contentEnd));
    }
  }

  private static void addElement(Rewrite file, Element element, List<Piece> pieces) {
    String id = id(element);
    String pair = element.attribute("rid", element.attribute("startRef", id));
    switch (element.name) {
      case "g", "pc", "mrk" -> {
        if (isLocked(element)) {
          pieces.add(element.whole(Kind.WORD, id));
        } else {
          element.wrap(id, pieces, () -> add(file, element, pieces));
        }
      }
      // In 1.2 these hold the document's own tag, which is how a TMX memory shows them.
      case "bpt", "bx", "sc", "sm" ->
          pieces.add(element.whole(Kind.OPEN, pair).shownAs(element.text()));
      case "ept", "ex", "ec", "em" ->
          pieces.add(element.whole(Kind.CLOSE, pair).shownAs(element.text()));
      case "x", "ph" -> pieces.add(placeholder(element, id));
      default -> pieces.add(element.whole(Kind.MARK, id));
    }
  }

  /** Angular writes a pair of tags as two placeholders, such as START_LINK and CLOSE_LINK. */
  private static Piece placeholder(Element element, String id) {
    if (id.startsWith("START_") || id.startsWith("CLOSE_")) {
      return element.whole(
          id.startsWith("START_") ? Kind.OPEN : Kind.CLOSE, id.substring("START_".length()));
    }
    String type = element.attribute("ctype", element.attribute("type", ""));
    return element.whole(NO_WORDS.contains(type) ? Kind.MARK : Kind.WORD, id);
  }

  private static String id(Element element) {
    return element.attribute("id", element.attribute("mid", element.name));
  }

  private static boolean isLocked(Element element) {
    return "no".equals(element.attribute("translate"))
        || "protected".equals(element.attribute("mtype"));
  }
}
