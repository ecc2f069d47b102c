package trellis.smt;

import java.util.List;
import java.util.function.Consumer;
import trellis.parsing.CorpusParser;
import trellis.text.Scripts;
import trellis.text.Tokenizer;

/** Takes one language's lines to words: Chinese by CoreNLP, other scripts without spaces by ICU. */
final class WordSegmenter {
  private final Tokenizer tokenizer;
  private final CorpusParser chinese;
  private final boolean usesIcu;

  WordSegmenter(SmtSettings settings, String language, Consumer<String> log) {
    tokenizer = Tokenizer.of(settings.tokenized());
    chinese = new CorpusParser(language, tokenizer, 1, log);
    usesIcu = settings.segments() && needsIcu(language);
  }

  static boolean needsIcu(String language) {
    return !language.matches("(?i)|zh([-_].*)?") && Scripts.mayBeUnspaced(language);
  }

  /** The words keep the marks of their spacing. */
  List<String> words(String line) {
    List<String> tokens = chinese.segment(tokenizer.tokenize(line));
    return usesIcu
        ? tokens.stream()
            .flatMap(
                token -> tokenizer.split(token, Scripts.words(tokenizer.surface(token))).stream())
            .toList()
        : tokens;
  }
}
