package trellis.nmt.demo;

import static trellis.nmt.demo.DemoLexicon.Gender.FEMININE;
import static trellis.nmt.demo.DemoLexicon.Gender.MASCULINE;
import static trellis.nmt.demo.DemoLexicon.Gender.NEUTER;
import static trellis.nmt.demo.DemoLexicon.Gender.PLURAL;

import java.util.List;

/** The demo's words, grouped so that people eat soup and not bicycles. */
final class DemoLexicon {
  /** Plurals decline alike, whatever their gender. */
  enum Gender {
    MASCULINE,
    FEMININE,
    NEUTER,
    PLURAL
  }

  record Noun(String german, Gender gender, String english) {}

  /** Nouns of a kind, and the adjectives that suit them, by their German stems. */
  record Kind(List<Phrase> adjectives, List<Noun> nouns) {}

  /** In German the past form is the participle, without any separable particle. */
  record Forms(String base, String thirdPerson, String past) {}

  /** A transitive verb. The particle is empty unless the verb is separable. */
  record Verb(String particle, Forms german, Forms english, List<Kind> objects) {}

  private static final Phrase OLD = new Phrase("alt", "old");
  private static final Phrase YOUNG = new Phrase("jung", "young");
  private static final Phrase SMALL = new Phrase("klein", "small");
  private static final Phrase BIG = new Phrase("groß", "big");
  private static final Phrase NEW = new Phrase("neu", "new");
  private static final Phrase RED = new Phrase("rot", "red");
  private static final Phrase FRESH = new Phrase("frisch", "fresh");

  static final Kind PERSON =
      new Kind(
          List.of(OLD, YOUNG),
          List.of(
              new Noun("Mann", MASCULINE, "man"),
              new Noun("Lehrer", MASCULINE, "teacher"),
              new Noun("Fischer", MASCULINE, "fisherman"),
              new Noun("König", MASCULINE, "king"),
              new Noun("Maler", MASCULINE, "painter"),
              new Noun("Frau", FEMININE, "woman"),
              new Noun("Königin", FEMININE, "queen"),
              new Noun("Ärztin", FEMININE, "doctor"),
              new Noun("Sängerin", FEMININE, "singer"),
              new Noun("Tänzerin", FEMININE, "dancer")));

  private static final Kind CHILD =
      new Kind(
          List.of(SMALL),
          List.of(new Noun("Kind", NEUTER, "child"), new Noun("Mädchen", NEUTER, "girl")));

  private static final Kind PEOPLE =
      new Kind(
          List.of(YOUNG, NEW),
          List.of(
              new Noun("Kinder", PLURAL, "children"),
              new Noun("Touristen", PLURAL, "tourists"),
              new Noun("Gäste", PLURAL, "guests"),
              new Noun("Nachbarn", PLURAL, "neighbors"),
              new Noun("Studenten", PLURAL, "students")));

  private static final Kind FOOD =
      new Kind(
          List.of(FRESH, BIG, SMALL),
          List.of(
              new Noun("Apfel", MASCULINE, "apple"),
              new Noun("Kuchen", MASCULINE, "cake"),
              new Noun("Birne", FEMININE, "pear"),
              new Noun("Tomate", FEMININE, "tomato"),
              new Noun("Banane", FEMININE, "banana"),
              new Noun("Sandwich", NEUTER, "sandwich"),
              new Noun("Ei", NEUTER, "egg")));

  private static final Kind TEXT =
      new Kind(
          List.of(NEW, OLD),
          List.of(
              new Noun("Brief", MASCULINE, "letter"),
              new Noun("Bericht", MASCULINE, "report"),
              new Noun("Roman", MASCULINE, "novel"),
              new Noun("Postkarte", FEMININE, "postcard"),
              new Noun("Buch", NEUTER, "book"),
              new Noun("Gedicht", NEUTER, "poem")));

  private static final Kind CONTAINER =
      new Kind(
          List.of(BIG, SMALL, RED, OLD),
          List.of(
              new Noun("Koffer", MASCULINE, "suitcase"),
              new Noun("Korb", MASCULINE, "basket"),
              new Noun("Flasche", FEMININE, "bottle"),
              new Noun("Kiste", FEMININE, "box"),
              new Noun("Tasche", FEMININE, "bag"),
              new Noun("Paket", NEUTER, "package")));

