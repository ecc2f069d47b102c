package trellis.pipeline.corpus;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.function.BiConsumer;
import trellis.runs.Checksums;
import trellis.text.LineReader;
import trellis.text.PairFile;
import trellis.text.ParallelCorpus;

/** Sentence pairs, as one {@code --train} or {@code --valid} names them. */
public sealed interface CorpusPart {
  /** The file that holds the source sentences. */
  InputFile source();

  /** The file that holds their translations. */
  InputFile target();

  /** Changes whenever a source sentence does. */
  String sourceChecksum();

  /** Changes whenever a translation does. */
  String targetChecksum();

  /** Streams the pairs, and returns their number. A fault may come to light only at the end. */
  long forEach(BiConsumer<String, String> pair);

  /** A TSV or TMX file that holds both sides. The languages say which side is which. */
  record OneFile(InputFile file, Languages languages) implements CorpusPart {
    @Override
    public InputFile source() {
      return file;
    }

    @Override
    public InputFile target() {
      return file;
    }

    @Override
    public String sourceChecksum() {
      return checksum("source");
    }

    @Override
    public String targetChecksum() {
      return checksum("target");
    }

    private String checksum(String side) {
      return Checksums.of(
          String.join(" ", file.checksum(), languages.source(), languages.target(), side)
              .getBytes(UTF_8));
    }

    @Override
    public long forEach(BiConsumer<String, String> action) {
      return PairFile.forEach(
          file.path(),
          languages.source(),
          languages.target(),
          pair -> action.accept(pair.source(), pair.target()));
    }

    @Override
    public String toString() {
      return "the two sides of " + file;
    }
  }

  /** A language model's text. Each line stands for both sides. */
  record Text(InputFile source) implements CorpusPart {
    @Override
    public InputFile target() {
      return source;
    }

    @Override
    public String sourceChecksum() {
      return source.checksum();
    }

    @Override
    public String targetChecksum() {
      return source.checksum();
    }

    @Override
    public long forEach(BiConsumer<String, String> pair) {
      try (LineReader lines = LineReader.open(source.path())) {
        lines.lines().forEach(line -> pair.accept(line, line));
        return lines.lineNumber();
      }
    }

    @Override
    public String toString() {
      return "the lines of " + source;
    }
  }

  /** A file for each side, paired by line. */
  record TwoFiles(InputFile source, InputFile target) implements CorpusPart {
    @Override
    public String sourceChecksum() {
      return source.checksum();
    }

    @Override
    public String targetChecksum() {
      return target.checksum();
    }

    @Override
    public long forEach(BiConsumer<String, String> pair) {
      return ParallelCorpus.forEach(source.path(), target.path(), pair);
    }

    @Override
    public String toString() {
      return source + " and " + target;
    }
  }
}
