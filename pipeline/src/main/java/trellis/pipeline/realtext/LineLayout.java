package trellis.pipeline.realtext;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import trellis.pipeline.stretches.Numbers;
import trellis.pipeline.stretches.Stretch;
import trellis.pipeline.stretches.Stretch.Kind;
import trellis.pipeline.stretches.Tags;
import trellis.text.Scripts;

/** A line, cut into sentences for the model and the spaces, tags and symbols around them. */
final class LineLayout {
  private static final String PAUSES = ",;:，；：、،؛";

  private static final int LONGEST_WORD = 100;

  /** What comes after a part. */
  private enum Cut {
    /** The line's end, a line break or a block's tag. */
    FIXED,
    SENTENCE,
    /** The rest of a sentence that is too long, after a comma or the like. */
    PAUSE,
    WORD
  }

  /** With no sentence, all of it is in {@code lead}. {@code space} comes last. */
  private record Part(
      String lead, @Nullable SourceSentence sentence, String trail, String space, Cut cut) {}

  private final Treatment treatment;
  private final Marked line;
  private final Guarantee.Context context;
  private final Map<Stretch, Stretch> partners;
  private final boolean allCapitals;
  private final String indent;
  private final List<Part> parts = new ArrayList<>();

  /**
   * Reads a line.
   *
   * @param whole whether it must stay in one piece
   * @param fixed whether the model must also get its words as they are
   */
  LineLayout(Treatment treatment, String text, String prefix, boolean whole, boolean fixed) {
    this.treatment = treatment;
    boolean untouched = fixed || treatment.plain;
    Marked read = treatment.readSource(text);
    line = untouched ? read : treatment.unseen().mark(read);
    List<Stretch> stretches = line.stretches();
    context = Guarantee.Context.of(text, stretches);
    partners = Tags.partners(stretches);
    allCapitals = !untouched && prefix.isEmpty() && Capitals.fill(withTerms(line));
    int start = line.skipSpaces(0, 1);
    int end = Math.max(start, line.skipSpaces(line.length() - 1, -1) + 1);
    boolean blank = start == end && !text.contains("\n");
    indent = blank ? "" : line.text().substring(0, start);
    if (fixed || !prefix.isEmpty()) {
      var sentence =
          new SourceSentence(treatment, context, line.slice(start, end), prefix, false, fixed);
      parts.add(new Part("", sentence, "", line.text().substring(end), Cut.FIXED));
    } else if (whole && start < end) {
      add(start, line.length(), Cut.FIXED);
    } else {
      split(start);
    }
  }

  private static String withTerms(Marked text) {
    return text.render(stretch -> stretch.kind() == Kind.TERM ? stretch.text() : " ");
  }

  List<SourceSentence> sentences() {
    List<SourceSentence> sentences = new ArrayList<>();
    for (Part part : parts) {
      if (part.sentence() != null) {
        sentences.add(part.sentence());
      }
    }
    return sentences;
  }

  private void split(int first) {
    BitSet starts = treatment.plain ? new BitSet() : sentenceStarts();
    int start = first;
    for (int at = first + 1; at <= line.length(); at++) {
      if (at == line.length() || !line.isSpace(at)) {
        boolean fixed = at == line.length() || (!treatment.plain && isFixedBreak(at));
        if (fixed || starts.get(at)) {
          addInPieces(start, at, fixed ? Cut.FIXED : Cut.SENTENCE);
          start = at;
        }
      }
    }
  }

  /** The rules see a stretch as a word, and a tag or an emoji as a bracket. */
  private BitSet sentenceStarts() {
    var masked = new StringBuilder();
    int[] places = new int[4 * line.length() + 1];
    for (int at = 0; at < line.length(); at++) {
      places[masked.length()] = at;
      Stretch stretch = line.stretchAt(at);
      if (stretch == null) {
        masked.append(line.isSpace(at) ? ' ' : line.charAt(at));
      } else if (stretch.kind() == Kind.UNSEEN && stretch.text().length() == 1) {
        masked.append(stretch.text());
      } else {
        boolean closes =
            stretch.kind() == Kind.TAG
                ? Tags.closes(stretch.text())
                : stretch.kind() == Kind.EMOJI && !line.isSpace(at - 1);
        masked.append(closes ? ")" : stretch.kind() == Kind.NUMBER ? "1000" : "Xyzw");
      }
    }
    String text = allCapitals ? Capitals.initialsOnly(masked.toString()) : masked.toString();
    BitSet starts = new BitSet();
    treatment.breaks.starts(text).stream().forEach(at -> starts.set(places[at]));
    return starts;
  }

  /** Whether layout, and not grammar, ends what comes before a place. */
  private boolean isFixedBreak(int at) {
    int last = line.skipSpaces(at - 1, -1);
    if (isBlockTag(last) || isBlockTag(at)) {
      return true;
    }
    if (last == at - 1 || (last == at - 2 && line.charAt(at - 1) == ' ')) {
      return false;
    }
    String space = line.text().substring(last + 1, at);
    // A sentence that goes on in small letters was only wrapped.
    boolean wrapped =
        space.indexOf('\n') == space.lastIndexOf('\n')
            && Character.isLowerCase(line.charAt(at))
            && (Character.isLetterOrDigit(line.charAt(last)) || line.charAt(last) == ',');
    return space.chars().anyMatch(c -> c == '\n' ? !wrapped : c == 0x2028 || c == 0x2029);
  }

  private boolean isBlockTag(int at) {
    Stretch stretch = line.stretchAt(at);
    return stretch != null && stretch.kind() == Kind.TAG && Tags.isBlock(stretch.text());
  }

