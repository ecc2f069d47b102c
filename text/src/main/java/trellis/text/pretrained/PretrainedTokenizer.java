package trellis.text.pretrained;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A Hugging Face model's tokeniser, with the model's own ids. Thread-safe. */
public final class PretrainedTokenizer {
  public static final String BEGIN = "<s>";
  public static final String PAD = "<pad>";
  public static final String END = "</s>";
  public static final String UNKNOWN = "<unk>";

  /** Whose conventions it has, and so how it spells the tag of a language. */
  public enum Scheme {
    MARIAN(">>(.+)<<"),
    M2M100("__([a-z]{2,3})__"),
    NLLB("([a-z]{3}_[A-Z][a-z]{3})"),
    BART("(?!)()");

    private final Pattern tag;

    Scheme(String tag) {
      this.tag = Pattern.compile(tag);
    }

    /** Whether a token names a language. */
    public boolean isTag(String token) {
      return token.length() > 4
          && (token.charAt(0) == '>' || token.indexOf('_') >= 0)
          && tag.matcher(token).matches();
    }

    /** The language in a tag. */
    public String languageOf(String token) {
      return tag.matcher(token).replaceFirst("$1");
    }
  }

  private final TokenizerFiles files;
  private final JsonNode settings;
  private final Scheme scheme;
  private final Map<String, Integer> ids;
  private final Set<String> special;
  private final Segmenter source;
  private final Supplier<Segmenter> targetReader;
  private volatile @Nullable Segmenter target;

  PretrainedTokenizer(
      TokenizerFiles files,
      JsonNode settings,
      Scheme scheme,
      Map<String, Integer> ids,
      Set<String> special,
      Segmenter source,
      Supplier<Segmenter> targetReader) {
    this.files = files;
    this.settings = settings;
    this.scheme = scheme;
    this.ids = Collections.unmodifiableMap(ids);
    this.special = special;
    this.source = source;
    this.targetReader = targetReader;
  }

  /** Refuses damaged files, and tokenisers of other kinds, in one line. */
  public static PretrainedTokenizer of(TokenizerFiles files) {
    return new TokenizerReader(files).read();
  }

  public TokenizerFiles files() {
    return files;
  }

  public Scheme scheme() {
    return scheme;
  }

  /** Each token's id. */
  public Map<String, Integer> ids() {
    return ids;
  }

  /** Whether a token stands for no text. */
  public boolean isSpecial(String token) {
    return special.contains(token) || scheme.isTag(token);
  }

  /** The tokens that name languages, sorted. */
  public List<String> tags() {
    return ids.keySet().stream().filter(scheme::isTag).sorted().toList();
  }

  /** A language that Marian's settings give, such as {@code source_lang}; or else empty. */
  public String language(String setting) {
    return scheme == Scheme.MARIAN ? settings.path(setting).asText("") : "";
  }

  public Segmenter source() {
    return source;
  }

  public Segmenter target() {
    Segmenter known = target;
    if (known == null) {
      known = targetReader.get(); // A race only repeats the work.
      target = known;
    }
    return known;
  }
}
