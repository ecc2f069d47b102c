package trellis.smt;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import trellis.parsing.TreeReader;
import trellis.smt.align.Links;
import trellis.smt.storage.Corpus;
import trellis.smt.syntax.Binarization;
import trellis.smt.syntax.Forest;
import trellis.text.InputException;
import trellis.text.LineReader;
import trellis.text.Lines;

/** The training pairs that are used, and their lines in the files that go with the corpus. */
final class Bitext {
  final Corpus source = new Corpus();
  final Corpus target = new Corpus();
  private final BitSet kept = new BitSet();
  private int lines;

  Bitext(Path sourceWords, Path targetWords, int maxLength, Consumer<String> log) {
    try (LineReader sources = LineReader.open(sourceWords).verbatim();
        LineReader targets = LineReader.open(targetWords).verbatim()) {
      for (String from, to;
          (from = sources.next()) != null && (to = targets.next()) != null;
          lines++) {
        List<String> f = Lines.split(from);
        List<String> e = Lines.split(to);
        if (Math.min(f.size(), e.size()) > 0 && Math.max(f.size(), e.size()) <= maxLength) {
          source.add(f);
          target.add(e);
          kept.set(lines);
        }
      }
    }
    if (kept.isEmpty()) {
      throw new InputException("no training pair has 1 to " + maxLength + " words on each side");
    }
    log.accept(
        String.format(
            Locale.ROOT,
            "%,d training pairs; %,d left out for an empty side, or one of over %d words",
            source.size(),
            lines - source.size(),
            maxLength));
  }

  /** The links of the kept pairs, from a file with a line for every pair. */
  List<Links> readLinks(Path file) {
    var links = new ArrayList<Links>();
    try (LineReader reader = LineReader.open(file)) {
      for (String line = reader.next(); line != null; line = reader.next()) {
        if (kept.get((int) reader.lineNumber() - 1)) {
          int s = links.size();
          try {
            links.add(
                Links.parse(
                    Lines.split(line), source.sentence(s).length, target.sentence(s).length));
          } catch (IllegalArgumentException e) {
            throw reader.error(String.valueOf(e.getMessage()));
          }
        }
      }
      Lines.requireSameCount(file, reader.lineNumber(), "the training text", lines);
    }
    return links;
  }

  /** The kept pairs' links, with none in the place of each pair that was left out. */
  List<Links> spread(List<Links> links) {
    Iterator<Links> next = links.iterator();
    return IntStream.range(0, lines).mapToObj(k -> kept.get(k) ? next.next() : Links.NONE).toList();
  }

  /** The trees of the kept pairs, read as they are wanted. */
  Iterator<Forest> trees(TreeReader reader, Binarization binarization) {
    return kept.stream()
        .mapToObj(
            line -> {
              while (reader.count() < line && reader.next() != null) {
                // This pair was left out.
              }
              return Forest.of(Objects.requireNonNull(reader.next()).tree(), binarization);
            })
        .iterator();
  }
}
