package trellis.parsing;

import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;
import trellis.text.InputException;
import trellis.text.LineReader;
import trellis.text.Lines;
import trellis.text.Tokenizer;

/**
 * Cuts a file of trees into each sentence's brackets. While every tree takes one line, a blank line
 * stands for a sentence with no tree. Where trees go on over indented lines, as in the Penn
 * Treebank, blank lines only separate them.
 */
public final class TreeReader implements AutoCloseable {
  /** One sentence's brackets, which start on {@code line}. Any thread may parse them. */
  public record Entry(String source, long line, String brackets) {
    /** The tree under {@code ROOT}, with the leaves that it has. */
    public Tree tree() {
      try {
        return Brackets.readWithoutEmptyElements(brackets).rooted();
      } catch (IllegalArgumentException e) {
        throw new InputException(source, line, String.valueOf(e.getMessage()));
      }
    }

    /**
     * The tree with a sentence's tokens in place of its leaves, which may be spelled or divided
     * differently. An empty tree gives a flat one.
     */
    public Tree over(List<String> tokens, Tokenizer tokenizer) {
      Tree tree = tree();
      var alignment = new LeafAlignment(tokenizer);
      return tree.isEmpty()
          ? Tree.flat(tokens)
          : alignment
              .align(tree, tokens)
              .orElseThrow(
                  () -> new InputException(source, line, alignment.mismatch(tree, tokens)));
    }
  }

  /** Among so many short trees between blank lines, a treebank has an indented one. */
  private static final int MAX_TREES_AHEAD = 1000;

  /** A tree, or the end of the file, and the blank lines that come before it. */
  private record Stretch(long firstLine, long blanks, @Nullable Entry tree) {}

  private final LineReader lines;

  // What a blank line means depends on the trees after it, so those are read first.
  private final Deque<Stretch> ahead = new ArrayDeque<>();
  private long blanksGiven;
  private boolean gaveBlank;
  private boolean indented;
  private long count;

  /** Closing this closes {@code lines}. */
  public TreeReader(LineReader lines) {
    this.lines = lines;
  }

  public static TreeReader open(Path file) {
    return new TreeReader(LineReader.open(file));
  }

  /** The next sentence's entry, or null after the last. */
  public @Nullable Entry next() {
    if (ahead.isEmpty()) {
      readAhead();
    }
    Stretch stretch = ahead.getFirst();
    Entry entry = stretch.tree();
    if (!indented && blanksGiven < stretch.blanks()) {
      gaveBlank = true;
      entry = new Entry(lines.name(), stretch.firstLine() + blanksGiven++, "");
    } else {
      ahead.removeFirst();
      blanksGiven = 0;
    }
    count += entry == null ? 0 : 1;
    return entry;
  }

  /** The entries of the next {@code most} sentences, or of all that remain. */
  public List<Entry> next(int most) {
    List<Entry> entries = new ArrayList<>();
    for (Entry entry; entries.size() < most && (entry = next()) != null; ) {
      entries.add(entry);
    }
    return entries;
  }

  /** How many entries have been returned. */
  public long count() {
    return count;
  }

  /** Reads to the end, and refuses a file that has not one entry for each line of a text. */
  public void requireCount(Object text, long sentences) {
    while (next() != null) {}
    if (indented && count != sentences) {
      throw new InputException(
          "%s has %s indented trees for the %s lines of %s; a blank sentence needs (())"
              .formatted(lines.name(), count, sentences, text));
    }
    Lines.requireSameCount(lines.name(), count, text, sentences);
  }

  /** Reads a tree, and more for as long as blank lines could be mere separators. */
  private void readAhead() {
    Stretch last;
    do {
      last = readStretch();
      ahead.addLast(last);
    } while (last.blanks() > 0
        && last.tree() != null
        && !indented
        && !gaveBlank
        && ahead.size() < MAX_TREES_AHEAD);
  }

  private Stretch readStretch() {
    long first = lines.lineNumber() + 1;
    long blanks = 0;
    String line = lines.next();
    for (; line != null && Lines.isBlank(line); line = lines.next()) {
      blanks++;
    }
    return new Stretch(first, blanks, line == null ? null : treeFrom(line));
  }

  private Entry treeFrom(String first) {
    long start = lines.lineNumber();
    int open = openedBy(first);
    if (open <= 0) {
      return new Entry(lines.name(), start, first);
    }
    var brackets = new StringBuilder(first);
    while (open > 0) {
      String line = lines.next();
      // Without the indent, one lost bracket would swallow the trees after it.
      if (line == null || Lines.isBlank(line) || line.startsWith("(")) {
        throw new InputException(
            lines.name(),
            start,
            "a bracket is not closed; a tree's further lines must be indented");
      }
      if (brackets.append(' ').append(line).length() > LineReader.MAX_LINE_BYTES) {
        throw new InputException(
            lines.name(), start, "a bracket is not closed within the limit of 1 MiB");
      }
      open += openedBy(line);
    }
    if (gaveBlank) {
      throw new InputException(
          lines.name(),
          start,
          "this tree takes several lines, so it is unclear whether the blank lines above stand for"
              + " sentences; put each tree on one line");
    }
    indented = true;
    return new Entry(lines.name(), start, brackets.toString());
  }

  private static int openedBy(String line) {
    int open = 0;
    for (int at = 0; at < line.length(); at++) {
      char c = line.charAt(at);
      open += c == '(' ? 1 : c == ')' ? -1 : 0;
    }
    return open;
  }

  @Override
  public void close() {
    lines.close();
  }
}
