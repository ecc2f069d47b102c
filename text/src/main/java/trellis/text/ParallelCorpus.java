package trellis.text;

import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiConsumer;

/** Sentences and their translations, paired by line. */
public record ParallelCorpus(List<String> source, List<String> target) {
  public ParallelCorpus {
    Lines.requireSameCount("the source", source.size(), "the target", target.size());
    source = List.copyOf(source);
    target = List.copyOf(target);
  }

  /** Reads both files into memory. */
  public static ParallelCorpus read(Path source, Path target) {
    List<String> sources = Lines.read(source);
    List<String> targets = Lines.read(target);
    Lines.requireSameCount(source, sources.size(), target, targets.size());
    return new ParallelCorpus(sources, targets);
  }

  /**
   * Streams the pairs in constant memory, and returns their number. Unequal lengths come to light
   * at the end, so publish nothing that the action built until this returns.
   */
  public static long forEach(Path source, Path target, BiConsumer<String, String> action) {
    try (LineReader sources = LineReader.open(source);
        LineReader targets = LineReader.open(target)) {
      while (true) {
        String sourceLine = sources.next();
        String targetLine = targets.next();
        if (sourceLine != null && targetLine != null) {
          action.accept(sourceLine, targetLine);
        } else if (sourceLine == null && targetLine == null) {
          Lines.requireSameCount(source, sources.lineNumber(), target, targets.lineNumber());
          return sources.lineNumber();
        }
      }
    }
  }

  /** Counts the pairs, and refuses files that are faulty, of unequal length, or all blank. */
  public static long requireSentences(Path source, Path target) {
    var found = new AtomicBoolean();
    long pairs =
        forEach(
            source,
            target,
            (from, to) -> {
              if (!Lines.isBlank(from) && !Lines.isBlank(to)) {
                found.set(true);
              }
            });
    if (!found.get()) {
      throw new InputException(source + " and " + target + " hold no sentence pair");
    }
    return pairs;
  }

  /** The number of pairs. */
  public int size() {
    return source.size();
  }
}
