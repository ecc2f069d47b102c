package trellis.smt.rules;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import trellis.smt.storage.LongTable;
import trellis.smt.storage.MappedInts;
import trellis.text.InputException;

/**
 * Rules in a memory-mapped trie of their sources. A search walks it from {@link #ROOT} with {@link
 * #next}, and holds a place in it as a long.
 *
 * <p>A phrase's path is its words. A fragment's is built bottom-up: its label, and then for each
 * child either {@link #variable} or the {@link #symbol} of the child's own fragment. So a node's
 * matches extend those of its children, and each is found once, in a forest as in a tree.
 */
public final class RuleTable {
  /** The place that no path reaches. */
  public static final long NOWHERE = LongTable.ABSENT;

  /** Where the paths of phrases and of inner nodes begin. */
  public static final long ROOT = LongTable.pair(1, 0);

  /** Where the path of a tag begins: its label, and then its word. */
  public static final long TAG_ROOT = LongTable.pair(2, 0);

  // A source's entry is a number of rules, and for each these fields, its target and its links.
  static final int DIRECT = 0;
  static final int INVERSE = 1;
  static final int LEXICAL_INVERSE = 2;
  static final int LEXICAL_DIRECT = 3;
  static final int COUNT = 4;
  static final int TARGET_LENGTH = 5;
  static final int LINK_COUNT = 6;
  static final int FIELDS = 7;

  private final Rule.Kind kind;
  private final LongTable trie;
  private final MappedInts entries;
  private final long length;

  RuleTable(Rule.Kind kind, LongTable trie, MappedInts entries, long length) {
    this.kind = kind;
    this.trie = trie;
    this.entries = entries;
    this.length = length;
  }

  static RuleTable open(Rule.Kind kind, Function<String, Path> files) throws IOException {
    MappedInts entries = MappedInts.open(files.apply(kind + "s.rules"));
    return new RuleTable(
        kind, LongTable.open(files.apply(kind + "s.trie")), entries, entries.length());
  }

  void save(Function<String, Path> files) throws IOException {
    trie.save(files.apply(kind + "s.trie"));
    entries.save(files.apply(kind + "s.rules"), length);
  }

  /** The place one symbol on from another, or {@link #NOWHERE}. */
  public long next(long place, int symbol) {
    return place == NOWHERE ? NOWHERE : trie.get(LongTable.pair(symbol(place), symbol));
  }

  /** What stands for the fragment at a place, in the path of a larger one. */
  public static int symbol(long place) {
    return LongTable.high(place);
  }

  /** What stands for a variable with this label, in a path. */
  public static int variable(int label) {
    return ~label;
  }

  public static boolean hasRules(long place) {
    return LongTable.low(place) != 0;
  }

  /** The rules whose source ends at a place, the most frequent first. */
  public List<Rule> rules(long place) {
    if (!hasRules(place)) {
      return List.of();
    }
    long at = Integer.toUnsignedLong(LongTable.low(place));
    int size = entries.get(at++);
    var rules = new ArrayList<Rule>(within(size, RuleScorer.MOST_TARGETS));
    while (rules.size() < size) {
      var target = new int[within(entries.get(at + TARGET_LENGTH), length - at)];
      var links = new int[within(entries.get(at + LINK_COUNT), length - at)];
      entries.read(at + FIELDS, target, target.length);
      entries.read(at + FIELDS + target.length, links, links.length);
      rules.add(
          new Rule(
              kind,
              target,
              links,
              entries.getFloat(at + DIRECT),
              entries.getFloat(at + INVERSE),
              entries.getFloat(at + LEXICAL_INVERSE),
              entries.getFloat(at + LEXICAL_DIRECT),
              entries.get(at + COUNT),
              null));
      at += FIELDS + target.length + links.length;
    }
    return rules;
  }

  /** A stored count is not trusted with memory. */
  private int within(int count, long most) {
    if (count < 0 || count > most) {
      throw new InputException("the " + kind + " table is damaged: it holds a count of " + count);
    }
    return count;
  }
}
