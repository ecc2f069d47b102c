package trellis.documents;

import static java.util.Objects.requireNonNullElse;
import static javax.xml.stream.XMLStreamConstants.CDATA;
import static javax.xml.stream.XMLStreamConstants.CHARACTERS;
import static javax.xml.stream.XMLStreamConstants.END_ELEMENT;
import static javax.xml.stream.XMLStreamConstants.SPACE;
import static javax.xml.stream.XMLStreamConstants.START_ELEMENT;

import com.ctc.wstx.api.WstxInputProperties;
import com.ctc.wstx.stax.WstxInputFactory;
import java.io.StringReader;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.xml.stream.XMLInputFactory;
import javax.xml.stream.XMLStreamConstants;
import javax.xml.stream.XMLStreamException;
import org.codehaus.stax2.XMLInputFactory2;
import org.codehaus.stax2.XMLStreamReader2;
import org.jspecify.annotations.Nullable;
import trellis.documents.Piece.Code;
import trellis.documents.Piece.Kind;

/** XML's elements with their places in the file. No DTD is read, so no entity loads or expands. */
final class Xml {
  static final Pattern DECLARATION =
      Pattern.compile("\\A<\\?xml[^>]*?\\sencoding\\s*=\\s*[\"']([\\w.:-]+)");

  private static final int MAX_DEPTH = 500;
  private static final Pattern ATTRIBUTE =
      Pattern.compile("\\G\\s++([^\\s=]++)\\s*+=\\s*+(\"[^\"]*+\"|'[^']*+')");

  /** A child of an element. */
  sealed interface Node {}

  /** Character data. */
  record Characters(String text, boolean cdata) implements Node {}

  /** A reference to an entity, as a word; or a comment or an instruction, as a mark. */
  record Other(Code code) implements Node {}

  /** An element. Names are local, and places count characters from the file's start. */
  static final class Element implements Node {
    final String name;
    final @Nullable Element parent;
    final List<Node> children = new ArrayList<>(0);
    final int line;
    final int start;
    final int contentStart;
    int contentEnd;
    int end;

    private final Rewrite file;
    private final String prefix;
    private final Map<String, String> attributes;

    private Element(Rewrite file, XMLStreamReader2 xml, @Nullable Element parent)
        throws XMLStreamException {
      this.file = file;
      this.parent = parent;
      name = xml.getLocalName();
      prefix = requireNonNullElse(xml.getPrefix(), "");
      line = xml.getLocation().getLineNumber();
      start = (int) xml.getLocationInfo().getStartingCharOffset();
      contentStart = (int) xml.getLocationInfo().getEndingCharOffset();
      attributes = xml.getAttributeCount() == 0 ? Map.of() : new HashMap<>(4);
      for (int i = 0; i < xml.getAttributeCount(); i++) {
        attributes.put(xml.getAttributeLocalName(i), xml.getAttributeValue(i));
      }
    }

    /** The name of another element of the same namespace, as it must be written here. */
    String qualify(String other) {
      return prefix.isEmpty() ? other : prefix + ":" + other;
    }

    @Nullable String attribute(String key) {
      return attributes.get(key);
    }

    String attribute(String key, String otherwise) {
      return attributes.getOrDefault(key, otherwise);
    }

    /** The attribute of this element, or else of the nearest around it that has one. */
    @Nullable String inherited(String key) {
      return attributes.containsKey(key) || parent == null ? attribute(key) : parent.inherited(key);
    }

    List<Element> elements() {
      List<Element> elements = new ArrayList<>();
      for (Node child : children) {
        if (child instanceof Element element) {
          elements.add(element);
        }
      }
      return elements;
    }

    List<Element> elements(String named) {
      return elements().stream().filter(element -> element.name.equals(named)).toList();
    }

    @Nullable Element child(String named) {
      for (Node child : children) {
        if (child instanceof Element element && element.name.equals(named)) {
          return element;
        }
      }
      return null;
    }

    /** Its own character data. */
    String text() {
      var text = new StringBuilder();
      for (Node child : children) {
        text.append(child instanceof Characters characters ? characters.text() : "");
      }
      return text.toString();
    }

    Code whole(Kind kind, String key) {
      return file.code(kind, key, start, end);
    }

    /** Adds its two tags as a pair, around whatever {@code content} adds. */
    void wrap(String key, List<Piece> pieces, Runnable content) {
      if (contentStart == contentEnd) {
        pieces.add(whole(Kind.MARK, key));
        return;
      }
      Code open = file.code(Kind.OPEN, key, start, contentStart);
      Code close = file.code(Kind.CLOSE, key, contentEnd, end);
      boolean plain = attributes.isEmpty() && prefix.isEmpty();
      pieces.add(plain ? open.shownAs("<" + name + ">") : open);
      content.run();
      pieces.add(plain ? close.shownAs("</" + name + ">") : close);
    }

