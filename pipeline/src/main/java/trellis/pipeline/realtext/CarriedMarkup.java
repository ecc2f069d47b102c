package trellis.pipeline.realtext;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import trellis.pipeline.stretches.Stretch;
import trellis.pipeline.stretches.Stretch.Kind;
import trellis.text.Lines;
import trellis.text.Scripts;

/**
 * A sentence's tags and other markup, taken out so that the model sees only words, and put back
 * around the translations of those words. To find them in an output, the words inside each pair are
 * also translated alone. That needs no alignment, so it serves every system.
 */
final class CarriedMarkup {
  /** With more marks than this, each only keeps its order and its distance along the sentence. */
  private static final int MOST_PAIRED = 128;

  /** What the words of a pair lose by standing a whole sentence away from where they stood. */
  private static final double MOVE_COST = 0.2;

  /** By how much of their length they may grow or shrink at no cost. */
  private static final double LENGTH_SLACK = 0.2;

  /** A pair with all that it holds, or a lone mark. Places are in the sentence without markup. */
  private record Node(
      Stretch open, @Nullable Stretch close, int start, int end, List<Node> inner) {}

  /** A word of the output, or a stretch, or one character of a script without spaces. */
  private record Word(int start, int end) {}

  private final Marked bare;
  private final List<Node> nodes;
  private final List<Node> askedFor = new ArrayList<>();

  CarriedMarkup(Marked sentence, Predicate<Stretch> carried) {
    List<Node> marks = new ArrayList<>();
    List<Marked> kept = new ArrayList<>();
    int length = 0;
    int copied = 0;
    char last = ' ';
    for (int at = 0; at < sentence.length(); at++) {
      Stretch stretch = sentence.stretchAt(at);
      if (stretch != null && carried.test(stretch)) {
        kept.add(sentence.slice(copied, at));
        length += at - copied;
        last = at > copied ? sentence.charAt(at - 1) : last;
        marks.add(new Node(stretch, null, length, length, List.of()));
        boolean doubled =
            last == ' ' && at + 1 < sentence.length() && sentence.charAt(at + 1) == ' ';
        copied = at + (doubled ? 2 : 1);
        Stretch next = sentence.stretchAt(at + 1);
        if ((next == null || !carried.test(next)) && wouldMerge(last, sentence.charAt(at + 1))) {
          kept.add(Marked.plain(" "));
          length++;
          last = ' ';
        }
      }
    }
    kept.add(sentence.slice(copied, sentence.length()));
    bare = Marked.join(kept);
    nodes = marks.size() > MOST_PAIRED ? marks : nested(marks);
    nodes.forEach(this::ask);
  }

  /** Markup inside a word leaves it one word, but a stretch must not run into its neighbour. */
  private static boolean wouldMerge(char before, char after) {
    return before == Marked.MARK
        ? after == Marked.MARK || Scripts.isSpacedWordPart(after)
        : after == Marked.MARK && Scripts.isSpacedWordPart(before);
  }

  /** A mark whose partner is in another sentence stays lone, and so do all if any pairs cross. */
  private static List<Node> nested(List<Node> marks) {
    List<Node> stack = new ArrayList<>();
    Set<Integer> starts = new HashSet<>();
    marks.forEach(mark -> starts.add(mark.open().start()));
    for (Node mark : marks) {
      Stretch close = mark.open();
      if (!close.closes() || !starts.contains(close.partner())) {
        stack.add(mark);
        continue;
      }
      int opener = stack.size() - 1;
      for (; stack.get(opener).open().start() != close.partner(); opener--) {
        Node between = stack.get(opener);
        if (between.close() == null && between.open().partner() >= 0) {
          return marks;
        }
      }
      List<Node> held = stack.subList(opener, stack.size());
      var pair =
          new Node(
              held.getFirst().open(),
              close,
              held.getFirst().start(),
              mark.start(),
              List.copyOf(held.subList(1, held.size())));
      held.clear();
      stack.add(pair);
    }
    return stack;
  }

