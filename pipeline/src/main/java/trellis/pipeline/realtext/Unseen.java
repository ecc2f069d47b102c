package trellis.pipeline.realtext;

import com.ibm.icu.lang.UScript;
import java.lang.Character.UnicodeScript;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import trellis.pipeline.stretches.Stretch;
import trellis.text.Lazy;
import trellis.text.Lines;
import trellis.text.Scripts;

/** Finds the symbols that a model never saw, and the words in scripts that it cannot read. */
final class Unseen {
  /** A model that lacks one of these gets the typewriter's mark, as OPUS-MT's training text did. */
  private static final String QUOTES = "“”„‟«»‘’‚‛";

  private static final String TYPED_QUOTES = "\"\"\"\"\"\"''''";

  /** The same, but only inside a word. */
  private static final String JOINERS = "’‘ʼ´`‐‑";

  private static final String TYPED_JOINERS = "'''''--";

  private static final int FIRST_OTHER_SCRIPT = 0x250;

  private final ModelText model;
  private final BitSet alphabet;
  private final boolean readsLatin;
  private final Set<UnicodeScript> seen = EnumSet.noneOf(UnicodeScript.class);
  private final Lazy<BitSet> sourceScripts;
  private final Lazy<BitSet> targetScripts;

  Unseen(ModelText model, Locale source, Locale target) {
    this.model = model;
    alphabet = model.alphabet();
    alphabet.stream().filter(Character::isLetter).forEach(c -> seen.add(UnicodeScript.of(c)));
    readsLatin = seen.contains(UnicodeScript.LATIN);
    sourceScripts = new Lazy<>(() -> Scripts.of(source));
    targetScripts = new Lazy<>(() -> Scripts.of(target));
  }

  boolean knowsAll(String text) {
    for (int at = 0; at < text.length(); at = text.offsetByCodePoints(at, 1)) {
      if (!knows(text.codePointAt(at))) {
        return false;
      }
    }
    return true;
  }

  /** Whether training's text had Moses's escapes, &amp;quot; and &amp;apos;, for its quotes. */
  boolean readsEscapes() {
    return knowsAll("&;") && !knows('"') && !knows('\'');
  }

  private boolean knows(int c) {
    return alphabet.get(c)
        || Lines.isWhitespace(c)
        || (c < 0x80 ? Character.isLetterOrDigit(c) : model.normalizes(c));
  }

  /** The line, with what the model cannot read marked too. */
  Marked mark(Marked line) {
    String text = line.text();
    List<Marked> parts = new ArrayList<>();
    int copied = 0;
    for (int at = 0; at < text.length(); ) {
      int c = text.codePointAt(at);
      int end = at + Character.charCount(c);
      Marked replacement = null;
      if (c < FIRST_OTHER_SCRIPT && readsLatin && Character.isLetter(c) && c != 'µ') {
        at = end;
        continue;
      }
      if (Character.isLetter(c)) {
        end = wordEnd(text, at);
        replacement = isForeign(text.substring(at, end)) ? carried(text, at, end) : null;
      } else if (line.stretchAt(at) == null && !knows(c) && !isInWord(line, at)) {
        replacement = unknownSymbol(line, at, end);
      }
      if (replacement != null) {
        parts.add(line.slice(copied, at));
        parts.add(replacement);
        copied = end;
      }
      at = end;
    }
    parts.add(line.slice(copied, text.length()));
    return Marked.join(parts);
  }

  private Marked unknownSymbol(Marked line, int at, int end) {
    int joiner = JOINERS.indexOf(line.charAt(at));
    int quote = QUOTES.indexOf(line.charAt(at));
    if (joiner >= 0 && isBetweenLetters(line, at)) {
      return Marked.plain(TYPED_JOINERS.substring(joiner, joiner + 1));
    }
    return quote >= 0 && knows(TYPED_QUOTES.charAt(quote))
        ? Marked.plain(TYPED_QUOTES.substring(quote, quote + 1))
        : carried(line.text(), at, end);
  }

  private static Marked carried(String text, int start, int end) {
    return Marked.of(new Stretch(Stretch.Kind.UNSEEN, start, text.substring(start, end)));
  }

  private static boolean isInWord(Marked line, int at) {
    char c = line.charAt(at);
    return Character.isDigit(c)
        || ((Scripts.isMark(c) || isJoiner(c)) && Scripts.isWordPart(line.charAt(at - 1)));
  }

  private static boolean isBetweenLetters(Marked line, int at) {
    return Character.isLetter(line.charAt(at - 1)) && Character.isLetter(line.charAt(at + 1));
  }

  private static boolean isJoiner(int c) {
    return c == 0x200C || c == 0x200D;
  }

  /** The end of a run of one script's letters, with their marks. */
  private static int wordEnd(String text, int start) {
    UnicodeScript script = scriptOf(text.codePointAt(start));
    int at = start;
    while (at < text.length()) {
      int c = text.codePointAt(at);
      boolean continues =
          Character.isLetter(c)
              ? scriptOf(c) == script || scriptOf(c) == UnicodeScript.COMMON
              : Scripts.isMark(c) || isJoiner(c);
      if (!continues) {
        break;
      }
      at += Character.charCount(c);
    }
    return at;
  }

  private static UnicodeScript scriptOf(int letter) {
    return letter < 0x80 ? UnicodeScript.LATIN : UnicodeScript.of(letter);
  }

  /** A vocabulary may hold a script only for the target's sake, or only a few of its letters. */
  private boolean isForeign(String word) {
    int first = word.codePointAt(0);
    UnicodeScript script = scriptOf(first);
    if (script == UnicodeScript.LATIN) {
      return !seen.contains(script);
    }
    if (script == UnicodeScript.COMMON) {
      return !knowsAll(word);
    }
    BitSet own = sourceScripts.get();
    int code = UScript.getScript(first);
    return !seen.contains(script)
        || (!own.isEmpty() && !own.get(code) && (targetScripts.get().get(code) || !knowsAll(word)));
  }
}
