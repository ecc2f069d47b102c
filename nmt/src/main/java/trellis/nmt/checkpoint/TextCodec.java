package trellis.nmt.checkpoint;

import it.unimi.dsi.fastutil.ints.IntArrayList;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import trellis.nmt.prompt.Prompt;
import trellis.parsing.Symbol;
import trellis.parsing.Template;
import trellis.pipeline.corpus.Languages;
import trellis.text.InputException;
import trellis.text.Tokenizer;
import trellis.text.pretrained.TokenizerFiles;
import trellis.text.subword.Vocabulary;

/**
 * Turns a model's sentences and templates into ids, and back: with Trellis's own BPE, with an
 * imported tokeniser, or with either under a prompt. Thread-safe.
 */
public interface TextCodec {
  /**
   * A source as ids.
   *
   * @param lead what stands before its text, such as the tag of a language, or a prompt's start
   * @param tail the rest of its prompt
   */
  @SuppressWarnings("ArrayRecordComponent")
  record Source(int[] lead, int[] pieces, int[] tail) {
    public Source(int[] lead, int[] pieces) {
      this(lead, pieces, new int[0]);
    }

    /**
     * What an encoder reads before its end token, or a language model's whole prompt; nothing for a
     * blank line.
     */
    public int[] whole() {
      return pieces.length == 0 || tail.length == 0
          ? joined(lead, pieces)
          : joined(joined(lead, pieces), tail);
    }
  }

  /**
   * Under the prompt that the vocabulary's files hold, if any. Refuses a language that a
   * multilingual vocabulary lacks.
   */
  static TextCodec of(Vocabulary vocabulary, Languages languages) {
    TextCodec base = unprompted(vocabulary, languages);
    return vocabulary
        .imported()
        .map(pieces -> pieces.tokenizer().files())
        .flatMap(
            files ->
                files
                    .prompt()
                    .map(text -> Prompt.parse(files.origin() + "/" + TokenizerFiles.PROMPT, text)))
        .<TextCodec>map(prompt -> new PromptedCodec(base, prompt))
        .orElse(base);
  }

  private static TextCodec unprompted(Vocabulary vocabulary, Languages languages) {
    return vocabulary.imported().isPresent()
        ? new ImportedCodec(vocabulary, languages)
        : new BpeCodec(vocabulary, languages);
  }

  /** The codec for the languages that are asked for, on each side where the model has a choice. */
  static TextCodec of(Vocabulary vocabulary, Languages stored, LanguageChoice asked) {
    Optional<LanguageTags> tags = vocabulary.imported().map(LanguageTags::new);
    var languages =
        new Languages(
            chosen(
                stored.source(),
                asked.source(),
                tags.filter(LanguageTags::namesSource).isPresent()),
            chosen(
                stored.target(),
                asked.target(),
                tags.filter(LanguageTags::namesTarget).isPresent()),
            stored.tokenized());
    return asked.prompt() == null
        ? of(vocabulary, languages)
        : new PromptedCodec(unprompted(vocabulary, languages), Prompt.read(asked.prompt()));
  }

  /** A code such as {@code und} or {@code ROMANCE} names no one language. */
  private static String chosen(String stored, @Nullable String asked, boolean multilingual) {
    return asked != null
            && (multilingual || !LanguageTags.shortCode(stored).matches("[a-z]{2}(-.*)?"))
        ? asked
        : stored;
  }

  /** Some pieces after their lead; nothing if there are none. */
  static int[] joined(int[] lead, int[] pieces) {
    return lead.length == 0 || pieces.length == 0
        ? pieces
        : IntStream.concat(IntStream.of(lead), IntStream.of(pieces)).toArray();
  }

  Vocabulary vocabulary();

  Languages languages();

  /** This codec without its prompt, for text that is not to be translated. */
  default TextCodec unprompted() {
    return this;
  }

  /** What cuts text into the words of trees and templates. */
  Tokenizer tokenizer();

  default boolean tokenized() {
    return languages().tokenized();
  }

  /** The tag of a target language that a line starts with, such as {@code >>fra<<}; or nothing. */
  default String tagOf(String line) {
    return "";
  }

