package trellis.nmt.pipeline;

import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import trellis.kernels.Device;
import trellis.nmt.checkpoint.Checkpoint;
import trellis.nmt.checkpoint.LanguageChoice;
import trellis.nmt.search.SearchSettings;
import trellis.nmt.translate.NeuralTranslator;
import trellis.pipeline.Resources;
import trellis.pipeline.progress.ProgressLog;
import trellis.pipeline.realtext.RealText;
import trellis.pipeline.realtext.RealTextSettings;
import trellis.pipeline.translate.LineTranslator;
import trellis.pipeline.translate.Sentence;
import trellis.pipeline.translate.Translation;
import trellis.runs.RunFolder;

/**
 * A run, an exported model or a Hugging Face one, or an ensemble of them, ready to translate. Any
 * thread may call it. A thread that is interrupted gets a {@link
 * java.util.concurrent.CancellationException}.
 */
public final class Translator implements AutoCloseable {
  private final LineTranslator treated;
  private final NeuralTranslator model;

  /** Loads one model onto a device, which stays the caller's to close. */
  public static Translator open(Path run, Device device) {
    return open(run, device, LanguageChoice.NONE, RealTextSettings.DEFAULT);
  }

  /** The same, with the languages of a multilingual model, a glossary, or text left plain. */
  public static Translator open(
      Path run, Device device, LanguageChoice languages, RealTextSettings text) {
    var folder = new ModelFolder(run);
    Checkpoint model = folder.open(languages);
    SearchSettings search = folder.isHuggingFace() ? model.search() : SearchSettings.DEFAULT;
    return new Translator(
        new TranslateSettings(search, 1).open(List.of(model), resources(device)), text);
  }

  /** Loads models that share a vocabulary. The first one's predictor gives the templates. */
  public Translator(List<RunFolder> runs, Device device, TranslateSettings settings) {
    this(runs, device, settings, RealTextSettings.DEFAULT);
  }

  /** The same, with a glossary or with text left plain. */
  public Translator(
      List<RunFolder> runs, Device device, TranslateSettings settings, RealTextSettings text) {
    this(
        settings.open(runs.stream().map(RunSettings::checkpointOf).toList(), resources(device)),
        text);
  }

  private Translator(NeuralTranslator model, RealTextSettings text) {
    treated = RealText.around(model, text);
    this.model = model;
  }

  private static Resources resources(Device device) {
    return new Resources(
        Runtime.getRuntime().availableProcessors(), () -> device, ProgressLog.ofLines(_ -> {}));
  }

  public boolean takesTemplates() {
    return model.takesTemplates();
  }

  /** How many lines at a time keep the device busy. */
  public int batchSize() {
    return treated.batchSize();
  }

  /** The best translation of each line. */
  public List<String> translate(List<String> lines) {
    return treated
        .translate(
            IntStream.range(0, lines.size())
                .mapToObj(i -> Sentence.of(lines.get(i)).withSeed(i + 1))
                .toList())
        .stream()
        .map(best -> best.getFirst().text())
        .toList();
  }

  /**
   * Checks a line. It does not wait for other threads' searches.
   *
   * @param template such as {@code if NP VP , we will VP .}; blank to have one predicted
   * @param prefix the words that the translation must start with; may be blank
   * @throws trellis.text.InputException if the template or the prefix cannot be used
   */
  public Sentence prepare(String line, String template, String prefix) {
    return checked(Sentence.of(line).withTemplate(template).withPrefix(prefix));
  }

  /** Checks a line whose only output is to be a given translation, with its score. */
  public Sentence prepareToScore(String line, String template, String translation) {
    return checked(Sentence.of(line).withTemplate(template).withTranslation(translation));
  }

  private Sentence checked(Sentence request) {
    treated.submit(request).cancel(false);
    return request;
  }

  /** Each sentence's translations, best first, and at least one. */
  public List<List<Translation>> translatePrepared(List<Sentence> sentences) {
    return treated.translate(sentences);
  }

  /**
   * Starts a translation, and returns at once. Cancelling the future stops its search.
   *
   * @throws trellis.text.InputException if the request cannot be used
   */
  public CompletableFuture<List<Translation>> submit(Sentence request) {
    return treated.submit(request);
  }

  /** The same model behind the interface of all systems, as documents and servers take it. */
  public LineTranslator lines() {
    return treated;
  }

  @Override
  public void close() {
    treated.close();
  }
}