  /** Cuts a sentence that is too long for the model after a comma, or else after a word. */
  private void addInPieces(int from, int end, Cut cut) {
    int limit = treatment.model.longest();
    int start = from;
    boolean capitals = isInCapitals(line.slice(from, end));
    if (length(start, end, capitals) > limit) {
      int pause = start;
      int sincePause = 0;
      int length = 0;
      for (int word = start, next; word < end; word = next) {
        next = nextWord(word, end);
        int added = length(word, next, capitals);
        while (length > 0 && length + added > limit) {
          boolean pauses = pause > start && length - sincePause > limit / 4;
          add(start, pauses ? pause : word, pauses ? Cut.PAUSE : Cut.WORD);
          start = pauses ? pause : word;
          length = pauses ? sincePause : 0;
        }
        length += added;
        sincePause += added;
        if (PAUSES.indexOf(line.charAt(line.skipSpaces(next - 1, -1))) >= 0) {
          pause = next;
          sincePause = 0;
        }
      }
    }
    add(start, end, cut);
  }

  private boolean isInCapitals(Marked words) {
    return allCapitals || (!treatment.plain && Capitals.fill(withTerms(words)));
  }

  /** As the model will see it: in ordinary case, and with a word for a long stretch. */
  private int length(int start, int end, boolean capitals) {
    Marked text =
        capitals
            ? treatment.capitals.ordinaryWords(line.slice(start, end))
            : line.slice(start, end);
    return treatment.model.length(text.render(s -> s.isCarried() ? " " : " 1 "));
  }

  private int nextWord(int start, int end) {
    int at = start + 1;
    while (at < end
        && (at - start < LONGEST_WORD
            || line.isSpace(at)
            || Character.isLowSurrogate(line.charAt(at)))
        && (line.isSpace(at)
            || !(line.isSpace(at - 1)
                || (Scripts.isUnspaced(line.charAt(at - 1))
                    && Character.isLetter(line.charAt(at)))))) {
      at++;
    }
    return at;
  }

  /** Adds a part, from which it first takes what stands outside the sentence at either end. */
  private void add(int start, int next, Cut cut) {
    int end = line.skipSpaces(next - 1, -1) + 1;
    String space = line.text().substring(end, next);
    Marked all = line.slice(start, end);
    if (!all.hasLetters() && !(treatment.plain && all.stretches().isEmpty())) {
      parts.add(new Part(all.render(LineLayout::copied), null, "", space, cut));
      return;
    }
    var inside = new HashSet<>(all.stretches());
    int first = start;
    int last = end - 1;
    while (first < last) {
      Stretch opening = line.stretchAt(first);
      boolean wrapped =
          opening != null
              && partners.containsKey(opening)
              && partners.get(opening).equals(line.stretchAt(last));
      if (wrapped || standsOutside(opening, inside)) {
        inside.remove(opening);
        first = line.skipSpaces(first + 1, 1);
      } else if (standsOutside(line.stretchAt(last), inside)) {
        inside.remove(line.stretchAt(last));
        last = line.skipSpaces(last - 1, -1);
      } else {
        break;
      }
    }
    Marked words = line.slice(first, last + 1);

    parts.add(
        new Part(
            line.slice(start, first).output(),
            new SourceSentence(treatment, context, words, "", isInCapitals(words), false),
            line.slice(last + 1, end).output(),
            space,
            cut));
  }

  /** A number alone changes only if its separators would be misread. */
  private static String copied(Stretch stretch) {
    return stretch.kind() == Kind.NUMBER && stretch.text().equals(Numbers.digits(stretch.text()))
        ? stretch.text()
        : stretch.output();
  }

  private boolean standsOutside(@Nullable Stretch stretch, Set<Stretch> inside) {
    return stretch != null
        && (stretch.isCarried()
            || (stretch.kind() == Kind.TAG && !inside.contains(partners.get(stretch))));
  }

  /** The line's translation, from one for each of its sentences. */
  String join(List<String> translations) {
    var text = new StringBuilder(indent);
    var next = translations.iterator();
    String last = "";
    Cut before = Cut.FIXED;
    for (Part part : parts) {
      text.append(part.lead());
      if (part.sentence() != null) {
        String translation = next.next();
        boolean continues =
            !treatment.plain
                && (before == Cut.PAUSE || before == Cut.WORD)
                && part.sentence().startsSmall();
        last = ending(continues ? treatment.capitals.continuing(translation) : translation, part);
        text.append(last);
      }
      text.append(part.trail()).append(space(part, last));
      before = part.cut();
    }
    return text.toString();
  }

  /** A model ends whatever it is given with a full stop, even where the sentence goes on. */
  private String ending(String translation, Part part) {
    boolean wide = translation.endsWith("。");
    if (treatment.plain || !(wide || (translation.endsWith(".") && !translation.endsWith("..")))) {
      return translation;
    }
    String body = translation.substring(0, translation.length() - 1);
    if (part.cut() == Cut.WORD
        || (!part.trail().isEmpty() && ".!?…:;,".indexOf(part.trail().charAt(0)) >= 0)) {
      return body;
    }
    return part.cut() == Cut.PAUSE ? body + (wide ? "，" : ",") : translation;
  }

  /** The source's spaces, but one space or none is up to the target's script. */
  private static String space(Part part, String translation) {
    if (part.cut() == Cut.FIXED || !(part.space().isEmpty() || part.space().equals(" "))) {
      return part.space();
    }
    int last = translation.length() - (translation.endsWith("”") ? 2 : 1);
    boolean wide = part.sentence() != null && last >= 0 && Scripts.isWide(translation.charAt(last));
    return wide ? "" : " ";
  }
}
