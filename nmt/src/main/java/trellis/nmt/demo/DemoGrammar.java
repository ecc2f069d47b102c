package trellis.nmt.demo;

import static trellis.nmt.demo.Phrase.words;

import java.util.List;
import java.util.Random;
import trellis.nmt.demo.Clause.Tense;
import trellis.nmt.demo.DemoLexicon.Gender;
import trellis.nmt.demo.DemoLexicon.Kind;
import trellis.nmt.demo.DemoLexicon.Noun;
import trellis.nmt.demo.DemoLexicon.Verb;

/** Draws German sentences with their translations. Each choice shows in the German. */
final class DemoGrammar {
  /** Each table has a column for each {@link Gender}. Indefinite plurals are never drawn. */
  private enum Case {
    NOMINATIVE("der die das die", "e e e en", "ein eine ein", "er e es"),
    ACCUSATIVE("den die das die", "en e e en", "einen eine ein", "en e es"),
    DATIVE("dem der dem", "en en en", "einem einer einem", "en en en");

    private final String definiteArticles;
    private final String weakEndings;
    private final String indefiniteArticles;
    private final String mixedEndings;

    Case(String definite, String weak, String indefinite, String mixed) {
      definiteArticles = definite;
      weakEndings = weak;
      indefiniteArticles = indefinite;
      mixedEndings = mixed;
    }

    String article(Gender gender, boolean definite) {
      return column(definite ? definiteArticles : indefiniteArticles, gender);
    }

    String adjectiveEnding(Gender gender, boolean definite) {
      return column(definite ? weakEndings : mixedEndings, gender);
    }

    private static String column(String table, Gender gender) {
      return table.split(" ", -1)[List.of(Gender.values()).indexOf(gender)];
    }
  }

  private record Subject(Phrase phrase, boolean plural) {}

  private static final List<Subject> PRONOUNS =
      List.of(
          new Subject(new Phrase("er", "he"), false), new Subject(new Phrase("wir", "we"), true));

  private static final List<Tense> TENSES =
      List.of(
          Tense.PRESENT,
          Tense.PRESENT,
          Tense.PRESENT,
          Tense.PERFECT,
          Tense.PERFECT,
          Tense.FUTURE,
          Tense.WISH,
          Tense.DUTY);

  /** How likely each optional part is: in a sentence's only clause, and in one of two. */
  private static final double DETAILED = 0.35;

  private static final double BRIEF = 0.12;

  // Its sequence is part of Java's specification, so the corpus is the same everywhere.
  private final Random random;

  DemoGrammar(long seed) {
    random = new Random(seed);
  }

  Phrase sentence() {
    return switch (random.nextInt(10)) {
      case 0, 1, 2 -> finish(clause(DETAILED, DETAILED).main(), ".");
      case 3, 4 -> finish(clause(DETAILED, 1).timeFirst(), ".");
      case 5 -> finish(clause(DETAILED, DETAILED).question(), "?");
      case 6, 7 -> finish(report(), ".");
      case 8 -> finish(reasonLast(), ".");
      default -> finish(reasonFirst(), ".");
    };
  }

  private static Phrase finish(Phrase sentence, String mark) {
    return new Phrase(capitalize(sentence.german()) + mark, capitalize(sentence.english()) + mark);
  }

  private static String capitalize(String text) {
    return Character.toUpperCase(text.charAt(0)) + text.substring(1);
  }

  private Phrase report() {
    Subject speaker = subject(BRIEF);
    Verb verb = pick(DemoLexicon.VERBS_OF_SAYING);
    Phrase none = Phrase.NONE;
    Phrase says =
        new Clause(
                speaker.phrase, speaker.plural, verb, Tense.PRESENT, false, none, none, none, none)
            .main();
    Phrase what = clause(BRIEF, BRIEF).subordinate();
    return new Phrase(
        says.german() + ", dass " + what.german(), says.english() + " that " + what.english());
  }

  private Phrase reasonLast() {
    Phrase main = clause(BRIEF, BRIEF).main();
    Phrase reason = reason();
    return new Phrase(
        main.german() + ", " + reason.german(), words(main.english(), reason.english()));
  }

  private Phrase reasonFirst() {
    Phrase reason = reason();
    Phrase main = clause(BRIEF, BRIEF).inverted();
    return new Phrase(
        reason.german() + ", " + main.german(), reason.english() + ", " + main.english());
  }

  private Phrase reason() {
    Phrase conjunction = pick(DemoLexicon.CONJUNCTIONS);
    Phrase clause = clause(BRIEF, BRIEF).subordinate();
    return new Phrase(
        words(conjunction.german(), clause.german()),
        words(conjunction.english(), clause.english()));
  }

  private Clause clause(double detail, double timeChance) {
    Subject subject = subject(detail);
    boolean giving = chance(detail / 3);
    Verb verb = pick(giving ? DemoLexicon.VERBS_OF_GIVING : DemoLexicon.VERBS);
    Tense tense = pick(TENSES);
    boolean negated = chance(0.15);
    Kind objects = pick(verb.objects());
    return new Clause(
        subject.phrase,
        subject.plural,
        verb,
        tense,
        negated,
        giving ? nounPhrase(DemoLexicon.PERSON, Case.DATIVE, chance(0.8), detail) : Phrase.NONE,
        // An indefinite object would be negated with "kein".
        nounPhrase(objects, Case.ACCUSATIVE, negated || chance(0.5), detail),
        chance(detail) ? pick(DemoLexicon.PLACES) : Phrase.NONE,
        chance(timeChance) ? time(tense) : Phrase.NONE);
  }

  private Phrase time(Tense tense) {
    return pick(
        switch (tense) {
          case PRESENT -> DemoLexicon.PRESENT_TIMES;
          case PERFECT -> DemoLexicon.PAST_TIMES;
          case FUTURE, WISH, DUTY -> DemoLexicon.FUTURE_TIMES;
        });
  }

  private Subject subject(double detail) {
    if (chance(0.2)) {
      return pick(PRONOUNS);
    }
    Kind kind = pick(DemoLexicon.SUBJECTS);
    boolean plural = kind.nouns().getFirst().gender() == Gender.PLURAL;
    return new Subject(nounPhrase(kind, Case.NOMINATIVE, chance(0.75), detail), plural);
  }

  private Phrase nounPhrase(Kind kind, Case role, boolean preferDefinite, double detail) {
    Noun noun = pick(kind.nouns());
    boolean definite = preferDefinite || noun.gender() == Gender.PLURAL;
    Phrase adjective = Phrase.NONE;
    if (chance(detail)) {
      Phrase stem = pick(kind.adjectives());
      String ending = role.adjectiveEnding(noun.gender(), definite);
      adjective = new Phrase(stem.german() + ending, stem.english());
    }
    String english = words(adjective.english(), noun.english());
    String indefinite = "aeiou".indexOf(english.charAt(0)) >= 0 ? "an" : "a";
    return new Phrase(
        words(role.article(noun.gender(), definite), adjective.german(), noun.german()),
        words(definite ? "the" : indefinite, english));
  }

  private boolean chance(double probability) {
    return random.nextDouble() < probability;
  }

  private <T> T pick(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }
}
