package trellis.pipeline.realtext;

import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import trellis.pipeline.stretches.Stretch;
import trellis.pipeline.stretches.Stretch.Kind;
import trellis.text.Scripts;
import trellis.text.Segment;

/**
 * The mark of a label's keyboard shortcut, as in {@code &File}, {@code Fr_au} or {@code ~Close}.
 * The label is translated without it, and it returns before a letter.
 *
 * @param label the text without the mark
 * @param place where in that the marked letter stands
 */
record Accelerator(Segment label, char mark, int place, char key) {
  private static final String MARKS = "&_~";

  /** A longer text is no label. */
  private static final int LONGEST_LABEL = 300;

  /** Chinese and Japanese labels name their key at the end: ファイル(&F). */
  private static final Pattern KEY_AT_END = Pattern.compile(" ?\\([&_~][A-Z0-9]\\)(?=[.…:： ]*$)");

  /** Null unless the text has exactly one. */
  static @Nullable Accelerator of(Segment segment, Treatment treatment) {
    String text = segment.text();
    if (text.length() > LONGEST_LABEL || !hasMark(text)) {
      return null;
    }
    List<Stretch> stretches = treatment.scan(segment);
    Accelerator found = null;
    for (int at = 0; at + 1 < text.length(); at++) {
      if (isMark(text, at) && isFree(text, at, stretches, treatment.model)) {
        if (found != null) {
          return null;
        }
        Matcher atEnd = KEY_AT_END.matcher(text);
        boolean appended = atEnd.find() && atEnd.end() == at + 3;
        Segment label =
            SegmentBuilder.without(
                segment, appended ? atEnd.start() : at, appended ? atEnd.end() : at + 1);
        found = new Accelerator(label, text.charAt(at), appended ? 0 : at, text.charAt(at + 1));
      }
    }
    return found;
  }

  private static boolean hasMark(String text) {
    return text.indexOf('&') >= 0 || text.indexOf('_') >= 0 || text.indexOf('~') >= 0;
  }

  /** {@code R&D} has none, and a doubled mark stands for itself. */
  private static boolean isMark(String text, int at) {
    char mark = text.charAt(at);
    char before = at == 0 ? ' ' : text.charAt(at - 1);
    char after = text.charAt(at + 1);
    return MARKS.indexOf(mark) >= 0
        && Character.isLetter(after)
        && before != mark
        && !Character.isDigit(before)
        && !(Character.isLetter(before) && Character.isUpperCase(after));
  }

  /** Whether a mark lies in no stretch, or only makes a word look like an identifier. */
  private static boolean isFree(String text, int at, List<Stretch> stretches, ModelText model) {
    Stretch around = covering(stretches, at);
    if (around == null) {
      return true;
    }
    String left = text.substring(around.start(), at);
    String right = text.substring(at + 1, around.end());
    if (around.kind() != Kind.CODE
        || text.charAt(at) != '_'
        || !(left + right).matches("\\p{L}\\p{Ll}+")) {
      return false;
    }
    // "fre_quency" is a commoner word than its halves, and "birth_place" is not.
    return Character.isUpperCase(text.charAt(around.start()))
        || (Character.isUpperCase(text.charAt(0))
            && model.rarity(left + right) < Math.max(model.rarity(left), model.rarity(right)));
  }

  private static @Nullable Stretch covering(List<Stretch> stretches, int at) {
    return stretches.stream().filter(s -> s.start() <= at && at < s.end()).findFirst().orElse(null);
  }

  /** A model that learnt from labels adds marks of its own. Those that its source lacks go. */
  static String withoutGained(String output, String source) {
    if (!hasMark(output)) {
      return output;
    }
    var kept = new StringBuilder();
    for (int at = 0; at < output.length(); at++) {
      char c = output.charAt(at);
      int entityEnd = c == '&' ? output.indexOf(';', at) : -1;
      boolean entity = entityEnd > 0 && entityEnd - at < 10;
      if (entity || at + 1 == output.length() || !isMark(output, at) || source.indexOf(c) >= 0) {
        kept.append(c);
      }
    }
    return kept.toString();
  }

  /**
   * The label's translation with the mark in it: before a word that starts with the same key, or
   * else before the word that is as far along as the marked one.
   */
  String into(String translation, Treatment treatment) {
    int at =
        translation.equals(label.text()) && key == translation.charAt(place)
            ? place
            : placeIn(translation, treatment);
    if (at >= 0) {
      return translation.substring(0, at) + mark + translation.substring(at);
    }
    int end = Marked.plain(translation).bodyEnd();
    return translation.substring(0, end)
        + "("
        + mark
        + Character.toUpperCase(key)
        + ")"
        + translation.substring(end);
  }

  /** -1 if it has no letter that a key can type. */
  private int placeIn(String translation, Treatment treatment) {
    List<Stretch> stretches = treatment.scanTranslation(translation, label);
    double share =
        (double) wordsBefore(label.text(), place)
            / (wordsBefore(label.text(), label.text().length()) + 1);
    int words = wordsBefore(translation, translation.length()) + 1;
    int best = -1;
    double least = Double.MAX_VALUE;
    for (int at = 0; at < translation.length(); at++) {
      char c = translation.charAt(at);
      boolean startsWord = at == 0 || " ([\"„“«»>".indexOf(translation.charAt(at - 1)) >= 0;
      if (startsWord
          && Character.isLetter(c)
          && !Scripts.isUnspaced(c)
          && isOutside(stretches, at)
          && !formsEntity(translation, at)) {
        boolean sameKey = Character.toLowerCase(c) == Character.toLowerCase(key);
        double cost =
            Math.abs((double) wordsBefore(translation, at) / words - share) + (sameKey ? 0 : 1);
        best = cost < least ? at : best;
        least = Math.min(least, cost);
      }
    }
    return best;
  }

  private static int wordsBefore(String text, int at) {
    return (int) text.chars().limit(at).filter(c -> c == ' ').count();
  }

  private static boolean isOutside(List<Stretch> stretches, int at) {
    return covering(stretches, at) == null;
  }

  private boolean formsEntity(String text, int at) {
    int end = at;
    while (end < text.length() && Character.isLetterOrDigit(text.charAt(end))) {
      end++;
    }
    return mark == '&' && text.startsWith(";", end);
  }
}
