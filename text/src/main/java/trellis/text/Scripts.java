package trellis.text;

import com.ibm.icu.lang.UScript;
import com.ibm.icu.text.BreakIterator;
import com.ibm.icu.util.ULocale;
import java.lang.Character.UnicodeScript;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;

/** How scripts space their words and sentences. */
public final class Scripts {
  /** The inside of a character class: scripts that put no space between words. */
  public static final String UNSPACED =
      "\\p{IsHan}\\p{IsHiragana}\\p{IsKatakana}\\p{IsThai}\\p{IsLao}\\p{IsKhmer}\\p{IsMyanmar}"
          + "\\p{IsHangul}ー";

  private static final int FIRST_UNSPACED = 0xE00;

  private static final Set<UnicodeScript> WIDE =
      EnumSet.of(UnicodeScript.HAN, UnicodeScript.HIRAGANA, UnicodeScript.KATAKANA);
  private static final Set<UnicodeScript> SOUTHEAST_ASIAN =
      EnumSet.of(UnicodeScript.THAI, UnicodeScript.LAO, UnicodeScript.KHMER, UnicodeScript.MYANMAR);

  private Scripts() {}

  /** Whether a character's script puts no space between words. */
  public static boolean isUnspaced(int c) {
    return c >= FIRST_UNSPACED && (isWide(c) || SOUTHEAST_ASIAN.contains(UnicodeScript.of(c)));
  }

  /** Whether it is Chinese or Japanese, which put none between sentences either. */
  public static boolean isWide(int c) {
    return c >= 0x2E80
        && (WIDE.contains(UnicodeScript.of(c))
            || (c >= 0x3001 && c <= 0x30FF)
            || (c >= 0xFF01 && c <= 0xFF65));
  }

  /** Whether it is a letter, a digit or a mark. */
  public static boolean isWordPart(int c) {
    return Character.isLetterOrDigit(c) || isMark(c);
  }

  public static boolean isMark(int c) {
    int type = Character.getType(c);
    return type == Character.NON_SPACING_MARK
        || type == Character.COMBINING_SPACING_MARK
        || type == Character.ENCLOSING_MARK;
  }

  /** Whether it belongs to a word that would run into a letter beside it. */
  public static boolean isSpacedWordPart(int c) {
    return isWordPart(c) && !isUnspaced(c);
  }

  /** Whether a language may be written without spaces. An unknown one may. */
  public static boolean mayBeUnspaced(String language) {
    BitSet scripts = of(Locale.forLanguageTag(language.replace('_', '-')));
    return scripts.isEmpty() || scripts.stream().anyMatch(UScript::breaksBetweenLetters);
  }

  /** ICU's codes of a language's scripts; none if it is unknown. */
  public static BitSet of(Locale language) {
    BitSet scripts = new BitSet();
    for (int code : Objects.requireNonNullElse(UScript.getCode(language), new int[0])) {
      boolean han = code == UScript.SIMPLIFIED_HAN || code == UScript.TRADITIONAL_HAN;
      scripts.set(han ? UScript.HAN : code);
    }
    return scripts;
  }

  /** Cuts text into words by ICU's dictionaries, if it is in a script without spaces. */
  public static List<String> words(String text) {
    if (text.codePoints().noneMatch(Scripts::isUnspaced)) {
      return List.of(text);
    }
    BreakIterator breaks = BreakIterator.getWordInstance(ULocale.ROOT);
    breaks.setText(text);
    List<String> words = new ArrayList<>();
    for (int start = 0, end = breaks.next(); end != BreakIterator.DONE; end = breaks.next()) {
      words.add(text.substring(start, end));
      start = end;
    }
    return words;
  }
}
