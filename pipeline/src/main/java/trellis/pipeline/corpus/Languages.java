package trellis.pipeline.corpus;

import trellis.text.Tokenizer;

/**
 * What a model translates.
 *
 * @param tokenized whether its text is split at spaces alone, and scored as it is
 */
public record Languages(String source, String target, boolean tokenized) {
  public Tokenizer tokenizer() {
    return Tokenizer.of(tokenized);
  }
}
