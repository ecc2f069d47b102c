package trellis.text.subword;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import trellis.text.LineReader;
import trellis.text.Lines;
import trellis.text.subword.Bpe.Merge;

/**
 * Reads BPE codes. subword-nmt's start with their version, which the oldest lack. fastBPE's have no
 * header either, but a count after each merge, and mean what version 0.2 means.
 */
final class CodesFile {
  static final String HEADER = "#version: 0.2";
  static final String OLD_HEADER = "#version: 0.1";

  private static final Pattern COUNTED = Pattern.compile("[^ ]++ [^ ]++ [0-9]++");

  private CodesFile() {}

  static Bpe read(LineReader reader) {
    String first = reader.next();
    reader.verbatim();
    if (first == null || Lines.isBlank(first)) {
      throw reader.error("not a BPE codes file: expected \"" + HEADER + "\", or a merge");
    }
    if (!first.strip().startsWith("#version:")) {
      return withoutHeader(first, reader);
    }
    if (!List.of(HEADER, OLD_HEADER).contains(first.strip())) {
      throw reader.error("only versions 0.1 and 0.2 of BPE codes are known");
    }
    List<Merge> merges =
        reader
            .lines()
            .filter(line -> !Lines.isBlank(line))
            .map(line -> normalized(Merge.parse(line, reader)))
            .toList();
    return new Bpe(merges, first.strip().equals(OLD_HEADER));
  }

  /** Any two words look like a merge, so each symbol must be one that the codes have made. */
  private static Bpe withoutHeader(String first, LineReader reader) {
    boolean counted = COUNTED.matcher(Merge.stripBlanks(first)).matches();
    List<Merge> merges = new ArrayList<>();
    Set<String> made = new HashSet<>();
    boolean endIsAttached = counted;
    for (String line = first; line != null; line = reader.next()) {
      if (Lines.isBlank(line)) {
        continue;
      }
      String text = Merge.stripBlanks(line);
      if (counted && !COUNTED.matcher(text).matches()) {
        throw reader.error("expected fastBPE's two symbols and a count");
      }
      Merge merge = Merge.parse(counted ? text.substring(0, text.lastIndexOf(' ')) : text, reader);
      for (String symbol : List.of(merge.left(), merge.right())) {
        if (!made.contains(symbol) && !symbol.equals(Symbols.END_OF_WORD)) {
          if (Lines.normalize(Symbols.text(symbol)).codePoints().count() > 1) {
            throw reader.error("not a BPE codes file: no earlier merge makes '" + symbol + "'");
          }
          endIsAttached |= Symbols.endsWord(symbol);
        }
      }
      made.add(merge.result());
      merges.add(normalized(merge));
    }
    return new Bpe(merges, !endIsAttached);
  }

  /** The text is segmented in NFC, so the merges must be too. */
  private static Merge normalized(Merge merge) {
    return new Merge(Lines.normalize(merge.left()), Lines.normalize(merge.right()));
  }
}
