package trellis.documents;

import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;

/** The kinds of document that can be translated. */
public enum DocumentFormat {
  PO("po", "pot"),
  XLIFF("xlf", "xliff", "sdlxliff", "mqxliff"),
  HTML("html", "htm", "xhtml"),
  MARKDOWN("md", "markdown"),
  DOCX("docx", "docm", "dotx"),
  SRT("srt"),
  VTT("vtt"),
  JSON("json", "arb"),
  ANDROID("xml"),
  PROPERTIES("properties");

  @SuppressWarnings("ImmutableEnumChecker") // List.of is immutable.
  private final List<String> extensions;

  DocumentFormat(String... extensions) {
    this.extensions = List.of(extensions);
  }

  /** Without the dot. The first is the usual one. */
  public List<String> extensions() {
    return extensions;
  }

  /** The format that a file's extension stands for. */
  public static Optional<DocumentFormat> ofFile(String name) {
    String lower = name.toLowerCase(Locale.ROOT);
    return Stream.of(values())
        .filter(format -> format.extensions.stream().anyMatch(end -> lower.endsWith("." + end)))
        .findFirst();
  }

  /** The format with this name or this extension. */
  public static Optional<DocumentFormat> named(String name) {
    return Stream.of(values())
        .filter(format -> format.name().equalsIgnoreCase(name))
        .findFirst()
        .or(() -> ofFile("." + name));
  }

  /** A switch, so that a format's library loads only for its own files. */
  Filter filter() {
    return switch (this) {
      case PO -> PoFilter::read;
      case XLIFF -> Filter.ofText(Xml.DECLARATION, XliffFilter::read);
      case HTML -> Filter.ofText(HtmlFilter.DECLARATION, HtmlFilter::read);
      case MARKDOWN -> Filter.ofText(null, MarkdownFilter::read);
      case DOCX -> DocxFilter::read;
      case SRT -> Filter.ofText(null, SubtitleFilter::readSrt);
      case VTT -> Filter.ofText(null, SubtitleFilter::readVtt);
      case JSON -> Filter.ofText(null, JsonFilter::read);
      case ANDROID -> Filter.ofText(Xml.DECLARATION, AndroidFilter::read);
      case PROPERTIES -> PropertiesFilter::read;
    };
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
