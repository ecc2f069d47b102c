package trellis.nmt.generation;

import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import trellis.nmt.checkpoint.LanguageTags;
import trellis.nmt.search.SearchSettings;
import trellis.pipeline.corpus.Languages;
import trellis.pipeline.translate.LineTranslator;
import trellis.pipeline.translate.LinkedFuture;
import trellis.pipeline.translate.Sentence;
import trellis.pipeline.translate.Translation;
import trellis.text.InputException;
import trellis.text.chat.ChatMessage;

/**
 * A generator that takes a prompt from each line, so that files of prompts go the way of files to
 * translate.
 *
 * @param chat whether a line is a user's message, and not raw text to go on from
 * @param oneLine whether to write an output's backslashes, line breaks and tabs as escapes
 */
public record PromptLines(
    Generator generator, SearchSettings settings, int maxNewTokens, boolean chat, boolean oneLine)
    implements LineTranslator {
  @Override
  public Languages languages() {
    return new Languages(LanguageTags.UNKNOWN, LanguageTags.UNKNOWN, /* tokenized= */ false);
  }

  @Override
  public int batchSize() {
    return generator.batchSize();
  }

  @Override
  public CompletableFuture<List<Translation>> submit(Sentence line) {
    if (!line.parts().isEmpty()) {
      throw new InputException("generate takes a text, and no template or prefix");
    }
    if (line.source().isEmpty()) {
      return LinkedFuture.completed(List.of(new Translation("", 0, 0.0, null, Map.of())));
    }
    int[] prompt =
        chat
            ? generator.chat(List.of(ChatMessage.user(line.source())))
            : generator.prompt(line.source());
    return generator
        .submit(
            generator.request(prompt, maxNewTokens, settings).withSeed(line.seed()), line.batch())
        .thenApply(outputs -> outputs.stream().map(this::result).toList());
  }

  private Translation result(Generation output) {
    String text =
        oneLine
            ? output
                .text()
                .replace("\\", "\\\\")
                .replace("\n", "\\n")
                .replace("\r", "\\r")
                .replace("\t", "\\t")
            : output.text();
    return new Translation(text, output.score(), output.logProbability(), null, Map.of());
  }

  @Override
  public void close() {
    generator.close();
  }
}
