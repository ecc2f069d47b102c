package trellis.text;

import static java.nio.charset.StandardCharsets.UTF_8;
import static javax.xml.stream.XMLStreamConstants.CDATA;
import static javax.xml.stream.XMLStreamConstants.CHARACTERS;
import static javax.xml.stream.XMLStreamConstants.END_ELEMENT;
import static javax.xml.stream.XMLStreamConstants.START_ELEMENT;

import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.CharacterCodingException;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import javax.xml.stream.Location;
import javax.xml.stream.XMLInputFactory;
import javax.xml.stream.XMLStreamException;
import javax.xml.stream.XMLStreamReader;
import org.apache.commons.io.input.BOMInputStream;
import trellis.text.PairFile.Pair;

/**
 * The pairs of a TMX translation memory. Inline elements hold the document's own markup, such as
 * {@code <b>}, and that is kept, so a segment reads as it did in its document.
 */
final class TmxPairs {
  private static final int LANGUAGES_SHOWN = 12;

  private final LanguagePair languages;
  private final Consumer<Pair> action;
  private final Set<String> seen = new TreeSet<>();
  private String name = "";
  private long count;
  private boolean foundBoth;

  TmxPairs(LanguagePair languages, Consumer<Pair> action) {
    this.languages = languages;
    this.action = action;
  }

  long read(TextBytes text) throws IOException {
    name = text.name();
    try (text) {
      var bytes = BOMInputStream.builder().setInputStream(text.stream()).get();
      units(parser().createXMLStreamReader(new InputStreamReader(bytes, UTF_8.newDecoder())));
    } catch (XMLStreamException e) {
      throw malformed(e);
    }
    if (count > 0 && !foundBoth) {
      throw new InputException(
          "%s: no unit has both %s and %s; its languages are %s"
              .formatted(name, languages.source(), languages.target(), String.join(", ", seen)));
    }
    return count;
  }

  private static XMLInputFactory parser() {
    var factory = XMLInputFactory.newDefaultFactory();
    // With no DTD, nothing outside the file is read and nothing expands. The limits on entities
    // would then only count each "&lt;", and refuse a large memory.
    factory.setProperty(XMLInputFactory.SUPPORT_DTD, false);
    factory.setProperty("jdk.xml.maxGeneralEntitySizeLimit", "0");
    factory.setProperty("jdk.xml.totalEntitySizeLimit", "0");
    return factory;
  }

  private void units(XMLStreamReader xml) throws XMLStreamException {
    while (xml.next() != START_ELEMENT) {}
    if (!xml.getLocalName().equals("tmx")) {
      String format = xml.getLocalName().equals("xliff") ? "XLIFF" : "XML";
      throw new InputException(name + ": is " + format + ", not TMX; convert it to TMX or TSV");
    }
    Map<String, String> segments = new LinkedHashMap<>();
    String language = "";
    long line = 0;
    while (xml.hasNext()) {
      int event = xml.next();
      if (event == START_ELEMENT) {
        switch (xml.getLocalName()) {
          case "tu" -> line = xml.getLocation().getLineNumber();
          case "tuv" -> language = language(xml);
          case "seg" -> segments.putIfAbsent(language, segment(xml));
          default -> {}
        }
      } else if (event == END_ELEMENT && xml.getLocalName().equals("tu")) {
        accept(segments, line);
        segments.clear();
      }
    }
  }

  /** It is {@code xml:lang}, or before version 1.3 {@code lang}. */
  private String language(XMLStreamReader xml) {
    String language = xml.getAttributeValue(null, "lang");
    if (language == null) {
      throw error(xml.getLocation(), "a <tuv> has no xml:lang");
    }
    if (seen.size() < LANGUAGES_SHOWN) {
      seen.add(language.replaceAll("\\s", " "));
    }
    return language;
  }

  private String segment(XMLStreamReader xml) throws XMLStreamException {
    var text = new StringBuilder();
    for (int depth = 1; depth > 0; ) {
      switch (xml.next()) {
        case START_ELEMENT -> depth++;
        case END_ELEMENT -> depth--;
        case CHARACTERS, CDATA -> text.append(xml.getText());
        default -> {}
      }
      if (text.length() > LineReader.MAX_LINE_BYTES) {
        throw error(xml.getLocation(), "a segment is longer than the limit of 1 MiB");
      }
    }
    return text.toString();
  }

  private void accept(Map<String, String> segments, long line) {
    // Each is taken out, so that pt and pt-BR never get the same segment. The narrower goes first.
    boolean sourceFirst = languages.source().length() >= languages.target().length();
    String first = take(segments, sourceFirst ? languages.source() : languages.target());
    String second = take(segments, sourceFirst ? languages.target() : languages.source());
    foundBoth |= !first.isEmpty() && !second.isEmpty();
    count++;
    action.accept(sourceFirst ? new Pair(first, second, line) : new Pair(second, first, line));
  }

  private static String take(Map<String, String> segments, String wanted) {
    String best = null;
    int bestFit = LanguagePair.NO_MATCH;
    for (String tag : segments.keySet()) {
      int fit = LanguagePair.fit(wanted, tag);
      if (fit > bestFit) {
        best = tag;
        bestFit = fit;
      }
    }
    String segment = segments.remove(best);
    return segment == null ? "" : segment;
  }

  private InputException malformed(XMLStreamException fault) {
    if (fault.getNestedException() instanceof CharacterCodingException) {
      return new InputException(name + ": is not valid UTF-8; save it as UTF-8");
    }
    String reason = String.valueOf(fault.getMessage()).replaceFirst("(?s).*Message: ", "");
    String problem = "not well-formed XML: " + reason.replaceAll("\\s+", " ");
    return fault.getLocation() == null
        ? new InputException(name + ": " + problem)
        : error(fault.getLocation(), problem);
  }

  private InputException error(Location place, String problem) {
    return new InputException(name, Math.max(1, place.getLineNumber()), problem);
  }
}
