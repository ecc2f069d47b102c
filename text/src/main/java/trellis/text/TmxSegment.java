package trellis.text;

import static javax.xml.stream.XMLStreamConstants.CDATA;
import static javax.xml.stream.XMLStreamConstants.CHARACTERS;
import static javax.xml.stream.XMLStreamConstants.END_ELEMENT;
import static javax.xml.stream.XMLStreamConstants.SPACE;
import static javax.xml.stream.XMLStreamConstants.START_ELEMENT;

import java.util.HashSet;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.xml.stream.XMLStreamException;
import javax.xml.stream.XMLStreamReader;

/**
 * The text of one TMX segment, as it read in its document. An inline element holds a code. One that
 * a user would see in the document, such as {@code <b>} or {@code %s}, stays. One that only a word
 * processor or a CAT tool knows, such as RTF's {@code \b}, is left out.
 */
final class TmxSegment {
  private static final Set<String> CODES = Set.of("bpt", "ept", "it", "ph", "ut", "x", "bx", "ex");

  /** These stand for a thing between words. The others mark a span, even of part of a word. */
  private static final Set<String> STANDALONE = Set.of("ph", "x");

  private static final Pattern MARKUP = Pattern.compile("[<%$&{\\[\\]:@*_`]|(\\\\[nrt])++$");

  /** memoQ's braces, RTF's groups, and the tags of Trados, memoQ and Word. */
  private static final Pattern TOOL_CODE =
      Pattern.compile("\\{}$|\\{\\\\|</?(cf|csf|:\\w+|(mq|w|rpr)\\b)[\\s/>:]");

  private static final Pattern LINE_BREAK = Pattern.compile("\\{?\\\\(line|par)\\b|<w:(br|cr)\\b");

  /** memoQ wraps a placeholder or a special character in a tag of its own. */
  private static final Pattern MEMOQ_VALUE =
      Pattern.compile("<mq:(?:rxt|ch)\\b[^>]*?\\sval=\"([^\"]*)\"");

  private final XMLStreamReader xml;
  private final StringBuilder text = new StringBuilder();

  /** The numbers of the spans whose opening code was left out. */
  private final Set<String> droppedSpans = new HashSet<>();

  private boolean afterDroppedCode;
  private boolean needsGap;

  private TmxSegment(XMLStreamReader xml) {
    this.xml = xml;
  }

  /** Reads from the start of a {@code <seg>} to its end. Past the limit, it stops early. */
  static String read(XMLStreamReader xml, int limit) throws XMLStreamException {
    var segment = new TmxSegment(xml);
    for (int depth = 1; depth > 0 && segment.text.length() <= limit; ) {
      switch (xml.next()) {
        case START_ELEMENT -> {
          if (CODES.contains(xml.getLocalName())) {
            segment.addCode();
          } else {
            depth++;
          }
        }
        case END_ELEMENT -> depth--;
        case CHARACTERS, CDATA, SPACE -> segment.add(xml.getText());
        default -> {}
      }
    }
    return segment.text.toString();
  }

  private void addCode() throws XMLStreamException {
    String element = xml.getLocalName();
    String span = String.valueOf(xml.getAttributeValue(null, "i"));
    String type = String.valueOf(xml.getAttributeValue(null, "type"));
    String code = code();
    Matcher memoq = MEMOQ_VALUE.matcher(code);
    if (memoq.lookingAt()) {
      add(unescaped(memoq.group(1)));
    } else if (MARKUP.matcher(code).lookingAt()
        && !TOOL_CODE.matcher(code).lookingAt()
        && !(element.equals("ept") && droppedSpans.contains(span))) {
      add(code);
    } else if (type.equals("lb") || code.equals("\n") || LINE_BREAK.matcher(code).lookingAt()) {
      add("\n");
    } else {
      if (element.equals("bpt")) {
        droppedSpans.add(span);
      }
      afterDroppedCode = true;
      needsGap |= STANDALONE.contains(element) || code.contains("\\tab");
    }
  }

  /**
   * An element's code. It is empty if it wraps a text of its own, such as a footnote, unless that
   * text lies within a tag, as a link's title does.
   */
  private String code() throws XMLStreamException {
    var code = new StringBuilder();
    boolean wrapsText = false;
    for (int depth = 1; depth > 0; ) {
      switch (xml.next()) {
        case START_ELEMENT -> {
          wrapsText |= depth++ == 1 && code.lastIndexOf("<") <= code.lastIndexOf(">");
        }
        case END_ELEMENT -> depth--;
        case CHARACTERS, CDATA, SPACE -> code.append(xml.getText());
        default -> {}
      }
    }
    return wrapsText ? "" : code.toString();
  }

  private static String unescaped(String value) {
    return value
        .replace("&lt;", "<")
        .replace("&gt;", ">")
        .replace("&quot;", "\"")
        .replace("&amp;", "&");
  }

  private void add(String more) {
    for (int at = 0; at < more.length(); at++) {
      char c = more.charAt(at);
      boolean afterSpace = text.isEmpty() || Lines.isWhitespace(text.charAt(text.length() - 1));
      if (needsGap && !afterSpace && Character.isLetterOrDigit(c)) {
        text.append(' ');
      }
      // Word writes a hyphen that never breaks as U+001E, and a soft one as U+001F.
      switch (c) {
        case ' ' -> text.append(afterDroppedCode && afterSpace ? "" : " ");
        case '\t', '\n', '\r' -> text.append(c);
        case 0x0B -> text.append('\n');
        case 0x1E -> text.append('-');
        case 0x1F -> {}
        default -> text.append(c < ' ' ? ' ' : c);
      }
      afterDroppedCode = false;
      needsGap = false;
    }
  }
}
