package trellis.documents;

import com.ibm.icu.text.PluralRules;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The plural forms of a gettext catalogue.
 *
 * @param header the value of its {@code Plural-Forms}
 */
record PluralForms(String header, int count, PluralExpression formula) {
  /** CLDR's categories, in their usual order. */
  static final List<String> CATEGORIES = List.of("zero", "one", "two", "few", "many", "other");

  private static final int NUMBERS_TRIED = 200;
  private static final Pattern HEADER =
      Pattern.compile("nplurals *= *([1-9]) *; *plural *=([^;]{1,1000});?.*");
  private static final Pattern RELATION = Pattern.compile("(\\w)( % \\d+)? (!?=) (\\S+)");

  static Optional<PluralForms> parse(String header) {
    Matcher parts = HEADER.matcher(header);
    if (!parts.matches()) {
      return Optional.empty();
    }
    int count = Integer.parseInt(parts.group(1));
    return PluralExpression.parse(parts.group(2))
        .filter(formula -> numbers().map(formula::form).allMatch(i -> i >= 0 && i < count))
        .map(formula -> new PluralForms(header, count, formula));
  }

  /** From CLDR's rules, less the forms of fractions and of millions, as translators have them. */
  static PluralForms of(Language language) {
    PluralRules rules = PluralRules.forLocale(language.locale());
    List<String> used = numbers().mapToObj(rules::select).toList();
    List<String> forms = CATEGORIES.stream().filter(used::contains).toList();
    var formula = new StringBuilder();
    for (int i = 0; i < forms.size() - 1; i++) {
      formula.append(inC(rules, forms.get(i))).append(" ? ").append(i).append(" : ");
    }
    String plural =
        (formula.toString() + (forms.size() - 1)).replaceFirst("^n==1 \\? 0 : 1$", "n != 1");
    return parse("nplurals=%d; plural=(%s);".formatted(forms.size(), plural)).orElseThrow();
  }

  /** The categories that a resource file needs for whole numbers. */
  static List<String> categories(Language language) {
    PluralRules rules = PluralRules.forLocale(language.locale());
    return CATEGORIES.stream()
        .filter(name -> name.equals("other") || rules.getKeywords().contains(name))
        .filter(name -> name.equals("other") || !rules.getSamples(name).isEmpty())
        .toList();
  }

  /** Whether the form for 1 is for 1 alone. In Russian it is also for 21, and in French for 0. */
  static boolean isOnlyForOne(IntFunction<?> formOf) {
    return numbers().filter(n -> formOf.apply(n).equals(formOf.apply(1))).count() == 1;
  }

  /** Whether a singular can stand for other numbers than 1, as "One file" cannot. */
  static boolean hasAllFields(String singular, String plural) {
    return fieldMarks(singular) >= fieldMarks(plural);
  }

  private static long fieldMarks(String text) {
    return text.chars().filter(c -> "%{$<".indexOf(c) >= 0).count();
  }

  private static IntStream numbers() {
    return IntStream.rangeClosed(0, NUMBERS_TRIED);
  }

  /** A rule such as {@code v = 0 and i % 10 = 2..4}. For whole numbers, all but n and i are 0. */
  @SuppressWarnings("deprecation") // ICU gives a category's rule in no other way.
  private static String inC(PluralRules rules, String category) {
    List<String> alternatives = new ArrayList<>();
    for (String alternative : rules.getRules(category).split(" or ", -1)) {
      List<String> conditions = new ArrayList<>();
      boolean possible = true;
      for (var relation : RELATION.matcher(alternative).results().toList()) {
        boolean equal = relation.group(3).equals("=");
        if ("ni".contains(relation.group(1))) {
          String n = relation.group(2) == null ? "n" : "n" + relation.group(2).replace(" ", "");
          conditions.add(inC(n, equal, relation.group(4)));
        } else {
          possible &= relation.group(4).startsWith("0") == equal;
        }
      }
      if (possible) {
        alternatives.add(conditions.isEmpty() ? "1" : String.join(" && ", conditions));
      }
    }
    return String.join(" || ", alternatives);
  }

  private static String inC(String n, boolean equal, String ranges) {
    String range = equal ? "%1$s>=%2$s && %1$s<=%3$s" : "(%1$s<%2$s || %1$s>%3$s)";
    String condition =
        Stream.of(ranges.split(",", -1))
            .map(item -> item.split("\\.\\.", -1))
            .map(
                ends ->
                    ends.length == 1
                        ? n + (equal ? "==" : "!=") + ends[0]
                        : String.format(range, n, ends[0], ends[1]))
            .collect(Collectors.joining(equal ? " || " : " && "));
    return equal && ranges.contains(",") ? "(" + condition + ")" : condition;
  }
}
