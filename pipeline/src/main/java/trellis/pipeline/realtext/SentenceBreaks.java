package trellis.pipeline.realtext;

import com.ibm.icu.text.BreakIterator;
import com.ibm.icu.util.ULocale;
import java.util.BitSet;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import trellis.text.Lazy;
import trellis.text.Scripts;

/**
 * Finds where sentences start. SRX rules judge full stops, which also end abbreviations, and ICU
 * finds the ends that other scripts have. Neither is loaded until a line needs it.
 */
final class SentenceBreaks {
  private static final Pattern STOP =
      Pattern.compile("[.!?…][\\p{Pe}\\p{Pf}\\p{Pi}\"']{0,20}+( ++)(?=\\S)");

  /** Armenian is the first script with a full stop of its own. */
  private static final int FIRST_OTHER_STOP = 0x589;

  private final Lazy<SrxRules> rules;

  SentenceBreaks(Locale language) {
    rules = new Lazy<>(() -> new SrxRules(language.getLanguage()));
  }

  /** A quick look, which spares most lines the rules. */
  static boolean mayHaveSeveral(String text) {
    for (int at = 0; at < text.length() - 1; at++) {
      char c = text.charAt(at);
      if (c == '.' || c == '!' || c == '?' || c >= FIRST_OTHER_STOP) {
        return true;
      }
    }
    return false;
  }

  /** The places where a sentence other than the first starts. */
  BitSet starts(String text) {
    BitSet starts = new BitSet();
    for (Matcher stop = STOP.matcher(text); stop.find(); ) {
      if (rules.get().endsSentence(text, stop.start(1), stop.end(1))) {
        starts.set(stop.end(1));
      }
    }
    if (text.chars().anyMatch(SentenceBreaks::needsIcu)) {
      BreakIterator breaks = BreakIterator.getSentenceInstance(ULocale.ROOT);
      breaks.setText(text);
      for (int at = breaks.next(); at > 0 && at < text.length(); at = breaks.next()) {
        if (!followsFullStop(text, at)) {
          starts.set(at);
        }
      }
    }
    return starts;
  }

  private static boolean needsIcu(int c) {
    return c >= FIRST_OTHER_STOP
        && (Scripts.isWide(c) || (Character.getType(c) == Character.OTHER_PUNCTUATION && c != '…'));
  }

  /** Whether the mark before a break is a full stop, or the break is only a line's. */
  private static boolean followsFullStop(String text, int at) {
    for (int before = at - 1; before >= 0; before--) {
      char c = text.charAt(before);
      if (Scripts.isWordPart(c) || c == '.') {
        return true;
      }
      if (Character.getType(c) == Character.OTHER_PUNCTUATION && c != '"' && c != '\'') {
        return c == ',';
      }
    }
    return true;
  }
}
