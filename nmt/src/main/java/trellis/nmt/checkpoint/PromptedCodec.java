package trellis.nmt.checkpoint;

import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;
import trellis.nmt.prompt.ChatFrame;
import trellis.nmt.prompt.Prompt;
import trellis.nmt.prompt.Prompt.Example;
import trellis.pipeline.corpus.Languages;
import trellis.text.InputException;
import trellis.text.Lazy;
import trellis.text.Lines;
import trellis.text.Tokenizer;
import trellis.text.pretrained.PretrainedTokenizer;
import trellis.text.subword.ImportedPieces;
import trellis.text.subword.Vocabulary;

/**
 * Another codec, whose sources stand in a prompt. A prompt is encoded whole, as in the model's
 * training, since a token may span the seam between the wording and the text.
 */
final class PromptedCodec implements TextCodec {
  /**
   * A prompt with its languages.
   *
   * @param framed whether the ids that the other codec puts before a source come first
   */
  private record Wording(Prompt prompt, ChatFrame chat, boolean framed) {}

  private final TextCodec base;
  private final @Nullable ImportedPieces pieces;
  private final Prompt prompt;

  /** A model that only generates text is never asked for its languages. */
  private final Lazy<Wording> wording = new Lazy<>(this::word);

  private final Lazy<int[]> wordingRound = new Lazy<>(this::measureWording);

  PromptedCodec(TextCodec base, Prompt prompt) {
    this.base = base;
    this.prompt = prompt;
    pieces = base.vocabulary().imported().orElse(null);
  }

  private Wording word() {
    String template = pieces == null ? "" : pieces.tokenizer().chatTemplate();
    boolean chats = prompt.form() == Prompt.Form.USER && !template.isEmpty();
    if (!chats && (prompt.system() != null || prompt.answer() != null)) {
      throw new InputException("a prompt's [system] and [answer] need [user], and a chat model");
    }
    boolean needsBoth = chats && ChatFrame.takesLanguages(template);
    String target = required("target", languages().target(), needsBoth);
    String source = required("source", languages().source(), needsBoth);
    Prompt worded = prompt.between(source, target);
    return chats && pieces != null
        ? new Wording(worded, ChatFrame.of(pieces.tokenizer(), worded, source, target), false)
        : new Wording(worded, ChatFrame.NONE, prompt.form() != Prompt.Form.BARE);
  }

  private String required(String side, String code, boolean always) {
    if (code.equals(LanguageTags.UNKNOWN) && (always || prompt.names(side))) {
      throw new InputException(
          "this model is told what to translate, so it needs --%s-lang, such as %s"
              .formatted(side, side.equals("source") ? "en" : "de"));
    }
    return code;
  }

  @Override
  public TextCodec unprompted() {
    return base;
  }

  @Override
  public Source encodeSource(String line) {
    return encodeSource(line, List.of());
  }

  @Override
  public Source encodeSource(String line, List<Example> given) {
    Wording said = wording.get();
    String tag = tagOf(line);
    String text = line.substring(tag.length()).strip();
    int[] lead = said.framed() ? base.encodeSource(tag).lead() : new int[0];
    if (Lines.isBlank(text)) {
      return new Source(lead, new int[0]);
    }
    List<Example> examples =
        said.prompt().takesExamples() ? given.stream().map(this::quoted).toList() : List.of();
    String before = said.prompt().before(examples);
    String after = said.prompt().after(examples);
    int[] whole = ids(said.chat().round(before + quote(text) + after));
    int[] empty = ids(said.chat().round(before + after));
    int start = Math.min(shared(whole, empty, false), whole.length - 1);
    int end = Math.max(whole.length - shared(whole, empty, true), start + 1);
    return new Source(
        start == 0 ? lead : TextCodec.joined(lead, Arrays.copyOf(whole, start)),
        Arrays.copyOfRange(whole, start, end),
        Arrays.copyOfRange(whole, end, whole.length));
  }

  /** How many ids two sequences share at one end. */
  private static int shared(int[] one, int[] other, boolean atEnd) {
    int count = 0;
    while (count < Math.min(one.length, other.length)
        && (atEnd
            ? one[one.length - 1 - count] == other[other.length - 1 - count]
            : one[count] == other[count])) {
      count++;
    }
    return count;
  }

  /** On one line, so that an example cannot pass for more of the wording. */
  private Example quoted(Example example) {
    return new Example(
        quote(String.join(" ", Lines.split(example.source()))),
        quote(String.join(" ", Lines.split(example.target()))));
  }

  private String quote(String text) {
    return pieces == null ? text : pieces.tokenizer().quote(text);
  }

  private int[] ids(String whole) {
    return pieces == null
        ? base.encodeSource(whole).pieces()
        : pieces.idsOf(pieces.tokenizer().encodePrompt(whole));
  }

  @Override
  public int[] sourcePieces(String text) {
    return base.sourcePieces(text);
  }

  /** As a language model writes it after its prompt: after "German:", with a space first. */
  @Override
  public int[] encode(String text) {
    Wording said = wording.get();
    String after = said.prompt().after(List.of());
    if (pieces == null || text.isEmpty() || (after + said.chat().closing()).isEmpty()) {
      return base.encode(text);
    }
    PretrainedTokenizer tokenizer = pieces.tokenizer();
    String ending = said.chat().round("." + after);
    int[] asked = tokenizer.encodePrompt(ending);
    boolean opens =
        Lines.isWhitespace(ending.charAt(ending.length() - 1))
            || tokenizer.isControl(asked[asked.length - 1]);
    int[] answered = tokenizer.encodePrompt(ending + (opens ? "" : " ") + quote(text));
    return shared(answered, asked, false) == asked.length
        ? pieces.idsOf(Arrays.copyOfRange(answered, asked.length, answered.length))
        : base.encode(text);
  }

  @Override
  public Vocabulary vocabulary() {
    return base.vocabulary();
  }

  @Override
  public Languages languages() {
    return base.languages();
  }

  @Override
  public Tokenizer tokenizer() {
    return base.tokenizer();
  }

  @Override
  public String tagOf(String line) {
    return base.tagOf(line);
  }

  @Override
  public void requireLanguage(Source line) {
    base.requireLanguage(line);
  }

  /** A language model's begin token is in its prompt, and an encoder-decoder's is not. */
  @Override
  public int[] targetLead() {
    boolean endsSources = pieces == null || pieces.tokenizer().after().length > 0;
    return endsSources ? base.targetLead() : new int[0];
  }

  @Override
  public int[] encodeWords(String text) {
    return base.encodeWords(text);
  }

  @Override
  public String decode(int[] ids) {
    return base.decode(ids);
  }

  /** By the text, since a token may span the seam between the wording and the line. */
  @Override
  public String decodeSource(int[] whole) {
    String text = base.decode(whole);
    int[] round = wordingRound.get();
    return text.substring(
            Math.min(round[0], text.length()),
            Math.max(Math.min(round[0], text.length()), text.length() - round[1]))
        .strip();
  }

  /** How many characters a decoded prompt has before its line, and after it. */
  private int[] measureWording() {
    String one = base.decode(encodeSource("a").whole());
    int at =
        Arrays.mismatch(one.toCharArray(), base.decode(encodeSource("b").whole()).toCharArray());
    return new int[] {at, one.length() - at - 1};
  }

  @Override
  public String spelled(int[] word) {
    return base.spelled(word);
  }
}
