package trellis.text.pretrained;

import static trellis.text.pretrained.TokenFinder.QUOTE;

import it.unimi.dsi.fastutil.ints.IntArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/**
 * A Hugging Face model's tokeniser, with the model's own ids. Text never becomes a control token,
 * whatever it spells; only the unquoted parts of a {@linkplain #encodePrompt prompt} do.
 * Thread-safe.
 */
public final class PretrainedTokenizer {
  public static final String BEGIN = "<s>";
  public static final String PAD = "<pad>";
  public static final String END = "</s>";
  public static final String UNKNOWN = "<unk>";

  /** The id of a token that there is not. */
  public static final int NONE = TokenTable.NONE;

  private static final byte[] NO_TEXT = {};

  /** A quote mark, as against the first half of a character. */
  private static final Pattern LONE_QUOTE = Pattern.compile("\\x{DBFF}");

  /**
   * What a reader makes of the files.
   *
   * @param added the ids of the added tokens
   * @param controls the control tokens, as a prompt spells them
   * @param target cuts text of the target language, for which Marian has a model of its own
   */
  record Parts(
      TokenTable tokens,
      BitSet added,
      List<AddedToken> controls,
      int unknown,
      Segmenter source,
      Segmenter target,
      Spelling spelling,
      Frame frame) {}

  private final TokenizerFiles files;
  private final TokenizerSettings settings;
  private final TagScheme scheme;
  private final Parts parts;
  private final TokenTable tokens;
  private final TokenFinder prompts;
  private final List<String> tags;

  PretrainedTokenizer(
      TokenizerFiles files, TokenizerSettings settings, TagScheme scheme, Parts parts) {
    this.files = files;
    this.settings = settings;
    this.scheme = scheme;
    this.parts = parts;
    tokens = parts.tokens();
    prompts =
        new TokenFinder(
            parts.controls(),
            (text, first, ids) -> parts.source().encode(unquote(text), first, ids));
    tags =
        parts.controls().stream().map(AddedToken::content).filter(scheme::isTag).sorted().toList();
  }

  /** Refuses damaged files, and whatever they declare that is not implemented, in one line. */
  public static PretrainedTokenizer of(TokenizerFiles files) {
    return new TokenizerReader(files).read();
  }

  public TokenizerFiles files() {
    return files;
  }

  /** The same, with a prompt among its files, which a run and its exports then keep. */
  public PretrainedTokenizer withPrompt(String prompt) {
    return new PretrainedTokenizer(files.withPrompt(prompt), settings, scheme, parts);
  }

  /** A text's ids, with nothing before or after them. */
  public int[] encode(String text) {
    return ids(parts.source(), wellFormed(text));
  }

  /** The same, for text of the target language. */
  public int[] encodeTarget(String text) {
    return ids(parts.target(), wellFormed(text));
  }

  /**
   * The ids of a prompt, in which the name of a control token gives that token. Whatever a user
   * wrote must have gone through {@link #quote}. Nothing is put before or after the ids.
   */
  public int[] encodePrompt(String prompt) {
    return ids(prompts, prompt);
  }

  private static int[] ids(Segmenter segmenter, String text) {
    var ids = new IntArrayList(text.length() / 3 + 1);
    segmenter.encode(text, true, ids);
    return ids.toIntArray();
  }

  /** Text for a prompt, marked so that no control token can start in it. */
  public String quote(String text) {
    String whole = wellFormed(text);
    var quoted = new StringBuilder(whole.length());
    for (int at = 0; at < whole.length(); at++) {
      char c = whole.charAt(at);
      if (prompts.mayStart(c) && !Character.isLowSurrogate(c)) {
        quoted.append(QUOTE);
      }
      quoted.append(c);
    }
    return quoted.toString();
  }

  /** A prompt without the marks that {@link #quote} made. */
  public static String unquote(String prompt) {
    return prompt.indexOf(QUOTE) < 0 ? prompt : LONE_QUOTE.matcher(prompt).replaceAll("");
  }

  /** JSON can bring half a character, which must not pass for a quote mark. */
  private static String wellFormed(String text) {
    return text.indexOf(QUOTE) < 0 ? text : LONE_QUOTE.matcher(text).replaceAll("\uFFFD");
  }

  /** What the tokeniser puts before a text, such as a begin token. */
  public int[] before() {
    return parts.frame().before().stream().mapToInt(id -> id).toArray();
  }

  /** What it puts after a text, such as an end token. */
  public int[] after() {
    return parts.frame().after().stream().mapToInt(id -> id).toArray();
  }

  /** The text of some ids, with its spaces and line breaks, and without special tokens. */
  public String decode(int[] ids) {
    TextStream stream = stream();
    var text = new StringBuilder();
    for (int id : ids) {
      text.append(stream.add(id));
    }
    return text.append(stream.finish()).toString();
  }

  /** Decodes a text a token at a time. The parts add up to what {@link #decode} gives. */
  public TextStream stream() {
    return new TextStream(this, parts.spelling().firstSpaces());
  }

  /** The same, for tokens that go on from other text, so that a first space is kept. */
  public TextStream continuation() {
    return new TextStream(this, 0);
  }

  /** Whether it spells a text's first word as it spells a word after a space. */
  public boolean addsFirstSpace() {
    return parts.spelling().firstSpaces() > 0;
  }

  /** The UTF-8 that an id stands for, with a space first if it starts a word. */
  public byte[] bytes(int id) {
    return tokens.isSpecial(id)
        ? NO_TEXT
        : parts.spelling().bytes(tokens.name(id), parts.added().get(id));
  }

  /** One more than its highest id. */
  public int size() {
    return tokens.size();
  }

  /** A token's id, or {@link #NONE}. */
  public int id(String token) {
    return tokens.id(token);
  }

  /** An id's token, as the vocabulary writes it; empty if it has none. */
  public String name(int id) {
    return tokens.name(id);
  }

  /** The id of text that no piece covers, or {@link #NONE}. */
  public int unknown() {
    return parts.unknown();
  }

  /** Whether no text ever gives this id, but as the unknown one. */
  public boolean isControl(int id) {
    return tokens.isControl(id);
  }

  /** Whether a token was added to the vocabulary, so that text is cut round it. */
  public boolean isAdded(int id) {
    return parts.added().get(id);
  }

  /** The tokens that have a role, by names such as {@code bos_token} and {@code eos_token}. */
  public Map<String, String> roles() {
    return settings.roles();
  }

  /** The Jinja source of its chat template; empty if it has none. */
  public String chatTemplate() {
    return settings.chatTemplate();
  }

  public TagScheme scheme() {
    return scheme;
  }

  /** The tokens that name languages, sorted. */
  public List<String> tags() {
    return tags;
  }

  /** A language that Marian's settings give, such as {@code source_lang}; or else empty. */
  public String language(String setting) {
    return scheme == TagScheme.MARIAN ? settings.get(setting).asText("") : "";
  }
}
