package trellis.nmt.checkpoint;

import com.ibm.icu.util.ULocale;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import trellis.text.InputException;
import trellis.text.Locales;
import trellis.text.pretrained.PretrainedTokenizer;
import trellis.text.pretrained.SentencePiece;
import trellis.text.pretrained.TagScheme;
import trellis.text.subword.ImportedPieces;

/**
 * The tokens that tell a multilingual model its languages, found from the codes that users type.
 */
public final class LanguageTags {
  /** The code of a language that is not known. */
  public static final String UNKNOWN = "und";

  private static final int MOST_LISTED = 12;

  /**
   * The models' codes that Unicode's own list of aliases lacks. That list already makes {@code ne}
   * of {@code npi}, and the like.
   */
  private static final Map<String, String> ALIASES =
      Map.of("pob", "pt-BR", "pbt", "ps", "quy", "qu", "fuv", "ff", "ns", "nso", "jap", "ja");

  private final ImportedPieces pieces;
  private final TagScheme scheme;
  private final List<String> tags;

  public LanguageTags(ImportedPieces pieces) {
    this.pieces = pieces;
    scheme = pieces.tokenizer().scheme();
    tags = pieces.tokenizer().tags();
  }

  /** Whether the model has a choice of source languages that it must be told of. */
  boolean namesSource() {
    return scheme.tagsBothSides();
  }

  /** Whether it has a choice of target languages. */
  boolean namesTarget() {
    return namesSource() || tags.size() > 1;
  }

  /** What a source starts with. Marian has its target's tag there, unless each line brings one. */
  int[] sourceLead(String source, String target) {
    return switch (scheme) {
      case MARIAN ->
          namesTarget() && !target.equals(UNKNOWN) ? id(tag(target, "--target-lang")) : new int[0];
      case M2M100, NLLB -> id(tag(source, "--source-lang"));
      case MADLAD -> afterSpace(tag(target, "--target-lang"));
      case NONE -> pieces.idsOf(pieces.tokenizer().before());
    };
  }

  /** What a translation starts with. */
  int[] targetLead(String target) {
    return switch (scheme) {
      case MARIAN, MADLAD -> new int[0];
      case M2M100, NLLB -> id(tag(target, "--target-lang"));
      case NONE -> pieces.idsOf(pieces.tokenizer().before());
    };
  }

  private int[] id(String token) {
    return new int[] {pieces.id(token)};
  }

  /** A tag that is an ordinary piece follows the space that SentencePiece gives each line. */
  private int[] afterSpace(String tag) {
    PretrainedTokenizer tokenizer = pieces.tokenizer();
    return tokenizer.isAdded(tokenizer.id(tag)) || !tokenizer.addsFirstSpace()
        ? id(tag)
        : new int[] {pieces.id(String.valueOf(SentencePiece.SPACE)), pieces.id(tag)};
  }

  /** Marian's tag at the start of a line, such as {@code >>fra<<}. */
  Optional<String> leading(String line) {
    int end = scheme == TagScheme.MARIAN && line.startsWith(">>") ? line.indexOf("<<") : -1;
    if (end < 0 || tags.isEmpty()) {
      return Optional.empty();
    }
    return Optional.of(line.substring(0, end + 2)).filter(tags::contains);
  }

  /** The tag for a code such as {@code de}, {@code deu} or {@code deu_Latn}. */
  public String tag(String language, String flag) {
    if (tags.isEmpty()) {
      throw new InputException(
          pieces.tokenizer().files().origin() + " is damaged: its tokeniser names no languages");
    }
    Optional<String> literal =
        tags.stream()
            .filter(tag -> scheme.languageOf(tag).equalsIgnoreCase(language.replace('-', '_')))
            .findFirst();
    if (literal.isPresent()) {
      return literal.get();
    }
    ULocale wanted = locale(language);
    List<String> near =
        tags.stream()
            .filter(tag -> localeOf(tag).getLanguage().equals(wanted.getLanguage()))
            .toList();
    // A region tells the script, as in zh-TW; a language alone does not.
    String script =
        wanted.getCountry().isEmpty()
            ? wanted.getScript()
            : ULocale.addLikelySubtags(wanted).getScript();
    List<String> written =
        near.stream()
            .filter(
                tag ->
                    script.isEmpty()
                        || ULocale.addLikelySubtags(localeOf(tag)).getScript().equals(script))
            .toList();
    for (String region : List.of(wanted.getCountry(), "")) {
      List<String> found =
          written.stream().filter(tag -> localeOf(tag).getCountry().equals(region)).toList();
      Optional<String> best =
          found.stream()
              .filter(tag -> found.size() == 1 || localeOf(tag).getScript().equals(script))
              .findFirst()
              .or(
                  () ->
                      found.stream()
                          .filter(tag -> localeOf(tag).getScript().isEmpty())
                          .findFirst());
      if (best.isPresent()) {
        return best.get();
      }
    }
    if (written.size() == 1) {
      return written.getFirst();
    }
    throw missing(language, flag, near.isEmpty() ? tags : near);
  }

  private ULocale localeOf(String tag) {
    return locale(scheme.languageOf(tag));
  }

  private static ULocale locale(String code) {
    String[] parts = code.split("(?=[-_])", 2);
    return Locales.canonical(
        ALIASES.getOrDefault(parts[0], parts[0]) + (parts.length > 1 ? parts[1] : ""));
  }

  InputException missing(String language, String flag) {
    return missing(language, flag, tags);
  }

  private InputException missing(String language, String flag, List<String> offered) {
    return new InputException(
        (language.equals(UNKNOWN)
                ? "this model is multilingual, so it needs %s: ".formatted(flag)
                : "this model has no one language '%s' for %s: ".formatted(language, flag))
            + listed(offered));
  }

  private String listed(List<String> some) {
    return "it knows "
        + String.join(", ", some.stream().limit(MOST_LISTED).map(scheme::languageOf).toList())
        + (some.size() > MOST_LISTED ? " and " + (some.size() - MOST_LISTED) + " more" : "");
  }

  /** Whether two codes name the same language. */
  static boolean same(String one, String other) {
    String language = one.equalsIgnoreCase(other) ? "" : locale(one).getLanguage();
    return one.equalsIgnoreCase(other)
        || (!language.isEmpty() && language.equals(locale(other).getLanguage()));
  }

  /** A code as rules for sentences and scripts know it: {@code deu_Latn} gives {@code de-Latn}. */
  public static String shortCode(String language) {
    if (language.equals(UNKNOWN) || !language.matches("[a-z]{3}([-_].*)?")) {
      return language;
    }
    ULocale locale = locale(language);
    return locale.getLanguage().length() == 2 ? locale.toLanguageTag() : language;
  }
}