  private void ask(Node node) {
    if (bare.slice(node.start(), node.end()).hasLetters() && !isAll(node, 0, bare.length())) {
      askedFor.add(node);
    }
    node.inner().forEach(this::ask);
  }

  /** Whether a pair holds every word between two places. */
  private boolean isAll(Node pair, int start, int end) {
    return words(bare.slice(start, pair.start())).isEmpty()
        && words(bare.slice(pair.end(), end)).isEmpty();
  }

  /** The sentence without its markup. */
  Marked bare() {
    return bare;
  }

  /** The phrases whose translations {@link #into} needs. */
  List<String> phrases() {
    return askedFor.stream()
        .map(
            pair ->
                bare.slice(pair.start(), pair.end())
                    .render(s -> s.kind() == Kind.TERM ? s.text() : " ")
                    .strip())
        .toList();
  }

  /** An output with the markup in it, given a translation of each of the {@link #phrases}. */
  Marked into(Marked output, List<String> translations) {
    if (nodes.isEmpty()) {
      return output;
    }
    var placing = new Placing(output, translations);
    placing.place(nodes, 0, bare.length(), 0, placing.words.size());
    return placing.finished();
  }

  private static List<Word> words(Marked text) {
    List<Word> words = new ArrayList<>();
    for (int at = 0; at < text.length(); at++) {
      int start = at;
      char c = text.charAt(at);
      while (Scripts.isSpacedWordPart(c)
          && (Scripts.isSpacedWordPart(text.charAt(at + 1))
              || ("'’".indexOf(text.charAt(at + 1)) >= 0
                  && Character.isLetter(text.charAt(at + 2))))) {
        at++;
      }
      while (Scripts.isMark(text.charAt(at + 1))) {
        at++;
      }
      if (c == Marked.MARK || Scripts.isWordPart(c)) {
        words.add(new Word(start, at + 1));
      }
    }
    return words;
  }

  /** Puts the marks into one output, from left to right. */
  private final class Placing {
    private final Marked output;
    private final List<Word> words;
    private final List<String> translations;
    private final List<Marked> parts = new ArrayList<>();
    private int copied;

    Placing(Marked output, List<String> translations) {
      this.output = output;
      this.translations = translations;
      words = words(output);
    }

    /** Places what stood between two places of the source among some words of the output. */
    void place(List<Node> siblings, int start, int end, int first, int last) {
      List<Node> pairs = new ArrayList<>();
      int from = start;
      int word = first;
      for (Node node : siblings) {
        if (node.close() != null) {
          pairs.add(node);
          continue;
        }
        int gap = Math.max(word, wordAt(node.start(), start, end, first, last));
        placePairs(pairs, from, node.start(), word, gap);
        pairs.clear();
        placeLone(node, gap);
        from = node.start();
        word = gap;
      }
      placePairs(pairs, from, end, word, last);
    }

    /** The word of the output that is as far along, in words, as a place of the source. */
    private int wordAt(int place, int start, int end, int first, int last) {
      double before = words(bare.slice(start, place)).size();
      return first
          + (int)
              Math.round(
                  before * (last - first) / Math.max(1, words(bare.slice(start, end)).size()));
    }

    /** How far along some words one of them starts. */
    private double share(int word, int first, int last) {
      if (word == last) {
        return 1;
      }
      int start = words.get(first).start();
      return (double) (words.get(word).start() - start) / (words.get(last - 1).end() - start);
    }

    private void placeLone(Node mark, int gap) {
      boolean leansLeft =
          !bare.isSpace(mark.start() - 1) && !Scripts.isWordPart(bare.charAt(mark.start()));
      put(
          mark.open(),
          gap > 0 && (leansLeft || gap == words.size())
              ? endOf(gap - 1, mark.start())
              : startOf(gap, mark.start()));
    }

