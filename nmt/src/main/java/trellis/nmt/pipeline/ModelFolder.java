package trellis.nmt.pipeline;

import java.nio.file.Path;
import trellis.nmt.checkpoint.Checkpoint;
import trellis.nmt.checkpoint.LanguageChoice;
import trellis.nmt.checkpoint.LanguageTags;
import trellis.nmt.checkpoint.ModelSettings;
import trellis.nmt.families.Config;
import trellis.nmt.families.Families;
import trellis.nmt.huggingface.HuggingFaceFolder;
import trellis.pipeline.corpus.Languages;
import trellis.runs.RunFolder;

/** A run, an exported model or a Hugging Face one. */
public record ModelFolder(Path path) {
  /** Whether it is in Hugging Face's format, and so has no run's settings. */
  public boolean isHuggingFace() {
    return HuggingFaceFolder.holdsModel(path);
  }

  /** Whether its model is a decoder with no encoder. */
  public boolean isLanguageModel() {
    if (isHuggingFace()) {
      return Families.shape(Config.read(path.resolve(Config.MODEL))).isLanguageModel();
    }
    RunFolder run = RunFolder.openReadOnly(path);
    return RunSettings.isNeural(run)
        && RunSettings.of(run).recipe().model().shape().isLanguageModel();
  }

  /** Its model, to translate with. A model of other languages than those asked for is refused. */
  public Checkpoint open(LanguageChoice asked) {
    if (isHuggingFace()) {
      HuggingFaceFolder.requireTaught(path, asked);
    }
    Checkpoint model = read(asked);
    asked.requireMetBy(model);
    return model;
  }

  /** Its model, to be fine-tuned on a corpus, whatever that model translated before. */
  Checkpoint openFor(Languages corpus) {
    boolean named = !corpus.source().equals(LanguageTags.UNKNOWN);
    return read(named ? new LanguageChoice(corpus.source(), corpus.target()) : LanguageChoice.NONE);
  }

  private Checkpoint read(LanguageChoice asked) {
    return isHuggingFace()
        ? HuggingFaceFolder.open(path, asked)
        : RunSettings.checkpointOf(RunFolder.openReadOnly(path), asked);
  }

  /** The same, for a run that resumes, whose model's settings tell how it numbered its ids. */
  Checkpoint openFor(Languages corpus, ModelSettings run) {
    return isHuggingFace() && run.config().isEmpty()
        ? HuggingFaceFolder.openRenumbered(
            path, new LanguageChoice(corpus.source(), corpus.target()))
        : openFor(corpus);
  }

  /** The recipe that it was trained by. A Hugging Face model gets a preset's schedule. */
  public Recipe recipe(Languages corpus) {
    if (!isHuggingFace()) {
      return RunSettings.of(RunFolder.openReadOnly(path)).recipe();
    }
    Checkpoint model = openFor(corpus);
    return Preset.SMALL.recipe().with(model.spec().settings(), model.search());
  }

  /** Whether it is itself a fine-tuned run. */
  public boolean hasParent() {
    return !isHuggingFace() && RunSettings.hasParent(RunFolder.openReadOnly(path));
  }
}
