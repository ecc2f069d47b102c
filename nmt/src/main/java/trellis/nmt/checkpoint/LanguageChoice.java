package trellis.nmt.checkpoint;

import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import trellis.pipeline.corpus.Languages;
import trellis.text.InputException;
import trellis.text.settings.Flag;

/** The languages that a multilingual model is asked for, and how. Null leaves it to the model. */
public record LanguageChoice(
    @Flag(
            name = "--source-lang",
            label = "LANG",
            help = "What a multilingual model reads, such as de or deu_Latn.")
        @Nullable String source,
    @Flag(name = "--target-lang", label = "LANG", help = "What a multilingual model writes.")
        @Nullable String target,
    @Flag(
            name = "--prompt",
            label = "FILE",
            help = "What T5 or a language model is told, with {text} where each line goes.")
        @Nullable Path prompt) {
  public static final LanguageChoice NONE = new LanguageChoice(null, null);

  /** With the model's own prompt, if it has one. */
  public LanguageChoice(@Nullable String source, @Nullable String target) {
    this(source, target, null);
  }

  /** Refuses a model that has one language on a side, and not the one asked for. */
  public void requireMetBy(Checkpoint model) {
    Languages has = model.codec().languages();
    if ((source != null && !LanguageTags.same(source, has.source()))
        || (target != null && !LanguageTags.same(target, has.target()))) {
      throw new InputException(
          "%s translates only from %s to %s".formatted(model.origin(), has.source(), has.target()));
    }
  }
}
