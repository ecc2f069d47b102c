package trellis.pipeline.realtext;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import trellis.pipeline.stretches.Numbers;
import trellis.pipeline.stretches.Quantity;
import trellis.pipeline.stretches.Stretch;
import trellis.pipeline.stretches.Stretch.Kind;
import trellis.pipeline.stretches.Tags;
import trellis.text.Scripts;
import trellis.text.Segment;

/** A line, cut into sentences for the model and the spaces, tags and symbols around them. */
final class LineLayout {
  private static final String PAUSES = ",;:，；：、،؛";

  private static final Pattern SENTENCE_END = Pattern.compile("[.!?]++ ++(?![.!?])|[。！？]++ *+");

  private static final int LONGEST_WORD = 100;

  /** What comes after a part. */
  private enum Cut {
    /** The line's end, a line break or a block's tag. */
    FIXED,
    SENTENCE,
    /** The rest of a sentence that is too long, after a comma or the like. */
    PAUSE,
    WORD,
    /** The rest of a word that is too long. */
    LETTER
  }

  /** With no sentence, all of it is in {@code lead}. {@code space} comes last. */
  private record Part(
      String lead, @Nullable SourceSentence sentence, String trail, String space, Cut cut) {}

  private final Treatment treatment;
  private final Marked line;
  private final LineContext context;
  private final boolean allCapitals;

  /**
   * False if markup holds a field such as {@code %s}, since the model may then have to place it.
   */
  private final boolean carriesMarkup;

  private final BitSet notes;

  private final String indent;
  private final List<Part> parts = new ArrayList<>();

