package trellis.nmt.checkpoint;

import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import trellis.kernels.Device;
import trellis.nmt.prompt.Prompt;
import trellis.nmt.search.SearchSettings;
import trellis.runs.Checksums;
import trellis.runs.RunException;
import trellis.text.InputException;
import trellis.text.subword.ImportedPieces;
import trellis.text.subword.Vocabulary;

/**
 * A trained model, wherever it came from. Translating and fine-tuning take only this.
 *
 * @param origin its folder, for messages
 * @param predictor the weights of its model of templates, if it predicts any
 * @param search how it is searched unless the user says otherwise
 * @param retrieval its memory and its drafts' system, if its templates come from those
 */
public record Checkpoint(
    Path origin,
    ModelSpec spec,
    TextCodec codec,
    Weights weights,
    @Nullable Weights predictor,
    SearchSettings search,
    @Nullable Retrieval retrieval) {
  public boolean takesTemplates() {
    return predictor != null || (retrieval != null && !retrieval.inPrompt());
  }

  /** The same, with a place for terms and matches in its prompt, which training will teach it. */
  public Checkpoint withExamplesInPrompt() {
    return withPrompt(
        Prompt.withPlaceForExamples(origin, pieces().tokenizer().files().prompt().orElseThrow()));
  }

  /** The same under another prompt, which a run that starts from it keeps in its vocabulary. */
  public Checkpoint withPrompt(String file) {
    var vocabulary =
        Vocabulary.of(ImportedPieces.of(pieces().tokenizer().withPrompt(file), pieces().rows()));
    return new Checkpoint(
        origin,
        spec,
        TextCodec.of(vocabulary, codec.languages()),
        weights,
        predictor,
        search,
        retrieval);
  }

  private ImportedPieces pieces() {
    return codec
        .vocabulary()
        .imported()
        .filter(pieces -> !pieces.renumbered())
        .orElseThrow(
            () ->
                new InputException(
                    origin
                        + " has no published tokeniser, so it cannot be trained under a prompt"));
  }

  /** The tokeniser of a language model. Any other model is refused. */
  public PromptTokens promptTokens() {
    return codec
        .vocabulary()
        .imported()
        .filter(_ -> spec.shape().isLanguageModel())
        .map(pieces -> new PromptTokens(pieces, spec.settings()))
        .orElseThrow(
            () ->
                new InputException(
                    origin + " has an encoder, so it is no language model: use translate"));
  }

  /** Equal for models whose ids mean the same. */
  public String vocabularyChecksum() {
    return Checksums.of(codec.vocabulary().toBytes());
  }

  /** Builds its models for search. A checkpoint may come from a stranger, and so may its code. */
  public Models modelsOn(Device device, boolean trustCode) {
    AttentionChoice attention =
        spec.attention() != null && spec.attention().hasOwnDefinition() ? spec.attention() : null;
    if (attention != null && !trustCode && !attention.variant().comesWithTrellis()) {
      throw new RunException(
          origin
              + " was trained with attention code of its own, which is in its settings.json. If you"
              + " trust it, translate with --trust-code");
    }
    return new Models(device, spec.shape(), codec.vocabulary().size(), attention);
  }
}
