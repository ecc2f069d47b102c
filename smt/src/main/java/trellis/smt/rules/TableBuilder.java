package trellis.smt.rules;

import static trellis.smt.rules.RuleTable.FIELDS;
import static trellis.smt.storage.LongTable.pair;

import it.unimi.dsi.fastutil.ints.IntArrays;
import trellis.smt.storage.LongTable;
import trellis.smt.storage.MappedInts;
import trellis.smt.storage.Tally;
import trellis.smt.storage.Workspace;
import trellis.text.InputException;

/** Builds a table from counted occurrences, a partition at a time. */
final class TableBuilder {
  private static final long MOST_INTS = 1L << 32;

  private final Rule.Kind kind;
  private final Workspace workspace;
  private final LongTable trie;
  private final LongTable targetCounts;
  private MappedInts entries;

  /** No entry starts at 0, which means none. */
  private long length = 1;

  private int states = RuleTable.symbol(RuleTable.TAG_ROOT);
  private long occurrences;
  private long rules;

  /** While a fragment is inserted: the next int of its source, and the last arc's key. */
  private int cursor;

  private long lastKey;

  /** Partitions are alike, so the first one tells how large the tables will be. */
  private TableBuilder(Rule.Kind kind, RuleScorer first, int partitions, Workspace workspace) {
    this.kind = kind;
    this.workspace = workspace;
    trie = new LongTable(first.entryStarts.size() * 11L / 10 * partitions, workspace);
    targetCounts = new LongTable(first.targetCounts.size() / 3L * partitions, workspace);
    entries = MappedInts.zeros(1 + 2L * first.entries.size() * partitions, workspace);
  }

  static RuleTable build(Tally tally, Rule.Kind kind, Lexicon lexicon, Workspace workspace) {
    var first = new RuleScorer(tally.count(0), kind, lexicon);
    var builder = new TableBuilder(kind, first, tally.partitions(), workspace);
    builder.add(first);
    workspace.stream(
        tally.partitions() - 1,
        p -> new RuleScorer(tally.count(p + 1), kind, lexicon),
        builder::add);
    builder.scoreInverses();
    if (builder.occurrences > 0) {
      workspace.log("%ss: %,d occurrences, %,d distinct", kind, builder.occurrences, builder.rules);
    }
    return new RuleTable(kind, builder.trie, builder.entries, builder.length);
  }

  private void add(RuleScorer part) {
    if (length + part.entries.size() >= MOST_INTS) {
      throw new InputException(
          "the " + kind + " table would pass its limit of 16 GB; use less text, or tighter limits");
    }
    entries = entries.atLeast(length + part.entries.size(), workspace);
    entries.write(length, part.entries.elements(), 0, part.entries.size());
    int[] sources = part.sources.elements();
    cursor = 0;
    for (int entry = 0; entry + 1 < part.entryStarts.size(); entry++) {
      int size = sources[cursor++];
      int state = kind == Rule.Kind.PHRASE ? insertPhrase(sources, size) : insertFragment(sources);
      trie.put(lastKey, pair(state, (int) (length + part.entryStarts.getInt(entry))));
    }
    length += part.entries.size();
    for (int k = 0; k < part.targetCounts.size(); k += 2) {
      long target = part.targetCounts.getLong(k);
      long count = part.targetCounts.getLong(k + 1);
      targetCounts.put(target, targetCounts.get(target) + count);
      occurrences += count;
      rules++;
    }
  }

  private int insertPhrase(int[] source, int words) {
    int state = RuleTable.symbol(RuleTable.ROOT);
    for (int k = 0; k < words; k++) {
      state = step(state, source[cursor++]);
    }
    return state;
  }

  /** Returns the fragment's symbol. */
  private int insertFragment(int[] source) {
    int label = source[cursor++];
    int shape = source[cursor++];
    if (shape == TemplateExtractor.VARIABLE) {
      return RuleTable.variable(label);
    }
    if (shape < 0) {
      return step(step(RuleTable.symbol(RuleTable.TAG_ROOT), label), ~shape);
    }
    int state = step(RuleTable.symbol(RuleTable.ROOT), label);
    for (int child = 0; child < shape; child++) {
      state = step(state, insertFragment(source));
    }
    return state;
  }

  private int step(int state, int symbol) {
    lastKey = pair(state, symbol);
    long place = trie.get(lastKey);
    if (place != RuleTable.NOWHERE) {
      return RuleTable.symbol(place);
    }
    states = Math.incrementExact(states);
    trie.put(lastKey, pair(states, 0));
    return states;
  }

  /** Fills in h2, now that every target's total is known. */
  private void scoreInverses() {
    int[] target = {};
    for (long at = 1; at < length; ) {
      for (int left = entries.get(at++); left > 0; left--) {
        int size = entries.get(at + RuleTable.TARGET_LENGTH);
        target = IntArrays.grow(target, size, 0);
        entries.read(at + FIELDS, target, size);
        double total = targetCounts.get(RuleScorer.fingerprint(target, 0, size));
        double share = entries.get(at + RuleTable.COUNT) / total;
        entries.setFloat(at + RuleTable.INVERSE, (float) StrictMath.log(share));
        at += FIELDS + size + entries.get(at + RuleTable.LINK_COUNT);
      }
    }
  }
}