  /** Refuses a line for which a multilingual model would have to guess the language to write. */
  default void requireLanguage(Source line) {}

  /** A line to translate. A tag at its start, if the model has that tag, takes the lead's place. */
  Source encodeSource(String line);

  /** The same, with terms and matches in the prompt, if there is one that has a place for them. */
  default Source encodeSource(String line, List<Prompt.Example> examples) {
    return encodeSource(line);
  }

  /** Text of the source language, alone. */
  default int[] sourcePieces(String text) {
    return encodeSource(text).pieces();
  }

  /** What the model reads for a line's tokens. */
  default int[] encodeSource(List<String> tokens) {
    return encodeSource(tokenizer().detokenize(tokens)).whole();
  }

  /** What the decoder writes for a translation; nothing for a blank one. */
  default int[] encodeTarget(String line) {
    return joined(targetLead(), encode(line));
  }

  /** The same, for its tokens. */
  default int[] encodeTarget(List<String> tokens) {
    return joined(targetLead(), encode(tokens));
  }

  /** What the decoder writes before any text, such as the tag of its language. */
  default int[] targetLead() {
    return new int[0];
  }

  /** Text of the target language, alone. */
  int[] encode(String text);

  /** The same, for its tokens. */
  default int[] encode(List<String> tokens) {
    return encode(tokenizer().detokenize(tokens));
  }

  /** Text of the target language, as it is spelled after a space. */
  int[] encodeWords(String text);

  /** A translation, on one line and with single spaces. */
  String decode(int[] ids);

  /** The line that {@link #encodeSource(String)} was given, without any prompt. */
  default String decodeSource(int[] whole) {
    return decode(whole);
  }

  /** The characters of one word's ids. */
  String spelled(int[] word);

  /** A token as templates spell it: with no mark of the spacing, which users do not type. */
  default String inTemplate(String token) {
    return tokenized() ? token : tokenizer().surface(token);
  }

  /**
   * A template that was cut from a tree of tokens, as a user would type it. It loses labels unseen
   * in training.
   */
  default Template asTyped(Template cut) {
    return new Template(
        cut.symbols().stream()
            .filter(s -> s instanceof Symbol.Word || vocabulary().labelId(s.text()) >= 0)
            .map(s -> s instanceof Symbol.Word ? new Symbol.Word(inTemplate(s.text())) : s)
            .toList());
  }

  /** Encodes a template that was cut from a tree of tokens. */
  default int[] encode(Template cut) {
    IntArrayList ids = new IntArrayList();
    for (Symbol symbol : asTyped(cut).symbols()) {
      if (symbol instanceof Symbol.Word) {
        vocabulary().encode(symbol.text(), ids);
      } else {
        ids.add(vocabulary().labelId(symbol.text()));
      }
    }
    return ids.toIntArray();
  }

  /** Encodes a template that a user wrote, and refuses a label that the model does not know. */
  default int[] encodeTypedTemplate(String line) {
    List<Symbol> symbols = new ArrayList<>();
    for (Symbol symbol : Template.parse(line).symbols()) {
      if (symbol instanceof Symbol.Word) {
        tokenizer().tokenize(symbol.text()).forEach(token -> symbols.add(new Symbol.Word(token)));
      } else if (vocabulary().labelId(symbol.text()) >= 0) {
        symbols.add(symbol);
      } else {
        throw new InputException(
            "this model has no label "
                + symbol.text()
                + "; if it is a word, write \\"
                + symbol.text());
      }
    }
    return encode(new Template(symbols));
  }

  default Template decodeTemplate(int[] ids) {
    List<Symbol> symbols = new ArrayList<>();
    int wordsFrom = 0;
    for (int i = 0; i <= ids.length; i++) {
      if (i == ids.length || vocabulary().isLabel(ids[i])) {
        vocabulary()
            .decode(Arrays.copyOfRange(ids, wordsFrom, i))
            .forEach(word -> symbols.add(new Symbol.Word(word)));
        wordsFrom = i + 1;
        if (i < ids.length) {
          symbols.add(new Symbol.Label(vocabulary().label(ids[i])));
        }
      }
    }
    return new Template(symbols);
  }
}
