package trellis.pipeline.corpus;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import trellis.parsing.Treebank;
import trellis.runs.Checksums;
import trellis.text.InputException;
import trellis.text.Lines;
import trellis.text.ParallelCorpus;

/**
 * One set of sentence pairs.
 *
 * @param name {@code train}, {@code valid} or {@code test}
 * @param parts read one after another
 * @param moreReferences further translations, which only scores use
 * @param trees the user's parses of the side that the system parses, if any
 */
public record CorpusSplit(
    String name,
    List<CorpusPart> parts,
    List<InputFile> moreReferences,
    @Nullable InputFile trees) {
  /** One language of a pair. */
  public enum Side {
    SOURCE,
    TARGET
  }

  /** A set in line-aligned files. */
  public static CorpusSplit of(
      String name, Path source, List<Path> references, @Nullable Path trees) {
    List<InputFile> files = references.stream().map(InputFile::new).toList();
    return new CorpusSplit(
        name,
        List.of(new CorpusPart.TwoFiles(new InputFile(source), files.getFirst())),
        files.subList(1, files.size()),
        InputFile.ofNullable(trees));
  }

  /** Every file of the set. */
  public List<InputFile> files() {
    List<InputFile> files = new ArrayList<>();
    parts.forEach(part -> files.addAll(List.of(part.source(), part.target())));
    files.addAll(moreReferences);
    if (trees != null) {
      files.add(trees);
    }
    return files;
  }

  /** Of one side's text. For a single plain file, it is that file's SHA-256. */
  public String checksum(Side side) {
    List<String> sums =
        parts.stream()
            .map(side == Side.SOURCE ? CorpusPart::sourceChecksum : CorpusPart::targetChecksum)
            .toList();
    return sums.size() == 1
        ? sums.getFirst()
        : Checksums.of(String.join(" ", sums).getBytes(UTF_8));
  }

  /** Of each translation, the first included. */
  public List<String> referenceChecksums() {
    return Stream.concat(
            Stream.of(checksum(Side.TARGET)), moreReferences.stream().map(InputFile::checksum))
        .toList();
  }

  /** Every checksum, by role. */
  public Map<String, String> checksums() {
    Map<String, String> sums = new TreeMap<>(Map.of("source", checksum(Side.SOURCE)));
    List<String> references = referenceChecksums();
    for (int i = 0; i < references.size(); i++) {
      sums.put(i == 0 ? "target" : "target" + (i + 1), references.get(i));
    }
    if (trees != null) {
      sums.put("trees", trees.checksum());
    }
    return sums;
  }

  /** Streams the pairs, and returns their number. */
  public long forEach(BiConsumer<String, String> pair) {
    long count = 0;
    for (CorpusPart part : parts) {
      count += part.forEach(pair);
    }
    return count;
  }

  /** Streams the pairs, {@code size} at a time. No chunk is empty. */
  public void forEachChunk(int size, Consumer<ParallelCorpus> chunk) {
    List<String> sources = new ArrayList<>();
    List<String> targets = new ArrayList<>();
    Runnable flush =
        () -> {
          if (!sources.isEmpty()) {
            chunk.accept(new ParallelCorpus(sources, targets));
          }
          sources.clear();
          targets.clear();
        };
    forEach(
        (source, target) -> {
          sources.add(source);
          targets.add(target);
          if (sources.size() == size) {
            flush.run();
          }
        });
    flush.run();
  }

  /** One side's lines, in memory. */
  public List<String> lines(Side side) {
    List<String> lines = new ArrayList<>();
    forEach((source, target) -> lines.add(side == Side.SOURCE ? source : target));
    return lines;
  }

  /** In a corpus a tab only parts words, whereas a translator would keep it as layout. */
  public List<String> sourcesToTranslate() {
    return lines(Side.SOURCE).stream().map(line -> line.replace('\t', ' ')).toList();
  }

  /** Each translation's lines, in memory. */
  public List<List<String>> references() {
    return Stream.concat(
            Stream.of(lines(Side.TARGET)),
            moreReferences.stream().map(file -> Lines.read(file.path())))
        .toList();
  }

  /** Reads every line, and refuses files that are faulty, of unequal length, or all blank. */
  public void requireSentences() {
    files().forEach(InputFile::checksum); // It refuses a pipe, which reading would use up.
    long pairs = 0;
    for (CorpusPart part : parts) {
      if (part instanceof CorpusPart.TwoFiles two) {
        two.source().requireOtherThan(two.target());
      }
      pairs += requireSentences(part);
    }
    for (InputFile reference : moreReferences) {
      parts.getFirst().source().requireOtherThan(reference);
      Lines.requireSameCount(
          parts.getFirst().source(), pairs, reference, Lines.read(reference.path()).size());
    }
    if (trees != null) {
      Treebank.requireCount(trees.path(), pairs);
    }
  }

  private static long requireSentences(CorpusPart part) {
    var found = new AtomicBoolean();
    long pairs =
        part.forEach(
            (source, target) -> {
              if (!Lines.isBlank(source) && !Lines.isBlank(target)) {
                found.set(true);
              }
            });
    if (!found.get()) {
      throw new InputException(part + " hold no sentence pair");
    }

    return pairs;
  }

  /** Its files, for a message. */
  @Override
  public String toString() {
    return parts.stream().map(Object::toString).collect(joining(", "));
  }
}