    /** Each pair takes the best run of words that no other has taken. Pairs may change places. */
    private void placePairs(List<Node> pairs, int start, int end, int first, int last) {
      record Taken(Node pair, int first, int last) {}
      List<Taken> taken = new ArrayList<>();
      BitSet used = new BitSet();
      for (Node pair : pairs) {
        int room = last - first - used.cardinality() - (pairs.size() - taken.size() - 1);
        int[] run = bestRun(pair, start, end, first, last, used, Math.max(1, room));
        used.set(run[0], run[1]);
        taken.add(new Taken(pair, run[0], run[1]));
      }
      taken.sort(Comparator.comparingInt(Taken::first).thenComparingInt(Taken::last));
      for (Taken one : taken) {
        Node pair = one.pair();
        boolean empty = one.first() == one.last();
        put(
            pair.open(),
            empty && one.first() == words.size() && one.first() > 0
                ? words.getLast().end()
                : startOf(one.first(), pair.start()));
        place(pair.inner(), pair.start(), pair.end(), one.first(), one.last());
        put(
            Objects.requireNonNull(pair.close()),
            empty ? copied : endOf(one.last() - 1, pair.end()));
      }
    }

    /** The first word of a pair's translation and the one after its last; equal if it has none. */
    private int[] bestRun(
        Node pair, int start, int end, int first, int last, BitSet used, int room) {
      double from = (double) (pair.start() - start) / Math.max(1, end - start);
      double to = (double) (pair.end() - start) / Math.max(1, end - start);
      int gap = wordAt(pair.start(), start, end, first, last);
      int[] best = {gap, gap};
      Marked inside = bare.slice(pair.start(), pair.end());
      if (words(inside).isEmpty()) {
        return best;
      }
      if (isAll(pair, start, end) && used.isEmpty()) {
        return new int[] {first, last};
      }
      int asked = askedFor.indexOf(pair);
      var likeness =
          new Likeness(
              inside, asked < 0 || asked >= translations.size() ? "" : translations.get(asked));
      double[] worth = new double[last];
      for (int word = first; word < last; word++) {
        worth[word] = likeness.worth(output.slice(words.get(word).start(), words.get(word).end()));
      }
      double expected =
          first == last ? 1 : (to - from) * (words.get(last - 1).end() - words.get(first).start());
      double most = Double.NEGATIVE_INFINITY;
      for (int left = first; left < last; left++) {
        double sum = 0;
        for (int right = left; right < last && right - left < room && !used.get(right); right++) {
          sum += worth[right];
          double moved =
              Math.abs(share(left, first, last) - from)
                  + Math.abs(share(right + 1, first, last) - to);
          double length = words.get(right).end() - words.get(left).start();
          double excess = Math.abs(length - expected) - LENGTH_SLACK * expected - 2;
          double score = sum - MOVE_COST * moved - Math.max(0, excess) / expected;
          if (score > most) {
            most = score;
            best = new int[] {left, right + 1};
          }
        }
      }
      return best;
    }

    /** Where a word starts, or its opening punctuation if the source's mark stood before some. */
    private int startOf(int word, int sourcePlace) {
      int at = word < words.size() ? words.get(word).start() : output.length();
      while (isPunctuation(bare.charAt(sourcePlace))
          && at > 0
          && isPunctuation(output.charAt(at - 1))) {
        at--;
      }
      return at;
    }

    /** Where a word ends, or its closing punctuation if the source's mark stood after some. */
    private int endOf(int word, int sourcePlace) {
      int at = words.get(word).end();
      for (int back = 1;
          isPunctuation(bare.charAt(sourcePlace - back)) && isPunctuation(output.charAt(at));
          back++) {
        at++;
      }
      return at;
    }

    private static boolean isPunctuation(char c) {
      return c != Marked.MARK && !Scripts.isWordPart(c) && !Lines.isWhitespace(c);
    }

    private void put(Stretch mark, int place) {
      int at = Math.max(copied, place);
      parts.add(output.slice(copied, at));
      parts.add(Marked.of(mark));
      copied = at;
    }

    Marked finished() {
      parts.add(output.slice(copied, output.length()));
      return Marked.join(parts);
    }
  }
}
