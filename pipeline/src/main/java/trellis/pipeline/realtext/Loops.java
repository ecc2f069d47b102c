package trellis.pipeline.realtext;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.stream.Collectors;
import trellis.text.Scripts;

/**
 * Finds and cuts what a model repeats when it has lost its way. A phrase may repeat once; a third
 * time in a row counts as a loop, unless the source repeats as often.
 */
record Loops(String source) {
  private static final int LONGEST_UNIT = 120;

  /** A unit of text that stands several times in a row. */
  private record Run(int start, int unit, int times) {}

  /** Whether the source is one word, of which no word of a translation is needed twice. */
  boolean isOneWord() {
    return source.indexOf(' ') < 0
        && source.codePoints().allMatch(c -> Scripts.isSpacedWordPart(c) || ".!?:".indexOf(c) >= 0);
  }

  /** The output without its loops. What the source repeats, the output may. */
  String cut(String output) {
    String text = output;
    for (Run run = longest(text); run.times() > 2; run = longest(text)) {
      if (run.times() <= longest(source).times() + 1 && longest(source).times() > 2) {
        break;
      }
      // The first unit's capital stays, and so does the last one's full stop.
      int from = run.start() + run.unit() - 1;
      text = text.substring(0, from) + text.substring(from + run.unit() * (run.times() - 1));
    }
    return isOneWord() ? untilRepeat(text) : untilWandering(text);
  }

  /** A model may also wander among a few words, in no fixed order: A/B/B/A/B/A/A/B. */
  private String untilWandering(String text) {
    if (text.length() < 1.5 * source.length() + 20) {
      return text;
    }
    Map<String, Long> inSource =
        Capitals.WORD
            .matcher(source)
            .results()
            .collect(Collectors.groupingBy(MatchResult::group, Collectors.counting()));
    long allowed = Math.max(3, 2 * inSource.values().stream().max(Long::compare).orElse(0L));
    Map<String, List<Integer>> pairs = new HashMap<>();
    String last = "";
    for (Matcher word = Capitals.WORD.matcher(text); word.find(); last = word.group()) {
      List<Integer> ends = pairs.computeIfAbsent(last + " " + word.group(), _ -> new ArrayList<>());
      ends.add(word.end());
      if (ends.size() > allowed) {
        return text.substring(0, ends.get(1));
      }
    }
    return text;
  }

  private static String untilRepeat(String text) {
    Set<String> said = new HashSet<>();
    for (Matcher word = Capitals.WORD.matcher(text); word.find(); ) {
      // Short words repeat in good phrases, and hyphens double words in many languages.
      if (!said.add(word.group().toLowerCase(Locale.ROOT))
          && word.group().length() > 2
          && text.charAt(word.start() - 1) == ' ') {
        return text.substring(0, word.start()).stripTrailing();
      }
    }
    return text;
  }

  /** The run with the most repeats, of those whose unit has a letter. */
  private static Run longest(String text) {
    // The last unit of "dog dog dog." ends otherwise than the others.
    char[] folded = (text + " ").toCharArray();
    for (int at = 0; at < folded.length; at++) {
      folded[at] = ".!?".indexOf(folded[at]) >= 0 ? ' ' : Character.toLowerCase(folded[at]);
    }
    Run longest = new Run(0, 1, 1);
    for (int unit = 1; unit <= Math.min(LONGEST_UNIT, folded.length / 3); unit++) {
      int matched = 0;
      for (int at = unit; at <= folded.length; at++) {
        if (at < folded.length && folded[at] == folded[at - unit]) {
          matched++;
        } else if (matched > 0) {
          int times = matched / unit + 1;
          int start = at - matched - unit;
          // Words such as Schifffahrt and XXXX triple a letter.
          if (times > Math.max(longest.times(), unit == 1 ? 4 : 2)
              && hasLetter(new String(folded, start, unit))) {
            longest = new Run(start, unit, times);
          }
          matched = 0;
        }
      }
    }
    return longest;
  }

  private static boolean hasLetter(String unit) {
    return unit.codePoints().anyMatch(Character::isLetter);
  }
}
