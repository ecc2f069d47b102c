package trellis.pipeline.realtext;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import trellis.text.Lazy;
import trellis.text.Lines;

/**
 * Gives text in capitals its ordinary case back: each word as training spelled it, or failing that
 * as the model knows it best.
 */
final class Capitals {
  static final Pattern WORD = Pattern.compile("\\p{L}[\\p{L}\\p{M}]*+");

  /** Many words are common with a capital only because they start sentences. */
  private static final double CAPITAL_COST = 0.7;

  private static final double NOUN_BONUS = 1;

  private final ModelText model;
  private final Locale language;
  private final Lazy<CaseCounts> counts;

  Capitals(ModelText model, Locale language) {
    this.model = model;
    this.language = language;
    counts = new Lazy<>(() -> new CaseCounts(model.sample(), language));
  }

  static List<String> words(String text) {
    return WORD.matcher(text).results().map(MatchResult::group).toList();
  }

  /** Whether a text has two or more words, mostly of cased letters, and all capitals. */
  static boolean fill(String text) {
    // ß has no capital in common use.
    for (int at = 0; at < text.length(); at++) {
      if (Character.isLowerCase(text.codePointAt(at)) && text.charAt(at) != 'ß') {
        return false;
      }
    }
    long capitals = text.codePoints().filter(Character::isUpperCase).count();
    return 2 * capitals > text.codePoints().filter(Character::isLetter).count()
        && Lines.split(text).stream().filter(word -> WORD.matcher(word).find()).count() >= 2;
  }

  Marked ordinaryWords(Marked words) {
    return words.mapText(text -> WORD.matcher(text).replaceAll(word -> ordinary(text, word)));
  }

  /** The same, with a capital first. */
  Marked ordinary(Marked sentence) {
    Marked words = ordinaryWords(sentence);
    Matcher first = WORD.matcher(words.text());
    return first.find() && words.text().lastIndexOf(Marked.MARK, first.start()) < 0
        ? words.replace(first.start(), first.end(), Marked.plain(capitalized(first.group())))
        : words;
  }

  /** Whether a word is an ending, such as the S of MAN'S. */
  private static boolean isEnding(String text, int start) {
    return start > 1
        && "'’".indexOf(text.charAt(start - 1)) >= 0
        && Character.isLetter(text.charAt(start - 2));
  }

  private String ordinary(String text, MatchResult found) {
    String word = found.group();
    String lower = word.toLowerCase(language);
    if (isEnding(text, found.start())) {
      return lower;
    }
    Matcher next = WORD.matcher(text);
    String known = counts.get().spelling(word, next.find(found.end()) ? next.group() : "");
    if (known != null) {
      return known;
    }
    if (!language.getLanguage().equals("de")) {
      return likeliest(List.of(lower, capitalized(lower), word));
    }
    List<String> small = new ArrayList<>(List.of(lower));
    for (int at = lower.indexOf("ss", 1);
        at > 0 && small.size() < 4;
        at = lower.indexOf("ss", at + 1)) {
      small.add(lower.substring(0, at) + "ß" + lower.substring(at + 2));
    }
    List<String> nouns = small.stream().map(this::capitalized).toList();
    // A German compound is a noun if its last part is.
    String head = counts.get().head(word);
    if (head != null) {
      return likeliest(Character.isUpperCase(head.codePointAt(0)) ? nouns : small);
    }
    // Small pieces also occur inside words, so they are commoner than the words that they spell.
    String noun = likeliest(nouns);
    String other = likeliest(small);
    boolean isNoun =
        model.rarity(noun)
            < model.rarity(other) + (lower.length() > 4 ? NOUN_BONUS : -CAPITAL_COST);
    return likeliest(List.of(isNoun ? noun : other, word));
  }

  private String likeliest(List<String> spellings) {
    return spellings.stream().min(Comparator.comparingDouble(this::cost)).orElseThrow();
  }

  /** A text that goes on from a comma, whose first word needs no capital unless it is a name. */
  String continuing(String text) {
    Matcher first = WORD.matcher(text);
    if (!first.lookingAt() || first.group().equals("I") || fill(text)) {
      return text;
    }
    String lower = first.group().toLowerCase(language);
    return model.length(lower) == 1 && cost(lower) < cost(first.group()) + CAPITAL_COST
        ? lower + text.substring(first.end())
        : text;
  }

  private double cost(String word) {
    return model.rarity(word) + (Character.isUpperCase(word.codePointAt(0)) ? CAPITAL_COST : 0);
  }

  private String capitalized(String word) {
    int second = word.offsetByCodePoints(0, 1);
    return word.substring(0, second).toUpperCase(language) + word.substring(second);
  }

  /** The same length of text with only initials in capitals, as rules for abbreviations need. */
  static String initialsOnly(String text) {
    char[] letters = text.toCharArray();
    for (int at = 1; at < letters.length; at++) {
      if (Character.isLetter(letters[at - 1])) {
        letters[at] = Character.toLowerCase(letters[at]);
      }
    }
    return new String(letters);
  }
}
