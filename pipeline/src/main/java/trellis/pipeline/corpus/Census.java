package trellis.pipeline.corpus;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import it.unimi.dsi.fastutil.HashCommon;
import it.unimi.dsi.fastutil.longs.LongOpenHashSet;
import it.unimi.dsi.fastutil.longs.LongSet;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import trellis.text.Lines;

/**
 * What in a corpus would make a model worse, or its scores look better. Nothing is left out for it.
 * Sentences are compared without case and spacing.
 *
 * @param copied training pairs whose sides are equal
 * @param repeated those that an earlier pair equals
 * @param lopsided those with one side over four times as long as the other, in bytes
 * @param seen for each scored set, how many of its lines have their source or their translation in
 *     the training set
 */
public record Census(
    long pairs, long copied, long repeated, long lopsided, Map<String, Integer> seen) {
  /** The file in the run folder that holds it. */
  public static final String NAME = "census.json";

  private static final int LOPSIDED_RATIO = 4;

  /** Added to both lengths, since short sentences differ by large ratios. */
  private static final int SLACK_BYTES = 10;

  private static final int CHUNK_LINES = 8192;
  private static final long BLANK = hash("");

  /** Reads the training set once, in 16 bytes a pair or so. */
  public static Census of(TrainingCorpus corpus) {
    Map<String, List<Fingerprint>> heldOut = new TreeMap<>();
    var tally = new Tally();
    for (CorpusSplit split : corpus.heldOut()) {
      List<Fingerprint> lines = new ArrayList<>();
      split.forEach((source, target) -> lines.add(Fingerprint.of(source, target)));
      lines.forEach(tally::watch);
      heldOut.put(split.name(), lines);
    }
    corpus
        .train()
        .forEachChunk(
            CHUNK_LINES,
            chunk ->
                IntStream.range(0, chunk.size())
                    .parallel()
                    .mapToObj(i -> Fingerprint.of(chunk.source().get(i), chunk.target().get(i)))
                    .toList()
                    .forEach(tally::add));
    Map<String, Integer> seen = new TreeMap<>();
    heldOut.forEach(
        (name, lines) -> seen.put(name, (int) lines.stream().filter(tally::saw).count()));
    return new Census(
        tally.pairs, tally.copied, tally.pairs - tally.distinct.size(), tally.lopsided, seen);
  }

  /** How many lines of a scored set are in the training set. */
  public int seenIn(String split) {
    return seen.getOrDefault(split, 0);
  }

  /** The counts, in a sentence. */
  public String summary() {
    return String.format(
        Locale.ROOT,
        "Of %,d training pairs, %,d are copies of their source, %,d are repeats and %,d are very"
            + " unequal in length; the training set holds %s",
        pairs,
        copied,
        repeated,
        lopsided,
        seen.keySet().stream()
            .sorted(Comparator.reverseOrder())
            .map(split -> String.format(Locale.ROOT, "%,d lines of %s", seenIn(split), split))
            .collect(joining(" and ")));
  }

  private record Fingerprint(long source, long target, boolean lopsided) {
    static Fingerprint of(String source, String target) {
      int from = source.getBytes(UTF_8).length + SLACK_BYTES;
      int to = target.getBytes(UTF_8).length + SLACK_BYTES;
      return new Fingerprint(
          hash(source), hash(target), Math.max(from, to) > LOPSIDED_RATIO * Math.min(from, to));
    }
  }

  private static long hash(String line) {
    String text = Lines.normalize(line);
    long hash = 1;
    for (int at = 0; at < text.length(); at++) {
      if (!Lines.isWhitespace(text.charAt(at))) {
        hash = HashCommon.mix(hash + Character.toLowerCase(text.charAt(at)));
      }
    }
    return hash;
  }

  private static final class Tally {
    final LongSet distinct = new LongOpenHashSet();
    final LongSet unseenSources = new LongOpenHashSet();
    final LongSet unseenTargets = new LongOpenHashSet();
    long pairs;
    long copied;
    long lopsided;

    void watch(Fingerprint heldOut) {
      unseenSources.add(heldOut.source());
      unseenTargets.add(heldOut.target());
    }

    void add(Fingerprint pair) {
      if (pair.source() != BLANK && pair.target() != BLANK) {
        pairs++;
        copied += pair.source() == pair.target() ? 1 : 0;
        lopsided += pair.lopsided() ? 1 : 0;
        distinct.add(HashCommon.murmurHash3(pair.source()) + pair.target());
        unseenSources.remove(pair.source());
        unseenTargets.remove(pair.target());
      }
    }

    boolean saw(Fingerprint heldOut) {
      return !unseenSources.contains(heldOut.source()) || !unseenTargets.contains(heldOut.target());
    }
  }
}
