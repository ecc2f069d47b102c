package trellis.text;

import static javax.xml.stream.XMLStreamConstants.END_ELEMENT;
import static javax.xml.stream.XMLStreamConstants.START_ELEMENT;

import com.ctc.wstx.api.WstxInputProperties;
import com.ctc.wstx.stax.WstxInputFactory;
import java.io.CharConversionException;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import javax.xml.stream.XMLInputFactory;
import javax.xml.stream.XMLStreamException;
import javax.xml.stream.XMLStreamReader;
import org.apache.commons.io.input.BOMInputStream;
import org.apache.commons.io.input.ProxyInputStream;
import org.codehaus.stax2.XMLInputFactory2;
import trellis.text.Locales.Fit;
import trellis.text.PairFile.Pair;

/** The pairs of a TMX translation memory. */
final class TmxPairs {
  private static final int LANGUAGES_SHOWN = 12;
  private static final int MAX_UNIT_BYTES = 16 << 20;

  /** Text that starts so is UTF-8 by now, whatever it declares. */
  private static final Pattern UNICODE =
      Pattern.compile("(?i)\uFEFF|<\\?xml[^>]*encoding\\s*=\\s*.(utf-?(16|32)|ucs|unicode)");

  /** The properties that bind a unit to a place. The last five are OmegaT's. */
  private static final Set<String> CONTEXTS =
      Set.of("x-context", "context", "x-msgctxt", "file", "id", "path", "prev", "next");

  /** Trados gives every unit the hashes of its neighbours as a context. */
  private static final Pattern HASHES = Pattern.compile("-?\\d+, *-?\\d+");

  /** A unit's text in one language. */
  private record Variant(String language, String text, String changed) {}

  private static final Variant ABSENT = new Variant("", "", "");

  private final LanguagePair languages;
  private final boolean everyVariant;
  private final Consumer<Pair> action;
  private final Set<String> seen = new TreeSet<>();
  private final Map<List<String>, Fit> fits = new HashMap<>();
  private String name = "";
  private long line = 1;
  private long unitBytes;
  private long count;
  private boolean foundBoth;

  /**
   * With {@code everyVariant}, a unit in de-DE and de-CH gives two pairs for de, the better last.
   */
  TmxPairs(LanguagePair languages, boolean everyVariant, Consumer<Pair> action) {
    this.languages = languages;
    this.everyVariant = everyVariant;
    this.action = action;
  }

