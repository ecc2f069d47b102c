package trellis.nmt.checkpoint;

import java.util.List;
import trellis.pipeline.corpus.Languages;
import trellis.text.Tokenizer;
import trellis.text.subword.Vocabulary;

/** Trellis's own way: text is cut into tokens, and each token into the pieces of its BPE. */
record BpeCodec(Vocabulary vocabulary, Languages languages, Tokenizer tokenizer)
    implements TextCodec {
  BpeCodec(Vocabulary vocabulary, Languages languages) {
    this(vocabulary, languages, languages.tokenizer());
  }

  @Override
  public Source encodeSource(String line) {
    return new Source(new int[0], encode(line));
  }

  @Override
  public int[] encodeSource(List<String> tokens) {
    return encode(tokens);
  }

  @Override
  public int[] encode(String text) {
    return encode(tokenizer.tokenize(text));
  }

  @Override
  public int[] encode(List<String> tokens) {
    return vocabulary.encode(tokens);
  }

  @Override
  public int[] encodeWords(String text) {
    return encode(text);
  }

  @Override
  public String decode(int[] ids) {
    return tokenizer.detokenize(vocabulary.decode(ids));
  }

  @Override
  public String spelled(int[] word) {
    String token = String.join("", vocabulary.decode(word));
    return token.isEmpty() ? token : tokenizer.surface(token);
  }
}
