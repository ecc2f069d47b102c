package trellis.nmt.checkpoint;

import it.unimi.dsi.fastutil.ints.IntArrayList;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import trellis.parsing.Symbol;
import trellis.parsing.Template;
import trellis.text.InputException;
import trellis.text.Tokenizer;
import trellis.text.subword.Vocabulary;

/** Turns a run's sentences and templates into ids, and back. Thread-safe. */
public record TextCodec(Vocabulary vocabulary, Tokenizer tokenizer, boolean tokenized) {
  public TextCodec(Vocabulary vocabulary, boolean tokenized) {
    this(vocabulary, Tokenizer.of(tokenized), tokenized);
  }

  public int[] encode(String line) {
    return vocabulary.encode(tokenizer.tokenize(line));
  }

  public String decode(int[] ids) {
    return tokenizer.detokenize(vocabulary.decode(ids));
  }

  /** A token as templates spell it: with no mark of the spacing, which users do not type. */
  public String inTemplate(String token) {
    return tokenized ? token : tokenizer.surface(token);
  }

  /**
   * A template that was cut from a tree of tokens, as a user would type it. It loses labels unseen
   * in training.
   */
  public Template asTyped(Template cut) {
    return new Template(
        cut.symbols().stream()
            .filter(s -> s instanceof Symbol.Word || vocabulary.labelId(s.text()) >= 0)
            .map(s -> s instanceof Symbol.Word ? new Symbol.Word(inTemplate(s.text())) : s)
            .toList());
  }

  /** Encodes a template that was cut from a tree of tokens. */
  public int[] encode(Template cut) {
    IntArrayList ids = new IntArrayList();
    for (Symbol symbol : asTyped(cut).symbols()) {
      if (symbol instanceof Symbol.Word) {
        vocabulary.encode(symbol.text(), ids);
      } else {
        ids.add(vocabulary.labelId(symbol.text()));
      }
    }
    return ids.toIntArray();
  }

  /** Encodes a template that a user wrote, and refuses a label that the model does not know. */
  public int[] encodeTypedTemplate(String line) {
    List<Symbol> symbols = new ArrayList<>();
    for (Symbol symbol : Template.parse(line).symbols()) {
      if (symbol instanceof Symbol.Word) {
        tokenizer.tokenize(symbol.text()).forEach(token -> symbols.add(new Symbol.Word(token)));
      } else if (vocabulary.labelId(symbol.text()) >= 0) {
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

  public Template decodeTemplate(int[] ids) {
    List<Symbol> symbols = new ArrayList<>();
    int wordsFrom = 0;
    for (int i = 0; i <= ids.length; i++) {
      if (i == ids.length || vocabulary.isLabel(ids[i])) {
        vocabulary
            .decode(Arrays.copyOfRange(ids, wordsFrom, i))
            .forEach(word -> symbols.add(new Symbol.Word(word)));
        wordsFrom = i + 1;
        if (i < ids.length) {
          symbols.add(new Symbol.Label(vocabulary.label(ids[i])));
        }
      }
    }
    return new Template(symbols);
  }
}
