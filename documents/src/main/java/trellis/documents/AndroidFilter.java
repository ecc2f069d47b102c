package trellis.documents;

import com.ibm.icu.text.PluralRules;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import trellis.documents.Piece.Kind;
import trellis.documents.Piece.Text;
import trellis.documents.Xml.Element;

/** Android's {@code strings.xml}: strings, arrays of them, and plurals. */
final class AndroidFilter {
  private static final Set<String> RESOURCES = Set.of("string", "string-array", "plurals");
  private static final Pattern CODE_UNIT = Pattern.compile("u\\p{XDigit}{4}");

  private final Rewrite file;

  /** Between double quotes, white space is kept. They may span a string's tags. */
  private boolean quoted;

  private AndroidFilter(Rewrite file) {
    this.file = file;
  }

  static void read(Rewrite file) {
    Xml.walk(file, RESOURCES, new AndroidFilter(file)::resource);
  }

  private void resource(Element element) {
    if (element.parent == null && !element.name.equals("resources")) {
      throw file.fault(
          element.start,
          "this is not an Android resource file: its root is <" + element.name + ">");
    }
    if ("false".equals(element.inherited("translatable"))) {
      return;
    }
    switch (element.name) {
      case "string" -> translate(element, passage(element));
      case "string-array" ->
          element.elements("item").forEach(item -> translate(item, passage(item)));
      case "plurals" -> plurals(element.elements("item"));
      default -> {}
    }
  }

  private void plurals(List<Element> items) {
    Map<String, Element> forms = new HashMap<>();
    items.forEach(item -> forms.put(item.attribute("quantity", ""), item));
    Element other = forms.get("other");
    if (other == null) {
      items.forEach(item -> translate(item, passage(item)));
      return;
    }
    Passage plural = passage(other);
    for (Element item : items) {
      Passage own = passage(item);
      boolean lacksNumber =
          item.equals(forms.get("one"))
              && !PluralForms.hasAllFields(own.segment().text(), plural.segment().text())
              && !PluralForms.isOnlyForOne(PluralRules.forLocale(file.job.target.locale())::select);
      if (lacksNumber) {
        item.setContent(() -> write(other, plural));
      } else {
        translate(item, own);
      }
    }
    String indent = file.indentBefore(other.start);
    for (String category : PluralForms.categories(file.job.target)) {
      if (!forms.containsKey(category)) {
        file.insert(
            other.start,
            () ->
                "<item quantity=\"" + category + "\">" + write(other, plural) + "</item>" + indent);
      }
    }
  }

  private void translate(Element string, Passage passage) {
    file.replace(
        string.contentStart,
        string.contentEnd,
        () -> passage.changed() ? write(string, passage) : null);
  }

  private Passage passage(Element string) {
    String start = string.text().stripLeading();
    if (start.startsWith("@") || start.startsWith("?")) {
      // A reference to another resource.
      return new Passage(
          List.of(file.code(Kind.WORD, "", string.contentStart, string.contentEnd)), null);
    }
    List<Piece> pieces = new ArrayList<>();
    quoted = false;
    add(string, pieces);
    while (!pieces.isEmpty() && pieces.getLast().is(Kind.SPACE)) {
      pieces.removeLast();
    }
    return file.passage(string.start, pieces, string.inherited("name"));
  }

  private void add(Element parent, List<Piece> pieces) {
    for (Xml.Node node : parent.children) {
      switch (node) {
        case Xml.Characters characters -> unescape(characters.text(), pieces);
        case Xml.Other other -> pieces.add(other.code());
        case Element field when field.name.equals("g") -> pieces.add(field.whole(Kind.WORD, ""));
        case Element style -> style.wrap(style.name, pieces, () -> add(style, pieces));
      }
    }
  }

  /** As aapt2 reads a string. */
  private void unescape(String raw, List<Piece> pieces) {
    var text = new StringBuilder();
    for (int at = 0; at < raw.length(); at++) {
      char c = raw.charAt(at);
      if (c == '"') {
        quoted = !quoted;
      } else if (c == '\\' && CODE_UNIT.matcher(raw).region(at + 1, raw.length()).lookingAt()) {
        text.append((char) Integer.parseInt(raw, at + 2, at + 6, 16));
        at += 5;
      } else if (c == '\\' && at + 1 < raw.length()) {
        char escaped = raw.charAt(++at);
        text.append(escaped == 'n' ? '\n' : escaped == 't' ? '\t' : escaped);
      } else if (quoted || c > ' ') {
        text.append(c);
      } else if (!text.isEmpty() || !(pieces.isEmpty() || pieces.getLast().is(Kind.SPACE))) {
        pieces.add(new Text(text.toString()));
        pieces.add(new Piece.Code(Kind.SPACE, "", () -> " "));
        text.setLength(0);
      }
    }
    if (!text.isEmpty()) {
      pieces.add(new Text(text.toString()));
    }
  }

  /** Text that came as CDATA, to spare HTML its escapes, goes back so. */
  private static String write(Element string, Passage passage) {
    boolean cdata =
        string.children.stream().anyMatch(n -> n instanceof Xml.Characters c && c.cdata());
    String written =
        Piece.write(
            passage.translation(),
            text ->
                cdata
                    ? "<![CDATA["
                        + Xml.legal(escape(text)).replace("]]>", "]]]]><![CDATA[>")
                        + "]]>"
                    : Xml.escape(escape(text)));
    return written.replaceAll("^ | $", "\\\\u0020");
  }

  private static String escape(String text) {
    return text.replaceAll("[\\\\'\"]|^[@?]", "\\\\$0")
        .replace("\n", "\\n")
        .replace("\t", "\\t")
        .replaceAll("(?<= ) ", "\\\\u0020");
  }
}
