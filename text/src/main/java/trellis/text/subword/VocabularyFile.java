package trellis.text.subword;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.zip.CRC32;
import trellis.text.InputException;
import trellis.text.LineReader;

/**
 * A vocabulary as text: a version, then merges, pieces and labels, one to a line, then a checksum.
 * Each section starts with its length, so no entry can be mistaken for a heading.
 */
final class VocabularyFile {
  private static final String FORMAT = "trellis-vocabulary ";
  private static final String HEADER = FORMAT + 1;

  private final LineReader reader;
  private final CRC32 checksum = new CRC32();

  private VocabularyFile(LineReader reader) {
    this.reader = reader;
  }

  static void write(Pieces pieces, List<String> labels, OutputStream out) throws IOException {
    StringBuilder text = new StringBuilder(HEADER).append('\n');
    appendSection(text, "merges", pieces.bpe().merges());
    appendSection(text, "pieces", pieces.learned());
    appendSection(text, "labels", labels);
    byte[] body = text.toString().getBytes(UTF_8);
    CRC32 checksum = new CRC32();
    checksum.update(body);
    out.write(body);
    out.write((trailer(checksum) + "\n").getBytes(UTF_8));
  }

  static Vocabulary read(Path file) {
    try (LineReader reader = LineReader.open(file)) {
      return new VocabularyFile(reader).parse();
    }
  }

  private Vocabulary parse() {
    String header = line();
    if (!header.equals(HEADER)) {
      throw reader.error(
          header.startsWith(FORMAT)
              ? "this version of Trellis reads only \"" + HEADER + "\""
              : "not a Trellis vocabulary");
    }
    reader.verbatim();
    List<Bpe.Merge> merges = new ArrayList<>();
    for (int left = sectionLength("merges"); left > 0; left--) {
      merges.add(Bpe.Merge.parse(line(), reader));
    }
    List<String> pieces = section("pieces");
    List<String> labels = section("labels");
    String expected = trailer(checksum);
    if (!line().equals(expected)) {
      throw reader.error("the vocabulary is damaged: its checksum does not match");
    }
    for (String rest = reader.next(); rest != null; rest = reader.next()) {
      if (!rest.isBlank()) {
        throw reader.error("the vocabulary is damaged: text follows its checksum");
      }
    }
    return new Vocabulary(new Pieces(new Bpe(merges), pieces), labels);
  }

  private List<String> section(String name) {
    List<String> entries = new ArrayList<>();
    for (int left = sectionLength(name); left > 0; left--) {
      String entry = line();
      if (entry.isEmpty()) {
        throw reader.error("the vocabulary is damaged: one of its " + name + " is empty");
      }
      entries.add(entry);
    }
    return entries;
  }

  private int sectionLength(String name) {
    String heading = line();
    if (!heading.matches(name + " [0-9]{1,9}")) {
      throw reader.error("the vocabulary is damaged: expected the number of " + name);
    }
    return Integer.parseInt(heading.substring(name.length() + 1));
  }

  private String line() {
    String line = reader.next();
    if (line == null) {
      throw new InputException(reader.name() + ": the vocabulary is cut short");
    }
    checksum.update(line.getBytes(UTF_8));
    checksum.update('\n');
    return line;
  }

  private static void appendSection(StringBuilder text, String name, List<?> entries) {
    text.append(name).append(' ').append(entries.size()).append('\n');
    for (Object entry : entries) {
      text.append(entry).append('\n');
    }
  }

  private static String trailer(CRC32 checksum) {
    return "crc32 " + HexFormat.of().toHexDigits((int) checksum.getValue());
  }
}
