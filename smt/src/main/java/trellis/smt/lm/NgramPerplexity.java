package trellis.smt.lm;

import java.util.List;
import trellis.text.InputException;
import trellis.text.LineReader;
import trellis.text.Lines;

/**
 * How well a model predicts a text.
 *
 * @param tokens the words, unknown ones included, and one end for each line
 */
public record NgramPerplexity(double logProbability, long tokens, long unknown) {
  /** Of tokenised text with at least one line. */
  public static NgramPerplexity of(LanguageModel model, LineReader text) {
    double logProbability = 0;
    long tokens = 0;
    long unknown = 0;
    for (String line = text.next(); line != null; line = text.next()) {
      List<String> words = Lines.words(line);
      logProbability += model.score(words);
      tokens += words.size() + 1;
      unknown += words.stream().filter(word -> model.id(word) == LanguageModel.UNKNOWN).count();
    }
    if (tokens == 0) {
      throw new InputException(text.name() + " is empty: nothing to score");
    }
    return new NgramPerplexity(logProbability, tokens, unknown);
  }

  public double value() {
    return Math.exp(-logProbability / tokens);
  }
}