  /**
   * Reads a line.
   *
   * @param whole whether it must stay in one piece
   * @param fixed whether the model must also get its words as they are
   */
  LineLayout(Treatment treatment, Segment segment, String prefix, boolean whole, boolean fixed) {
    this.treatment = treatment;
    boolean untouched = fixed || treatment.plain;
    SourceLine read = SourceLine.read(treatment, segment, /* decodes= */ !untouched);
    line = untouched ? read.text() : treatment.unseen().mark(read.text());
    context = read.context();
    notes = Footnotes.in(line);
    carriesMarkup = line.stretches().stream().noneMatch(s -> s.isMarkup() && s.isOrdered());
    allCapitals = !untouched && prefix.isEmpty() && Capitals.fill(withTerms(line));
    int start = line.skipSpaces(0, 1);
    int end = Math.max(start, line.skipSpaces(line.length() - 1, -1) + 1);
    boolean blank = start == end && !segment.text().contains("\n");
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
    BitSet starts = treatment.plain ? startsIfTooLong() : sentenceStarts();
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

  /** Plain text is cut only if it must be, and then after every mark that can end a sentence. */
  private BitSet startsIfTooLong() {
    BitSet starts = new BitSet();
    if (!fits(line, /* capitals= */ false)) {
      SENTENCE_END.matcher(line.text()).results().forEach(end -> starts.set(end.end()));
    }
    return starts;
  }

  /** The rules see a stretch as a word, and what closes markup, or an emoji, as a bracket. */
  private BitSet sentenceStarts() {
    if (!SentenceBreaks.mayHaveSeveral(line.text())) {
      return new BitSet();
    }
    var masked = new StringBuilder();
    int[] places = new int[4 * line.length() + 1];
    for (int at = 0; at < line.length(); at++) {
      places[masked.length()] = at;
      Stretch stretch = line.stretchAt(at);
      if (notes.get(at)) {
        continue;
      }
      if (stretch == null) {
        masked.append(line.isSpace(at) ? ' ' : line.charAt(at));
      } else if (stretch.text().length()
          <= (stretch.kind() == Kind.UNSEEN ? 1 : stretch.isNumeric() ? 4 : 0)) {
        masked.append(stretch.text());
      } else {
        boolean closes =
            stretch.closes() || (stretch.kind() == Kind.SYMBOL && !line.isSpace(at - 1));
        masked.append(closes ? ")" : stretch.isNumeric() ? "1000" : "Xyzw");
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
    if (isBreak(last) || isBreak(at)) {
      return true;
    }
    if (last == at - 1 || (last == at - 2 && line.charAt(at - 1) == ' ')) {
      return false;
    }
    String space = line.text().substring(last + 1, at);
    boolean wrapped = space.indexOf('\n') == space.lastIndexOf('\n') && goesOn(last, at);
    return space
        .chars()
        .anyMatch(c -> c == '\n' ? !wrapped : c == '\t' || c == 0x2028 || c == 0x2029);
  }

  /** A sentence that goes on in small letters was only wrapped. */
  private boolean goesOn(int last, int next) {
    Stretch before = line.stretchAt(last);
    return Character.isLowerCase(line.charAt(next))
        && (Character.isLetterOrDigit(line.charAt(last))
            || line.charAt(last) == ','
            || (before != null && before.isNumeric()));
  }

  private boolean isBreak(int at) {
    Stretch stretch = line.stretchAt(at);
    if (stretch == null || stretch.kind() != Kind.BREAK) {
      return stretch != null && stretch.kind() == Kind.TAG && Tags.isBlock(stretch.text());
    }
    return !stretch.text().equals("\\n")
        || !goesOn(line.skipSpaces(at - 1, -1), line.skipSpaces(at + 1, 1));
  }

  /** Cuts a sentence that is too long for the model after a comma, or else after a word. */
  private void addInPieces(int from, int end, Cut cut) {
    int limit = treatment.model.longest();
    int start = from;
    Marked all = line.slice(from, end);
    boolean capitals = isInCapitals(all);
    if ((treatment.plain || all.hasLetters()) && !fits(all, capitals)) {
      int pause = start;
      int sincePause = 0;
      int length = 0;
      for (int word = start, next; word < end; word = next) {
        next = nextWord(word, end, LONGEST_WORD);
        int added = length(line.slice(word, next), capitals);
        for (int letters = LONGEST_WORD / 2; added > limit && letters > 0; letters /= 2) {
          next = nextWord(word, end, letters);
          added = length(line.slice(word, next), capitals);
        }
        while (length > 0 && length + added > limit) {
          boolean pauses = pause > start && length - sincePause > limit / 4;
          add(
              start,
              pauses ? pause : word,
              pauses ? Cut.PAUSE : isInWord(word) ? Cut.LETTER : Cut.WORD);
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

  private boolean isInWord(int at) {
    return !line.isSpace(at - 1) && !Scripts.isUnspaced(line.charAt(at - 1));
  }

  private boolean fits(Marked words, boolean capitals) {
    return treatment.model.fits(asShown(words, capitals));
  }

  private int length(Marked words, boolean capitals) {
    return treatment.model.length(asShown(words, capitals));
  }

  /** As the model will see it: in ordinary case, and with a word for a strange stretch. */
  private String asShown(Marked words, boolean capitals) {

    return (capitals ? treatment.capitals.ordinaryWords(words) : words)
        .render(
            s ->
                s.isCarried() || (s.isMarkup() && carriesMarkup)
                    ? " "
                    : SourceSentence.isStrange(s, treatment) ? " Xo1 " : " " + s.text() + " ");
  }

  private int nextWord(int start, int end, int letters) {
    int at = start + 1;
    while (at < end
        && (at - start < letters || line.isSpace(at) || Character.isLowSurrogate(line.charAt(at)))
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
      parts.add(
          new Part(
              context.write(all.mapStretches(s -> Marked.of(copied(s)))), null, "", space, cut));
      return;
    }
    Set<Integer> inside = new HashSet<>();
    all.stretches().stream().filter(Stretch::isMarkup).forEach(mark -> inside.add(mark.start()));
    int first = start;
    int last = end - 1;
    while (first < last) {
      Stretch opening = line.stretchAt(first);
      Stretch closing = line.stretchAt(last);
      boolean wrapped =
          opening != null
              && closing != null
              && closing.isMarkup()
              && opening.partner() == closing.start();
      if (opening != null && (wrapped || standsOutside(opening, inside))) {
        inside.remove(opening.start());
        first = line.skipSpaces(first + 1, 1);
      } else if (notes.get(last)) {
        last--;
      } else if (closing != null && standsOutside(closing, inside)) {
        inside.remove(closing.start());
        last = line.skipSpaces(last - 1, -1);
      } else {
        break;
      }
    }
    Marked words = line.slice(first, last + 1);
    boolean capitals = isInCapitals(words);
    var sentence =
        new SourceSentence(
            treatment,
            context,
            capitals ? treatment.capitals.ordinary(words) : words,
            "",
            capitals,
            false);
    parts.add(
        new Part(
            context.write(line.slice(start, first)),
            sentence,
            context.write(line.slice(last + 1, end)),
            space,
            cut));
  }

  /** A number alone changes only if its separators would be misread. */
  private static Stretch copied(Stretch stretch) {
    boolean bare =
        stretch.isNumeric()
            && Quantity.of(stretch.text()).numeral().equals(Numbers.digits(stretch.text()));
    return bare ? stretch.becoming(stretch.text()) : stretch;
  }

  private static boolean standsOutside(Stretch stretch, Set<Integer> inside) {
    return stretch.isCarried() || (stretch.isMarkup() && !inside.contains(stretch.partner()));
  }

  /** The line's translation, from one for each of its sentences. */
  String join(List<String> translations) {
    var text = new StringBuilder(indent);
    var next = translations.iterator();
    String last = "";
    Cut before = Cut.FIXED;
    boolean afterTab = false;
    for (Part part : parts) {
      text.append(part.lead());
      if (part.sentence() != null) {
        String translation = next.next();
        boolean isLast = !next.hasNext();
        boolean continues =
            !treatment.plain
                && (before == Cut.PAUSE || before == Cut.WORD || afterTab)
                && part.sentence().startsSmall();
        last =
            ending(
                continues ? treatment.capitals.continuing(translation) : translation, part, isLast);
        text.append(last);
      }
      text.append(part.trail()).append(space(part, last));
      before = part.cut();
      afterTab = part.space().contains("\t") || part.lead().equals("\\t");
    }
    return text.toString();
  }

  /** A model ends whatever it is given with a full stop, even where the sentence goes on. */
  private String ending(String translation, Part part, boolean isLast) {
    boolean wide = translation.endsWith("。");
    if (treatment.plain || !(wide || (translation.endsWith(".") && !translation.endsWith("..")))) {
      return translation;
    }
    String body = translation.substring(0, translation.length() - 1);
    boolean isCell =
        part.cut() == Cut.FIXED
            && !isLast
            && part.sentence() != null
            && part.sentence().isUnfinished();
    if (isCell
        || part.cut() == Cut.WORD
        || part.cut() == Cut.LETTER
        || part.trail().startsWith("\\u2026")
        || (!part.trail().isEmpty() && ".!?…:;,".indexOf(part.trail().charAt(0)) >= 0)) {
      return body;
    }
    return part.cut() == Cut.PAUSE ? body + (wide ? "，" : ",") : translation;
  }

  /** The source's spaces, but one space or none is up to the target's script. */
  private static String space(Part part, String translation) {
    if (part.cut() == Cut.FIXED
        || part.cut() == Cut.LETTER
        || !(part.space().isEmpty() || part.space().equals(" "))) {
      return part.space();
    }
    int last = translation.length() - (translation.endsWith("”") ? 2 : 1);
    boolean wide = part.sentence() != null && last >= 0 && Scripts.isWide(translation.charAt(last));
    return wide ? "" : " ";
  }
}
