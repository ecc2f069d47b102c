package trellis.pipeline.realtext;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import trellis.pipeline.stretches.Stretch;
import trellis.text.Lines;
import trellis.text.Scripts;

/** Text in which each stretch is one character, so that no edit can land inside one. Immutable. */
final class Marked {
  /** The character that a stretch shows as. */
  static final char MARK = '\uFFFC';

  private final String text;
  private final @Nullable Stretch[] stretches;

  private Marked(String text, @Nullable Stretch[] stretches) {
    this.text = text;
    this.stretches = stretches;
  }

  static Marked plain(String text) {
    return new Marked(text, new Stretch[text.length()]);
  }

  static Marked of(Stretch stretch) {
    return new Marked(String.valueOf(MARK), new Stretch[] {stretch});
  }

  static Marked join(List<Marked> parts) {
    if (parts.size() == 1) {
      return parts.getFirst();
    }
    int length = 0;
    for (Marked part : parts) {
      length += part.length();
    }
    var text = new StringBuilder(length);
    @Nullable Stretch[] all = new Stretch[length];
    for (Marked part : parts) {
      System.arraycopy(part.stretches, 0, all, text.length(), part.length());
      text.append(part.text);
    }
    return new Marked(text.toString(), all);
  }

  String text() {
    return text;
  }

  int length() {
    return text.length();
  }

  /** The character at a place; a space beyond either end. */
  char charAt(int at) {
    return at < 0 || at >= length() ? ' ' : text.charAt(at);
  }

  boolean isSpace(int at) {
    return Lines.isWhitespace(charAt(at));
  }

  @Nullable Stretch stretchAt(int at) {
    return at < 0 || at >= length() ? null : stretches[at];
  }

  /** The first place from this one on, forwards or backwards, that is no space or is outside. */
  int skipSpaces(int from, int step) {
    int at = from;
    while (at >= 0 && at < length() && isSpace(at)) {
      at += step;
    }
    return at;
  }

  List<Stretch> stretches() {
    List<Stretch> found = new ArrayList<>();
    for (int at = text.indexOf(MARK); at >= 0; at = text.indexOf(MARK, at + 1)) {
      Stretch stretch = stretches[at];
      if (stretch != null) {
        found.add(stretch);
      }
    }
    return found;
  }

  /** Where one of the source's stretches stands; -1 if nowhere. */
  int placeOf(Stretch stretch) {
    int at = text.indexOf(MARK);
    while (at >= 0 && !stretch.isSame(stretches[at])) {
      at = text.indexOf(MARK, at + 1);
    }
    return at;
  }

  /** The same text with only some of its stretches marked. */
  Marked only(Predicate<Stretch> kept) {
    return mapStretches(s -> kept.test(s) ? of(s) : plain(s.output()));
  }

  Marked without(Predicate<Stretch> dropped) {
    return mapStretches(s -> dropped.test(s) ? plain("") : of(s));
  }

  Marked mapStretches(Function<Stretch, Marked> rewrite) {
    List<Marked> parts = new ArrayList<>();
    for (int at = 0; at < length(); at++) {
      Stretch stretch = stretches[at];
      parts.add(stretch == null ? slice(at, at + 1) : rewrite.apply(stretch));
    }
    return join(parts);
  }

  Marked slice(int start, int end) {
    return start == 0 && end == length()
        ? this
        : new Marked(text.substring(start, end), Arrays.copyOfRange(stretches, start, end));
  }

  Marked replace(int start, int end, Marked with) {
    return join(List.of(slice(0, start), with, slice(end, length())));
  }

  /** Rewrites each run of text between stretches. */
  Marked mapText(UnaryOperator<String> rewrite) {
    List<Marked> parts = new ArrayList<>();
    int start = 0;
    for (int at = 0; at <= length(); at++) {
      if (at == length() || stretches[at] != null) {
        parts.add(plain(rewrite.apply(text.substring(start, at))));
        parts.add(slice(at, Math.min(length(), at + 1)));
        start = at + 1;
      }
    }
    return join(parts);
  }

  String render(Function<Stretch, String> spelling) {
    if (text.indexOf(MARK) < 0) {
      return text;
    }
    var out = new StringBuilder();
    for (int at = 0; at < length(); at++) {
      Stretch stretch = stretches[at];
      if (stretch == null) {
        out.append(text.charAt(at));
      } else {
        out.append(spelling.apply(stretch));
      }
    }
    return out.toString();
  }

  /** The text with each stretch as a translation must have it. */
  String output() {
    return render(Stretch::output);
  }

  /** Whether there is anything to translate. */
  boolean hasLetters() {
    for (int at = 0; at < length(); at++) {
      if (Character.isLetter(text.codePointAt(at))) {
        return true;
      }
    }
    return false;
  }

  /** The place between words that is nearest to a share of the length, within some bounds. */
  int gapNear(double share, int least, int most) {
    int goal = Math.clamp(Math.round(share * length()), least, most);
    for (int distance = 0; goal - distance >= least || goal + distance <= most; distance++) {
      for (int at : new int[] {goal + distance, goal - distance}) {
        if (at >= least && at <= most && isGap(at)) {
          return at;
        }
      }
    }
    return most;
  }

  private boolean isGap(int at) {
    return at == 0
        || at >= bodyEnd()
        || (isSpace(at) && !isSpace(at - 1))
        || (Scripts.isWide(charAt(at - 1)) && Character.isLetter(charAt(at)));
  }

  /** Where the punctuation that ends the text starts. */
  int bodyEnd() {
    int end = length();
    while (end > 0 && (isSpace(end - 1) || ".!?:…。！？：।؟".indexOf(charAt(end - 1)) >= 0)) {
      end--;
    }
    return end;
  }
}