    /** Has its content replaced, even if it is written as one empty tag. */
    void setContent(Supplier<String> content) {
      if (contentStart < end) {
        file.replace(contentStart, contentEnd, content);
      } else {
        file.replace(end - 2, end, () -> ">" + content.get() + "</" + qualify(name) + ">");
      }
    }

    /** Has an attribute set or added, unless the value turns out to be null. */
    void setAttribute(String key, Supplier<@Nullable String> value) {
      int at = start + 1 + qualify(name).length();
      Matcher attribute = ATTRIBUTE.matcher(file.text).region(at, contentStart);
      for (; attribute.find(); at = attribute.end()) {
        if (attribute.group(1).equals(key)) {
          file.replace(attribute.start(2), attribute.end(2), () -> quoted("", value.get()));
          return;
        }
      }
      file.insert(at, () -> quoted(" " + key + "=", value.get()));
    }

    private static @Nullable String quoted(String before, @Nullable String value) {
      return value == null
          ? null
          : before + '"' + escape(value).replace("\"", "&quot;").replace("\n", "&#10;") + '"';
    }
  }

  private Xml() {}

  /**
   * Hands over each element when it ends. Only those named in {@code whole} bring their children,
   * which are then not handed over themselves. So a large file is never one tree.
   */
  static void walk(Rewrite file, Set<String> whole, Consumer<Element> action) {
    try {
      var xml = (XMLStreamReader2) parser().createXMLStreamReader(new StringReader(file.text));
      Element current = null;
      Element kept = null;
      while (xml.hasNext()) {
        int event = xml.next();
        if (event == START_ELEMENT) {
          var element = new Element(file, xml, current);
          if (kept != null && current != null) {
            current.children.add(element);
          } else if (whole.contains(element.name)) {
            kept = element;
          }
          current = element;
        } else if (event == END_ELEMENT && current != null) {
          current.end = (int) xml.getLocationInfo().getEndingCharOffset();
          current.contentEnd =
              Math.max(current.contentStart, (int) xml.getLocationInfo().getStartingCharOffset());
          if (kept == null || kept.equals(current)) {
            action.accept(current);
            kept = null;
          }
          current = current.parent;
        } else if (kept != null && current != null) {
          current.children.add(leaf(xml));
        }
      }
    } catch (XMLStreamException e) {
      String reason = String.valueOf(e.getMessage()).lines().findFirst().orElse("");
      throw file.faultInLine(
          e.getLocation() == null ? 1 : e.getLocation().getLineNumber(),
          "not well-formed XML: " + reason);
    }
  }

  private static Node leaf(XMLStreamReader2 xml) {
    int event = xml.getEventType();
    if (event == CHARACTERS || event == SPACE || event == CDATA) {
      return new Characters(xml.getText(), event == CDATA);
    }
    boolean entity = event == XMLStreamConstants.ENTITY_REFERENCE;
    String raw =
        entity
            ? "&" + xml.getLocalName() + ";"
            : event == XMLStreamConstants.COMMENT
                ? "<!--" + xml.getText() + "-->"
                : "<?" + xml.getPITarget() + " " + xml.getPIData() + "?>";
    return new Other(new Code(entity ? Kind.WORD : Kind.MARK, raw, () -> raw));
  }

  private static XMLInputFactory parser() {
    var factory = new WstxInputFactory();
    factory.setProperty(XMLInputFactory.SUPPORT_DTD, false);
    factory.setProperty(XMLInputFactory.IS_SUPPORTING_EXTERNAL_ENTITIES, false);
    factory.setProperty(XMLInputFactory.IS_REPLACING_ENTITY_REFERENCES, false);
    factory.setProperty(XMLInputFactory2.P_LAZY_PARSING, false);
    factory.setProperty(WstxInputProperties.P_MIN_TEXT_SEGMENT, Integer.MAX_VALUE);
    factory.setProperty(WstxInputProperties.P_MAX_ELEMENT_DEPTH, MAX_DEPTH);
    factory.setProperty(WstxInputProperties.P_MAX_ATTRIBUTE_SIZE, Document.MAX_BYTES);
    return factory;
  }

  /** Text as character data, less the characters that XML cannot hold. */
  static String escape(String text) {
    return legal(text)
        .replace("&", "&amp;")
        .replace("<", "&lt;")
        .replace(">", "&gt;")
        .replace("\r", "&#13;");
  }

  static String legal(String text) {
    var legal = new StringBuilder(text.length());
    text.codePoints()
        .filter(c -> c >= ' ' ? c != 0xFFFE && c != 0xFFFF : c == '\t' || c == '\n' || c == '\r')
        .forEach(legal::appendCodePoint);
    return legal.toString();
  }
}
