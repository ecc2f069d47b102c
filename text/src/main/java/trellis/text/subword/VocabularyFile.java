package trellis.text.subword;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.zip.CRC32;
import trellis.text.InputException;
import trellis.text.LineReader;
import trellis.text.pretrained.PretrainedTokenizer;
import trellis.text.pretrained.TokenizerFiles;

/**
 * A vocabulary as text: a version, then merges, pieces and labels, one to a line, then a checksum.
 * Versions 2 and 3 have a Hugging Face tokeniser's files, in base 64, in place of the merges and
 * pieces. In version 3 the tokens keep their own ids, and in version 2 they are in Trellis's order.
 * Each section starts with its length, so no entry can be mistaken for a heading.
 */
final class VocabularyFile {
  private static final String FORMAT = "trellis-vocabulary ";
  private static final String HEADER = FORMAT + 1;
  private static final String RENUMBERED_HEADER = FORMAT + 2;
  private static final String IMPORTED_HEADER = FORMAT + 3;
  private static final int LINE_LENGTH = 1 << 12;

  private final LineReader reader;
  private final CRC32 checksum = new CRC32();

  private VocabularyFile(LineReader reader) {
    this.reader = reader;
  }

  static byte[] toBytes(Subwords subwords, List<String> labels) {
    StringBuilder text = new StringBuilder();
    switch (subwords) {
      case Pieces pieces -> {
        text.append(HEADER).append('\n');
        appendSection(text, "merges", pieces.bpe().merges());
        appendSection(text, "pieces", pieces.learned());
      }
      case ImportedPieces imported -> {
        text.append(imported.renumbered() ? RENUMBERED_HEADER : IMPORTED_HEADER);
        text.append("\nrows ").append(imported.rows()).append('\n');
        var files = imported.tokenizer().files().contents();
        appendSection(text, "files", List.copyOf(files.keySet()));
        var encoder = Base64.getMimeEncoder(LINE_LENGTH, new byte[] {'\n'});
        files
            .values()
            .forEach(
                bytes ->
                    appendSection(text, "lines", encoder.encodeToString(bytes).lines().toList()));
      }
    }
    appendSection(text, "labels", labels);
    CRC32 checksum = new CRC32();
    checksum.update(text.toString().getBytes(UTF_8));
    return text.append(trailer(checksum)).append('\n').toString().getBytes(UTF_8);
  }

  static Vocabulary read(Path file) {
    try (LineReader reader = LineReader.open(file)) {
      return new VocabularyFile(reader).parse();
    }
  }

  private Vocabulary parse() {
    String header = line();
    if (!List.of(HEADER, RENUMBERED_HEADER, IMPORTED_HEADER).contains(header)) {
      throw reader.error(
          header.startsWith(FORMAT)
              ? "this version of Trellis reads only up to \"" + IMPORTED_HEADER + "\""
              : "not a Trellis vocabulary");
    }
    reader.verbatim();
    Supplier<Subwords> pieces =
        header.equals(HEADER) ? ownPieces() : importedPieces(header.equals(RENUMBERED_HEADER));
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
    return new Vocabulary(pieces.get(), labels);
  }

  // Pieces are made only once the checksum has vouched for their text.
  private Supplier<Subwords> ownPieces() {
    List<Bpe.Merge> merges = new ArrayList<>();
    for (int left = sectionLength("merges"); left > 0; left--) {
      merges.add(Bpe.Merge.parse(line(), reader));
    }
    List<String> pieces = section("pieces");
    return () -> new Pieces(new Bpe(merges), pieces);
  }

  private Supplier<Subwords> importedPieces(boolean renumbered) {
    int rows = sectionLength("rows");
    SortedMap<String, byte[]> files = new TreeMap<>();
    for (String name : section("files")) {
      if (!TokenizerFiles.NAMES.contains(name)) {
        throw reader.error("the vocabulary is damaged: no tokeniser has such a file");
      }
      try {
        files.put(name, Base64.getDecoder().decode(String.join("", section("lines"))));
      } catch (IllegalArgumentException e) {
        throw reader.error("the vocabulary is damaged: its " + name + " is not in base 64");
      }
    }
    return () -> {
      var tokenizer = PretrainedTokenizer.of(new TokenizerFiles(reader.name(), files));
      return renumbered
          ? ImportedPieces.inTrellisOrder(tokenizer, rows)
          : ImportedPieces.of(tokenizer, rows);
    };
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