  private static final Kind EQUIPMENT =
      new Kind(
          List.of(NEW, OLD, RED, SMALL),
          List.of(
              new Noun("Stuhl", MASCULINE, "chair"),
              new Noun("Tisch", MASCULINE, "table"),
              new Noun("Uhr", FEMININE, "clock"),
              new Noun("Lampe", FEMININE, "lamp"),
              new Noun("Fahrrad", NEUTER, "bicycle"),
              new Noun("Auto", NEUTER, "car"),
              new Noun("Boot", NEUTER, "boat")));

  /** A kind is listed more than once to be drawn more often. */
  static final List<Kind> SUBJECTS = List.of(PERSON, PERSON, PERSON, CHILD, PEOPLE, PEOPLE);

  private static final List<Kind> GOODS = List.of(FOOD, TEXT, CONTAINER, EQUIPMENT);

  static final List<Verb> VERBS =
      List.of(
          verb("kaufen kauft gekauft", "buy buys bought", GOODS),
          verb("verkaufen verkauft verkauft", "sell sells sold", GOODS),
          verb("finden findet gefunden", "find finds found", GOODS),
          verb("verstecken versteckt versteckt", "hide hides hid", GOODS),
          verb("verlieren verliert verloren", "lose loses lost", GOODS),
          verb("bestellen bestellt bestellt", "order orders ordered", List.of(FOOD, EQUIPMENT)),
          verb("besuchen besucht besucht", "visit visits visited", SUBJECTS),
          verb("sehen sieht gesehen", "see sees saw", SUBJECTS),
          verb("treffen trifft getroffen", "meet meets met", SUBJECTS),
          verb("essen isst gegessen", "eat eats ate", List.of(FOOD)),
          verb("lesen liest gelesen", "read reads read", List.of(TEXT)),
          verb("schreiben schreibt geschrieben", "write writes wrote", List.of(TEXT)),
          verb("tragen trägt getragen", "carry carries carried", List.of(CONTAINER)),
          verb("reparieren repariert repariert", "repair repairs repaired", List.of(EQUIPMENT)),
          verb("putzen putzt geputzt", "clean cleans cleaned", List.of(EQUIPMENT)),
          verb("auf|machen macht gemacht", "open opens opened", List.of(CONTAINER)),
          verb("zu|machen macht gemacht", "close closes closed", List.of(CONTAINER)),
          verb("an|rufen ruft gerufen", "call calls called", SUBJECTS),
          verb("aus|wählen wählt gewählt", "choose chooses chose", GOODS));

  /** Verbs that also take a recipient, in the dative. */
  static final List<Verb> VERBS_OF_GIVING =
      List.of(
          verb("geben gibt gegeben", "give gives gave", GOODS),
          verb("zeigen zeigt gezeigt", "show shows showed", GOODS));

  static final List<Verb> VERBS_OF_SAYING =
      List.of(
          verb("sagen sagt gesagt", "say says said", List.of()),
          verb("glauben glaubt geglaubt", "believe believes believed", List.of()));

  static final List<Phrase> PLACES =
      List.of(
          new Phrase("im Garten", "in the garden"),
          new Phrase("im Park", "in the park"),
          new Phrase("in der Küche", "in the kitchen"),
          new Phrase("in der Stadt", "in the city"),
          new Phrase("auf dem Markt", "at the market"),
          new Phrase("am Bahnhof", "at the train station"),
          new Phrase("vor der Schule", "in front of the school"),
          new Phrase("hinter dem Haus", "behind the house"));

  private static final Phrase TODAY = new Phrase("heute", "today");
  private static final Phrase ON_MONDAY = new Phrase("am Montag", "on Monday");

  static final List<Phrase> PRESENT_TIMES =
      List.of(TODAY, new Phrase("jetzt", "now"), new Phrase("täglich", "every day"));
  static final List<Phrase> PAST_TIMES =
      List.of(TODAY, ON_MONDAY, new Phrase("gestern", "yesterday"));
  static final List<Phrase> FUTURE_TIMES =
      List.of(TODAY, ON_MONDAY, new Phrase("morgen", "tomorrow"));

  static final List<Phrase> CONJUNCTIONS =
      List.of(new Phrase("weil", "because"), new Phrase("obwohl", "although"));

  private DemoLexicon() {}

  /** Each side is "base third-person past". A bar follows a separable particle. */
  private static Verb verb(String german, String english, List<Kind> objects) {
    int bar = german.indexOf('|');
    return new Verb(
        german.substring(0, Math.max(bar, 0)),
        forms(german.substring(bar + 1)),
        forms(english),
        objects);
  }

  private static Forms forms(String words) {
    String[] forms = words.split(" ", -1);
    return new Forms(forms[0], forms[1], forms[2]);
  }
}
