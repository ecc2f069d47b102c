package trellis.nmt.checkpoint;

import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.MissingResourceException;
import java.util.Optional;
import java.util.stream.Stream;
import trellis.text.InputException;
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

  /** Where models name the standard variety, and users the language. */
  private static final Map<String, String> VARIETIES =
      Map.of(
          "zho", "cmn", "ara", "arb", "fas", "pes", "lav", "lvs", "msa", "zsm", "nor", "nob", "swa",
          "swh", "sqi", "als", "uzb", "uzn", "mon", "khk");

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
    String base = threeLetters(language);
    String rest = language.replace('-', '_').replaceFirst("^[^_]*", "");
    List<String> near =
        tags.stream().filter(tag -> isVariety(threeLetters(scheme.languageOf(tag)), base)).toList();
    List<String> exact =
        Stream.concat(
                tags.stream().filter(tag -> scheme.languageOf(tag).equalsIgnoreCase(language)),
                near.stream()
                    .filter(
                        tag ->
                            scheme
                                .languageOf(tag)
                                .replaceFirst("^[^_]*", "")
                                .equalsIgnoreCase(rest)))
            .toList();
    if (!exact.isEmpty() || (near.size() == 1 && !rest.matches("_[A-Za-z]{4}.*"))) {
      return (exact.isEmpty() ? near : exact).getFirst();
    }
    throw missing(language, flag, near.isEmpty() ? tags : near);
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

  private static boolean isVariety(String code, String of) {
    return code.equals(of) || code.equals(VARIETIES.get(of));
  }

  /** Whether two codes name the same language. */
  static boolean same(String one, String other) {
    return threeLetters(one).equals(threeLetters(other));
  }

  private static String threeLetters(String language) {
    String base = language.replaceFirst("(?s)[-_].*", "").toLowerCase(Locale.ROOT);
    try {
      return base.length() == 2 ? Locale.of(base).getISO3Language() : base;
    } catch (MissingResourceException e) {
      return base;
    }
  }

  /** A code as rules for sentences and scripts know it: {@code deu_Latn} gives {@code de-Latn}. */
  public static String shortCode(String language) {
    if (!language.matches("[a-z]{3}([-_].*)?")) {
      return language;
    }
    return Stream.of(Locale.getISOLanguages())
        .filter(code -> isVariety(threeLetters(language), threeLetters(code)))
        .findFirst()
        .map(code -> code + language.substring(3).replace('_', '-'))
        .orElse(language);
  }
}
