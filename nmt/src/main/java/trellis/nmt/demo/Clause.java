package trellis.nmt.demo;

import static trellis.nmt.demo.Phrase.words;

import trellis.nmt.demo.DemoLexicon.Forms;
import trellis.nmt.demo.DemoLexicon.Verb;

/** One event, and the order that each language gives its words in each kind of clause. */
record Clause(
    Phrase subject,
    boolean plural,
    Verb verb,
    Tense tense,
    boolean negated,
    Phrase recipient,
    Phrase object,
    Phrase place,
    Phrase time) {

  /** With the German auxiliary that each needs. English has the simple past for the perfect. */
  enum Tense {
    PRESENT("", ""),
    PERFECT("hat", "haben"),
    FUTURE("wird", "werden"),
    WISH("will", "wollen"),
    DUTY("soll", "sollen");

    private final String singular;
    private final String plural;

    Tense(String singular, String plural) {
      this.singular = singular;
      this.plural = plural;
    }
  }

  /** The finite verb is second, and the rest of the verb last. */
  Phrase main() {
    return new Phrase(words(subject.german(), finite(), middle(time), tail()), statement(time));
  }

  /** The time comes first, so the German subject follows the verb. */
  Phrase timeFirst() {
    return new Phrase(
        words(time.german(), finite(), subject.german(), middle(Phrase.NONE), tail()),
        words(time.english(), statement(Phrase.NONE)));
  }

  /** The main clause after a subordinate one, which has taken the first place. */
  Phrase inverted() {
    return new Phrase(words(finite(), subject.german(), middle(time), tail()), statement(time));
  }

  Phrase question() {
    return new Phrase(
        inverted().german(),
        words(auxiliary(), subject.english(), not(), bareVerb(), complements(time)));
  }

  /** The finite verb is last, where it rejoins its particle. */
  Phrase subordinate() {
    String verbs = tense == Tense.PRESENT ? verb.particle() + finite() : words(tail(), finite());
    return new Phrase(words(subject.german(), middle(time), verbs), statement(time));
  }

  private String finite() {
    if (tense == Tense.PRESENT) {
      return plural ? verb.german().base() : verb.german().thirdPerson();
    }
    return plural ? tense.plural : tense.singular;
  }

  private String middle(Phrase when) {
    return words(
        recipient.german(), when.german(), object.german(), negated ? "nicht" : "", place.german());
  }

  private String tail() {
    return verb.particle()
        + switch (tense) {
          case PRESENT -> "";
          case PERFECT -> verb.german().past();
          case FUTURE, WISH, DUTY -> verb.german().base();
        };
  }

  private String statement(Phrase when) {
    Forms forms = verb.english();
    String spelledOut = words(auxiliary(), not(), bareVerb());
    String plain =
        switch (tense) {
          case PRESENT -> plural ? forms.base() : forms.thirdPerson();
          case PERFECT -> forms.past();
          case WISH -> words(plural ? "want to" : "wants to", forms.base());
          case FUTURE, DUTY -> spelledOut;
        };
    return words(subject.english(), negated ? spelledOut : plain, complements(when));
  }

  private String auxiliary() {
    return switch (tense) {
      case PRESENT, WISH -> plural ? "do" : "does";
      case PERFECT -> "did";
      case FUTURE -> "will";
      case DUTY -> "should";
    };
  }

  private String not() {
    return negated ? "not" : "";
  }

  private String bareVerb() {
    return words(tense == Tense.WISH ? "want to" : "", verb.english().base());
  }

  private String complements(Phrase when) {
    String to = recipient.equals(Phrase.NONE) ? "" : "to " + recipient.english();
    return words(object.english(), to, place.english(), when.english());
  }
}
