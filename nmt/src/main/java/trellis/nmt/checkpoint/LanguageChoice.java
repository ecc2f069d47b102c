package trellis.nmt.checkpoint;

import org.jspecify.annotations.Nullable;
import trellis.pipeline.corpus.Languages;
import trellis.text.InputException;
import trellis.text.settings.Flag;

/** The languages that a multilingual model is asked for. Null leaves one to the model. */
public record LanguageChoice(
    @Flag(
            name = "--source-lang",
            label = "LANG",
            help = "What a multilingual model reads, such as de or deu_Latn.")
        @Nullable String source,
    @Flag(name = "--target-lang", label = "LANG", help = "What a multilingual model writes.")
        @Nullable String target) {
  public static final LanguageChoice NONE = new LanguageChoice(null, null);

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
