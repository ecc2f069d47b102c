package trellis.text;

import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import trellis.text.Locales.Fit;

/**
 * What a cell of a table's first row says of its column, if that row is a header.
 *
 * @param language the code of the one language that it names, or empty
 * @param byName whether it names that language by a word, since a code such as "en" may be a word
 * @param pure whether each of its words is one that headers use, as in "Source text (English)"
 */
record Heading(String language, boolean byName, Role role, boolean pure) {
  enum Role {
    NONE,
    SOURCE,
    TARGET,
    CONTEXT
  }

  private static final Heading TEXT = new Heading("", false, Role.NONE, false);
  private static final int MOST_WORDS = 5;

  /** An adjective may end in so many more letters than the name, as "deutscher" does. */
  private static final int LONGEST_ENDING = 2;

  private static final Pattern CODE =
      Pattern.compile("[a-z]{2,3}(-([a-z]{2}|[a-z]{4}|\\d{3})){0,2}");
  private static final Pattern NO_LETTERS = Pattern.compile("[^\\p{L}\\p{M}]+");

  private static final Map<Role, Set<String>> WORDS =
      Map.of(
          Role.SOURCE,
          Set.of(
              "source", "src", "original", "msgid", "input", "quelle", "quelltext", "ausgangstext"),
          Role.TARGET,
          Set.of(
              "target",
              "tgt",
              "trg",
              "translation",
              "translated",
              "msgstr",
              "output",
              "ziel",
              "zieltext",
              "übersetzung"),
          Role.CONTEXT,
          Set.of("context", "msgctxt", "kontext"),
          Role.NONE,
          Set.of(
              "text",
              "term",
              "sentence",
              "segment",
              "string",
              "phrase",
              "word",
              "language",
              "lang",
              "version"));

  /** Reads cells, knowing each language's name in English and in the two that are wanted. */
  static final class Reader {
    private final LanguagePair wanted;
    private final Map<String, String> names = new HashMap<>();
    private final Map<String, String> codes = new HashMap<>();

    Reader(LanguagePair wanted) {
      this.wanted = wanted;
      List<Locale> readers =
          Stream.of("en", wanted.source(), wanted.target())
              .map(code -> Locale.forLanguageTag(canonical(code)))
              .toList();
      for (String code : Locale.getISOLanguages()) {
        Locale locale = Locale.forLanguageTag(code);
        codes.put(code, code);
        for (Locale reader : readers) {
          names.putIfAbsent(canonical(locale.getDisplayLanguage(reader)), code);
        }
      }
      // Other three-letter codes are too often words.
      for (String code : List.of(wanted.source(), wanted.target())) {
        String language = canonical(code).replaceFirst("-.*", "");
        codes.put(language, language);
        if (language.length() == 2 && Set.of(Locale.getISOLanguages()).contains(language)) {
          codes.put(Locale.forLanguageTag(language).getISO3Language(), language);
        }
      }
    }

    Heading read(String cell) {
      String text = canonical(cell);
      int open = text.indexOf('(');
      boolean hasRemark = open > 0 && text.endsWith(")");
      String label = hasRemark ? text.substring(0, open).strip() : text;
      boolean isWanted =
          label.equals(canonical(wanted.source())) || label.equals(canonical(wanted.target()));
      if (isWanted
          || (CODE.matcher(label).matches() && codes.containsKey(label.replaceFirst("-.*", "")))) {
        return new Heading(label, false, Role.NONE, true);
      }
      Heading heading = ofWords(label);
      if (hasRemark && heading.pure && heading.language.isEmpty()) {
        Heading remark = read(text.substring(open + 1, text.length() - 1));
        return new Heading(remark.language, remark.byName, heading.role, true);
      }
      return heading;
    }

    private Heading ofWords(String label) {
      List<String> words = NO_LETTERS.splitAsStream(label).filter(w -> !w.isEmpty()).toList();
      if (words.isEmpty() || words.size() > MOST_WORDS) {
        return TEXT;
      }
      Set<String> named = new HashSet<>();
      Set<String> coded = new HashSet<>();
      Role role = label.equals("term") ? Role.SOURCE : Role.NONE;
      boolean pure = true;
      for (String word : words) {
        Role ofWord = roleOf(word);
        String language = languageCalled(word);
        if (ofWord != null) {
          role = ofWord == Role.NONE ? role : ofWord;
        } else if (language != null) {
          named.add(language);
        } else if (codes.containsKey(word) && coded.isEmpty()) {
          coded.add(codes.get(word));
        } else {
          pure &= !coded.isEmpty() && word.length() == 2; // A region, as in text_en_US.
        }
      }
      Set<String> languages = named.isEmpty() && pure ? coded : named;
      return languages.size() > 1
          ? TEXT
          : new Heading(
              languages.stream().findAny().orElse(""),
              !named.isEmpty(),
              pure ? role : Role.NONE,
              pure);
    }

    private static @Nullable Role roleOf(String word) {
      String singular = word.endsWith("s") ? word.substring(0, word.length() - 1) : word;
      return Stream.of(Role.values())
          .filter(role -> WORDS.getOrDefault(role, Set.of()).contains(singular))
          .findFirst()
          .orElse(null);
    }

    private @Nullable String languageCalled(String word) {
      String language = names.get(word);
      for (int cut = 1; language == null && cut <= LONGEST_ENDING && cut < word.length(); cut++) {
        String stem = word.substring(0, word.length() - cut);
        language = stem.endsWith("sch") ? names.get(stem) : null;
      }
      return language;
    }

    private static String canonical(String text) {
      return Lines.normalize(text).strip().toLowerCase(Locale.ROOT).replace('_', '-');
    }
  }

  Fit fit(String wanted) {
    return language.isEmpty() ? Fit.NONE : Locales.fit(wanted, language);
  }
}
