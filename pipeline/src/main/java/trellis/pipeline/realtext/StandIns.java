package trellis.pipeline.realtext;

import com.ibm.icu.lang.UScript;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import trellis.text.Lazy;
import trellis.text.Scripts;

/**
 * The words that a model sees in place of stretches. One that never learnt to copy does best with a
 * noun that both languages spell alike: it merely translates it, and so puts it in the right place.
 */
final class StandIns {
  /** A stand-in as each language spells it. */
  record Word(String source, String target) {}

  private static final String INTERNATIONAL = "taxi hotel radio piano pizza bus golf tennis sofa";
  private static final String GERMAN_AND_ENGLISH =
      " ball park baby sand text filter server system film";

  private final ModelText model;
  private final Lazy<List<Word>> nouns;

  StandIns(ModelText model, Locale source, Locale target) {
    this.model = model;
    nouns = new Lazy<>(() -> model.copiesUnknownWords() ? List.of() : nouns(model, source, target));
  }

  /** Those that the vocabulary holds whole, the commonest first. */
  private static List<Word> nouns(ModelText model, Locale source, Locale target) {
    boolean close =
        Set.of("de en", "en de").contains(source.getLanguage() + " " + target.getLanguage());
    if (!close
        && !(Scripts.of(source).get(UScript.LATIN) && Scripts.of(target).get(UScript.LATIN))) {
      return List.of();
    }
    return Stream.of((INTERNATIONAL + (close ? GERMAN_AND_ENGLISH : "")).split(" "))
        .map(noun -> new Word(spelled(noun, source), spelled(noun, target)))
        .filter(word -> model.length(word.source()) == 1 && model.length(word.target()) == 1)
        .sorted(
            Comparator.comparingDouble(
                word -> model.rarity(word.source()) + model.rarity(word.target())))
        .toList();
  }

  private static String spelled(String noun, Locale language) {
    return language.getLanguage().equals("de")
        ? Character.toUpperCase(noun.charAt(0)) + noun.substring(1)
        : noun;
  }

  /**
   * Stand-ins without end that a text does not hold already.
   *
   * @param nounsFirst false for the model's own alone
   */
  Iterator<Word> notIn(String text, boolean nounsFirst) {
    String lower = text.toLowerCase(Locale.ROOT);
    // A compound such as Fußball brings its last noun into the translation.
    Iterator<Word> known =
        (nounsFirst ? nouns.get() : List.<Word>of())
            .stream()
                .filter(word -> !lower.contains(word.source().toLowerCase(Locale.ROOT)))
                .iterator();
    return new Iterator<>() {
      private int index;

      @Override
      public boolean hasNext() {
        return true;
      }

      @Override
      public Word next() {
        if (known.hasNext()) {
          return known.next();
        }
        String name = model.standIn(index++);
        while (hasWord(lower, name.toLowerCase(Locale.ROOT))) {
          name = model.standIn(index++);
        }
        return new Word(name, name);
      }
    };
  }

  private static boolean hasWord(String text, String word) {
    return text.contains(word)
        && Pattern.compile("(?<![a-z0-9])" + word + "(?![a-z0-9])").matcher(text).find();
  }

  boolean hasNouns() {
    return !nouns.get().isEmpty();
  }
}
