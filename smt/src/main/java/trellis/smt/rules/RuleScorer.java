package trellis.smt.rules;

import it.unimi.dsi.fastutil.ints.IntArrayList;
import it.unimi.dsi.fastutil.ints.IntArrays;
import it.unimi.dsi.fastutil.longs.LongArrayList;
import java.util.Arrays;
import trellis.smt.storage.SequenceIds;
import trellis.smt.storage.Tally;

/** Turns one partition of counted occurrences into table entries, complete but for h2. */
final class RuleScorer {
  /** A source keeps only its most frequent targets. The rest still count in every probability. */
  static final int MOST_TARGETS = 100;

  /** The entries, end to end. */
  final IntArrayList entries = new IntArrayList();

  /** Where each entry starts, and then where the last ends. */
  final IntArrayList entryStarts = IntArrayList.of(0);

  /** Each entry's source, after its length. */
  final IntArrayList sources = new IntArrayList();

  /** For each distinct rule, kept or not, its target's fingerprint and its count. */
  final LongArrayList targetCounts = new LongArrayList();

  private final Tally.Counts counts;
  private final int[] ints;
  private final Rule.Kind kind;
  private final Lexicon lexicon;

  RuleScorer(Tally.Counts counts, Rule.Kind kind, Lexicon lexicon) {
    this.counts = counts;
    this.ints = counts.contents();
    this.kind = kind;
    this.lexicon = lexicon;
    for (int group = 0; group < counts.groups(); group++) {
      score(counts.first(group), counts.first(group + 1));
      entryStarts.add(entries.size());
    }
  }

  /** Stands for a target when counting. Among 10^8 targets, two agree once in 3,700 corpora. */
  static long fingerprint(int[] target, int from, int to) {
    long hash = SequenceIds.hash(target, from, to);
    return hash == 0 ? 1 : hash;
  }

  /** Scores one source. Its records differ in their targets, or only in their links. */
  private void score(int first, int end) {
    int start = counts.start(first);
    sources.addElements(sources.size(), ints, start, 1 + ints[start]);
    var records = new int[end - first];
    Arrays.setAll(records, k -> first + k);
    IntArrays.stableSort(records, this::compare);

    var runStarts = new IntArrayList();
    var runCounts = new int[records.length];
    long total = 0;
    for (int k = 0; k < records.length; k++) {
      if (k == 0 || compareTargets(records[k - 1], records[k]) != 0) {
        runStarts.add(k);
      }
      runCounts[runStarts.size() - 1] += counts.count(records[k]);
      total += counts.count(records[k]);
    }
    var runs = new int[runStarts.size()];
    Arrays.setAll(runs, k -> k);
    runStarts.add(records.length);
    IntArrays.stableSort(runs, (a, b) -> Integer.compare(runCounts[b], runCounts[a]));

    int[] words = sourceWords(start);
    entries.add(Math.min(runs.length, MOST_TARGETS));
    for (int rank = 0; rank < runs.length; rank++) {
      int run = runs[rank];
      int[] variants =
          Arrays.copyOfRange(records, runStarts.getInt(run), runStarts.getInt(run + 1));
      int[] target = target(variants[0]);
      targetCounts.add(fingerprint(target, 0, target.length));
      targetCounts.add(runCounts[run]);
      if (rank < MOST_TARGETS) {
        write(words, target, variants, runCounts[run], total);
      }
    }
  }

  /** The rule takes the highest lexical weights of its variants, and the commonest one's links. */
  private void write(int[] words, int[] target, int[] variants, int count, long total) {
    int[] links = links(variants[0]);
    float[] lexical = lexicon.weigh(words, target, links);
    for (int v = 1; v < variants.length; v++) {
      float[] other = lexicon.weigh(words, target, links(variants[v]));
      lexical[0] = Math.max(lexical[0], other[0]);
      lexical[1] = Math.max(lexical[1], other[1]);
    }
    int at = entries.size();
    entries.size(at + RuleTable.FIELDS);
    float direct = (float) StrictMath.log((double) count / total);
    entries.set(at + RuleTable.DIRECT, Float.floatToRawIntBits(direct));
    entries.set(at + RuleTable.LEXICAL_INVERSE, Float.floatToRawIntBits(lexical[0]));
    entries.set(at + RuleTable.LEXICAL_DIRECT, Float.floatToRawIntBits(lexical[1]));
    entries.set(at + RuleTable.COUNT, count);
    entries.set(at + RuleTable.TARGET_LENGTH, target.length);
    entries.set(at + RuleTable.LINK_COUNT, links.length);
    entries.addElements(entries.size(), target);
    entries.addElements(entries.size(), links);
  }

  private int[] sourceWords(int start) {
    if (kind == Rule.Kind.PHRASE) {
      return Arrays.copyOfRange(ints, start + 1, start + 1 + ints[start]);
    }
    var words = new IntArrayList();
    for (int shape = start + 2; shape <= start + ints[start]; shape += 2) {
      if (ints[shape] < 0) {
        words.add(~ints[shape]);
      }
    }
    return words.toIntArray();
  }

  private int[] target(int record) {
    int start = counts.start(record);
    return Arrays.copyOfRange(
        ints, Occurrences.targetStart(ints, start), Occurrences.targetEnd(ints, start));
  }

  private int[] links(int record) {
    return Arrays.copyOfRange(
        ints, Occurrences.targetEnd(ints, counts.start(record)), counts.end(record));
  }

  private int compare(int a, int b) {
    int byTarget = compareTargets(a, b);
    return byTarget != 0 ? byTarget : Integer.compare(counts.count(b), counts.count(a));
  }

  /** Shorter targets come first, since each is compared with its length. */
  private int compareTargets(int a, int b) {
    int startA = counts.start(a);
    int startB = counts.start(b);
    return Arrays.compare(
        ints,
        Occurrences.targetStart(ints, startA) - 1,
        Occurrences.targetEnd(ints, startA),
        ints,
        Occurrences.targetStart(ints, startB) - 1,
        Occurrences.targetEnd(ints, startB));
  }
}
