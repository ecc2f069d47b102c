package trellis.pipeline.memory;

import it.unimi.dsi.fastutil.objects.Object2IntMap;
import it.unimi.dsi.fastutil.objects.Object2IntOpenHashMap;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import trellis.text.LineReader;
import trellis.text.Lines;

/**
 * How strongly the aligner ties each source word to each target word. With it, a pair from a memory
 * that training never saw is aligned at once, and just as the training set's pairs were.
 */
public final class LinkTable {
  private static final int WEAKEST = 10;

  /** Aligning a pair takes time in the cube of its length. */
  private static final int LONGEST_ALIGNED = 100;

  /** By the two words with a space between: Dice's coefficient of their links, in thousandths. */
  private final Object2IntMap<String> strengths = new Object2IntOpenHashMap<>();

  private LinkTable() {}

  /** Aligns a memory's pairs. */
  public static LinkTable learn(
      TranslationMemory memory, Words words, WordAligner aligner, int threads) {
    List<String> sources = new ArrayList<>();
    List<String> targets = new ArrayList<>();
    memory.forEach(
        (source, target) -> {
          List<String> from = words.of(source);
          List<String> to = words.of(target);
          if (Math.max(from.size(), to.size()) <= LONGEST_ALIGNED) {
            sources.add(String.join(" ", from));
            targets.add(String.join(" ", to));
          }
        });
    var links = new Object2IntOpenHashMap<String>();
    var ofSource = new Object2IntOpenHashMap<String>();
    var ofTarget = new Object2IntOpenHashMap<String>();
    aligner.align(
        sources,
        targets,
        threads,
        (source, target) -> {
          links.addTo(source + " " + target, 1);
          ofSource.addTo(source, 1);
          ofTarget.addTo(target, 1);
        });
    var table = new LinkTable();
    for (var link : links.object2IntEntrySet()) {
      List<String> pair = Lines.split(link.getKey());
      int all = ofSource.getInt(pair.getFirst()) + ofTarget.getInt(pair.getLast());
      int strength = Math.round(2e3f * link.getIntValue() / all);
      if (strength >= WEAKEST) {
        table.strengths.put(link.getKey(), strength);
      }
    }
    return table;
  }

  /** Reads what {@link #write} wrote. */
  public static LinkTable read(Path file) {
    var table = new LinkTable();
    try (LineReader lines = LineReader.open(file)) {
      for (String line = lines.next(); line != null; line = lines.next()) {
        int space = line.indexOf(' ');
        try {
          table.strengths.put(
              line.substring(space + 1), Integer.parseInt(line.substring(0, Math.max(0, space))));
        } catch (NumberFormatException e) {
          throw lines.error("a strength and two words were expected");
        }
      }
    }
    return table;
  }

  /** A line for each link: its strength and its two words. */
  public void write(Path file) throws IOException {
    Lines.write(
        file,
        strengths.keySet().stream()
            .sorted()
            .map(key -> strengths.getInt(key) + " " + key)
            .toList());
  }

  /** Adds the links of another table that this one lacks. */
  public void fillFrom(LinkTable other) {
    for (var link : other.strengths.object2IntEntrySet()) {
      strengths.putIfAbsent(link.getKey(), link.getIntValue());
    }
  }

  /** From 0 to 1. A word that is the same in both languages is surely linked. */
  double strength(String source, String target) {
    return source.equals(target) ? 1 : strengths.getInt(source + " " + target) / 1e3;
  }
}
