package trellis.documents;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.zip.CRC32;
import org.apache.commons.compress.archivers.zip.ZipArchiveEntry;
import org.apache.commons.compress.archivers.zip.ZipArchiveOutputStream;
import org.apache.commons.compress.archivers.zip.ZipFile;
import org.apache.commons.io.output.CloseShieldOutputStream;
import trellis.text.InputException;

/** A Word document's archive. Parts that hold text are rewritten, and the rest copied as packed. */
final class DocxFilter {
  private static final int MAX_PARTS = 20_000;
  private static final String TYPES = "[Content_Types].xml";
  private static final Pattern MAIN =
      Pattern.compile("(?i).*(wordprocessingml|ms-word).*\\.main\\+xml");
  private static final Pattern OTHER_TEXT =
      Pattern.compile(
          ".*\\.(header|footer|footnotes|endnotes|comments|styles|chart|diagramData|diagramDrawing)\\+xml");

  private final DocumentTexts job;
  private final String name;
  private final ZipFile archive;
  private final Map<String, Filter.Output> rewritten = new HashMap<>();
  private int bytesLeft;

  private DocxFilter(DocumentTexts job, String name, ZipFile archive) {
    this.job = job;
    this.name = name;
    this.archive = archive;
    bytesLeft = job.maxBytes;
  }

  static Filter.Output read(DocumentTexts job, String name, byte[] bytes) {
    if (bytes.length > 1 && bytes[0] == (byte) 0xD0 && bytes[1] == (byte) 0xCF) {
      throw new InputException(name + ": has a password, or is an old .doc file; save it as .docx");
    }
    try {
      // It lies in memory, so there is nothing to close.
      var docx = new DocxFilter(job, name, ZipFile.builder().setByteArray(bytes).get());
      docx.readParts();
      return docx::write;
    } catch (IOException e) {
      throw new InputException(
          name + ": is not a DOCX file, or its archive is damaged or cut short");
    }
  }

  private List<ZipArchiveEntry> entries() {
    return Collections.list(archive.getEntries());
  }

  private void readParts() throws IOException {
    List<ZipArchiveEntry> entries = entries();
    if (entries.size() > MAX_PARTS) {
      throw new InputException(name + ": has more than the limit of 20,000 parts");
    }
    // Entries may overlap, so that a small archive would be copied to a huge one.
    if (entries.stream().mapToDouble(ZipArchiveEntry::getCompressedSize).sum() > job.maxBytes) {
      throw job.tooLarge(name + ": its parts are");
    }
    Map<String, String> types = new HashMap<>();
    if (archive.getEntry(TYPES) != null) {
      read(
          archive.getEntry(TYPES),
          file ->
              Xml.walk(
                  file,
                  Set.of(),
                  part ->
                      types.put(
                          key(part.attribute("PartName", "")), part.attribute("ContentType", ""))));
    }
    if (entries.stream()
        .noneMatch(
            entry -> MAIN.matcher(types.getOrDefault(key("/" + entry.getName()), "")).matches())) {
      throw new InputException(name + ": is an archive, but holds no Word document");
    }
    for (ZipArchiveEntry entry : entries) {
      String type = types.getOrDefault(key("/" + entry.getName()), "");
      if (MAIN.matcher(type).matches() || OTHER_TEXT.matcher(type).matches()) {
        rewritten.put(entry.getName(), read(entry, WordParagraph::readPart));
      }
    }
  }

  private static String key(String partName) {
    return partName.toLowerCase(Locale.ROOT);
  }

  private Filter.Output read(ZipArchiveEntry entry, Consumer<Rewrite> findText) throws IOException {
    // The stated size bounds the read, and a false one then fails the checksum.
    if (entry.getSize() < 0 || entry.getSize() > bytesLeft) {
      throw job.tooLarge(name + ": unpacked, its text is");
    }
    bytesLeft -= (int) entry.getSize();
    String part = name + ", part " + entry.getName();
    try (InputStream in = archive.getInputStream(entry)) {
      byte[] bytes = in.readNBytes((int) entry.getSize());
      var checksum = new CRC32();
      checksum.update(bytes);
      if (checksum.getValue() != entry.getCrc()) {
        throw new InputException(part + ": is damaged, for its checksum is wrong");
      }
      return Filter.ofText(Xml.DECLARATION, findText).read(job, part, bytes);
    }
  }

  private void write(OutputStream out) throws IOException {
    try (var zip = new ZipArchiveOutputStream(CloseShieldOutputStream.wrap(out))) {
      for (ZipArchiveEntry entry : entries()) {
        Filter.Output part = rewritten.get(entry.getName());
        if (part == null) {
          zip.addRawArchiveEntry(entry, archive.getRawInputStream(entry));
        } else {
          var fresh = new ZipArchiveEntry(entry.getName());
          fresh.setTime(entry.getTime());
          zip.putArchiveEntry(fresh);
          part.write(zip);
          zip.closeArchiveEntry();
        }
      }
    }
  }
}