  long read(TextBytes text, String start) throws IOException {
    name = text.name();
    try (text) {
      InputStream bytes = limited(BOMInputStream.builder().setInputStream(text.stream()).get());
      units(
          UNICODE.matcher(start).lookingAt()
              ? parser().createXMLStreamReader(bytes, "UTF-8")
              : parser().createXMLStreamReader(bytes));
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
    var factory = new WstxInputFactory();
    // With no DTD, nothing outside the file is read and nothing expands.
    factory.setProperty(XMLInputFactory.SUPPORT_DTD, false);
    factory.setProperty(XMLInputFactory2.P_LAZY_PARSING, false);
    // Trados writes Word's control characters as references, which XML 1.0 forbids.
    factory.setProperty(WstxInputProperties.P_ALLOW_XML11_ESCAPED_CHARS_IN_XML10, true);
    return factory;
  }

  /** The parser holds a whole text, comment or name at once, so it must not be given a huge one. */
  private InputStream limited(InputStream bytes) {
    return new ProxyInputStream(bytes) {
      @Override
      protected void afterRead(int read) {
        unitBytes += Math.max(read, 0);
        if (unitBytes > MAX_UNIT_BYTES) {
          throw new InputException(name, line, "a unit is longer than the limit of 16 MiB");
        }
      }
    };
  }

  private void units(XMLStreamReader xml) throws XMLStreamException {
    while (xml.next() != START_ELEMENT) {}
    if (!xml.getLocalName().equals("tmx")) {
      String format = xml.getLocalName().equals("xliff") ? "XLIFF" : "XML";
      throw new InputException(name + ": is " + format + ", not TMX; convert it to TMX or TSV");
    }
    while (xml.hasNext()) {
      if (xml.next() == START_ELEMENT && xml.getLocalName().equals("tu")) {
        line = xml.getLocation().getLineNumber();
        unitBytes = 0;
        unit(xml);
      }
    }
  }

  private void unit(XMLStreamReader xml) throws XMLStreamException {
    List<Variant> variants = new ArrayList<>();
    List<String> contexts = new ArrayList<>();
    String unitDate = date(xml, "");
    String date = unitDate;
    String language = "";
    while (xml.next() != END_ELEMENT || !xml.getLocalName().equals("tu")) {
      switch (xml.isStartElement() ? xml.getLocalName() : "") {
        case "tuv" -> {
          language = language(xml);
          date = date(xml, unitDate);
        }
        case "seg" -> variants.add(new Variant(language, segment(xml), date));
        case "prop" -> {
          String type = String.valueOf(xml.getAttributeValue(null, "type"));
          String value =
              CONTEXTS.contains(type.toLowerCase(Locale.ROOT)) ? segment(xml).strip() : "";
          if (!value.isEmpty() && !HASHES.matcher(value).matches()) {
            contexts.add(value);
          }
        }
        default -> {}
      }
    }
    accept(variants, List.copyOf(contexts));
  }

  /** TMX writes 20260601T120000Z, and some tools add hyphens and colons. */
  private static String date(XMLStreamReader xml, String otherwise) {
    String changed = xml.getAttributeValue(null, "changedate");
    String date = changed != null ? changed : xml.getAttributeValue(null, "creationdate");
    String digits = date == null ? "" : date.replace("-", "").replace(":", "");
    return digits.compareTo(otherwise) > 0 ? digits : otherwise;
  }

  /** It is {@code xml:lang}, or before version 1.3 {@code lang}. */
  private String language(XMLStreamReader xml) {
    for (int i = 0; i < xml.getAttributeCount(); i++) {
      if (xml.getAttributeLocalName(i).equals("lang")) {
        String language = xml.getAttributeValue(i).intern();
        if (seen.size() < LANGUAGES_SHOWN) {
          seen.add(language.replaceAll("\\s", " "));
        }
        return language;
      }
    }
    throw new InputException(name, xml.getLocation().getLineNumber(), "a <tuv> has no xml:lang");
  }

  private String segment(XMLStreamReader xml) throws XMLStreamException {
    String text = TmxSegment.read(xml, LineReader.MAX_LINE_BYTES);
    if (text.length() > LineReader.MAX_LINE_BYTES) {
      throw new InputException(name, line, "a segment is longer than the limit of 1 MiB");
    }
    return text;
  }

  private void accept(List<Variant> variants, List<String> contexts) {
    // Each is taken out, so that pt and pt-BR never get the same segment. The narrower goes first.
    boolean sourceFirst = languages.source().length() >= languages.target().length();
    Variant first = take(variants, sourceFirst ? languages.source() : languages.target());
    Variant second = take(variants, sourceFirst ? languages.target() : languages.source());
    Variant source = sourceFirst ? first : second;
    List<Variant> targets = new ArrayList<>(List.of(sourceFirst ? second : first));
    foundBoth |= !first.text().isEmpty() && !second.text().isEmpty();
    for (Variant other : variants) {
      if (everyVariant && fit(languages.target(), other) != Fit.NONE) {
        targets.addFirst(other);
      }
    }
    for (Variant target : targets) {
      count++;
      action.accept(
          new Pair(
              source.text(), target.text(), line, contexts, target.language(), target.changed()));
    }
  }

  private Variant take(List<Variant> variants, String wanted) {
    Variant best = ABSENT;
    Fit bestFit = Fit.NONE;
    for (Variant variant : variants) {
      Fit fit = fit(wanted, variant);
      if (fit.compareTo(bestFit) > 0) {
        best = variant;
        bestFit = fit;
      }
    }
    variants.remove(best);
    return best;
  }

  private Fit fit(String wanted, Variant variant) {
    return fits.computeIfAbsent(
        List.of(wanted, variant.language()), _ -> Locales.fit(wanted, variant.language()));
  }

  private InputException malformed(XMLStreamException fault) {
    if (fault.getCause() instanceof CharConversionException) {
      return new InputException(
          name + ": is not in the encoding that it declares; save it as UTF-8");
    }
    String reason = String.valueOf(fault.getMessage()).replaceFirst("(?s)\\s+at \\[row,col.*", "");
    return new InputException(
        name,
        fault.getLocation() == null ? line : Math.max(1, fault.getLocation().getLineNumber()),
        "not well-formed XML: " + reason.replaceAll("\\s+", " "));
  }
}
