package trellis.nmt.translate;

import static java.util.Objects.requireNonNullElse;

import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import trellis.kernels.Device;
import trellis.nmt.checkpoint.Checkpoint;
import trellis.nmt.checkpoint.LanguageTags;
import trellis.nmt.checkpoint.TextCodec;
import trellis.nmt.data.Example;
import trellis.nmt.decoding.DecoderOnly;
import trellis.nmt.decoding.EncoderDecoder;
import trellis.nmt.retrieval.Retriever;
import trellis.nmt.search.BeamSearch;
import trellis.nmt.search.OutputTokens;
import trellis.nmt.search.Request;
import trellis.nmt.search.Scheduler;
import trellis.nmt.search.SearchSettings;
import trellis.pipeline.corpus.Languages;
import trellis.pipeline.memory.TranslationMemory;
import trellis.pipeline.realtext.GuidedTranslator;
import trellis.pipeline.realtext.ModelText;
import trellis.pipeline.results.RunResults.GatedWord;
import trellis.pipeline.stages.ScoreStage;
import trellis.pipeline.translate.LinkedFuture;
import trellis.pipeline.translate.RequestBatch;
import trellis.pipeline.translate.Sentence;
import trellis.pipeline.translate.Sentence.Part;
import trellis.pipeline.translate.Translation;
import trellis.text.InputException;

/**
 * A checkpoint, or an ensemble of them, on a device. A sentence is encoded, gets its templates and
 * is searched with each, and the best outputs become text. {@link
 * trellis.pipeline.realtext.RealText} cuts longer lines first.
 */
public final class NeuralTranslator implements GuidedTranslator, ScoreStage.Gated {

  /**
   * How lines get their templates.
   *
   * @param predicted how many to try for a line that brings none
   * @param byRisk whether minimum Bayes risk picks among their outputs, in place of equation 1
   * @param retriever of drafts and matches, if the model takes those. It is closed with the model
   * @param binding whether an output must hold the words of the template that its line brings
   */
  public record Templates(
      int predicted, boolean byRisk, @Nullable Retriever retriever, boolean binding) {}

  private final TextCodec codec;
  private final NeuralText text;
  private final SearchSettings settings;
  private final @Nullable Retriever retriever;
  private final LoadedModels models;
  private final Scheduler scheduler;
  private final BeamSearch search;
  private final RequestEncoder encoder;
  private final TemplateFinder finder;
  private final TemplateChoice choice;
  private final ResultAssembler assembler;

  /**
   * Loads checkpoints that share a vocabulary. The first one's predictor gives the templates.
   *
   * @param device stays the caller's to close
   * @param attentionMaps whether each result has the first one's weights among its details
   */
  public NeuralTranslator(
      List<Checkpoint> members,
      Device device,
      SearchSettings settings,
      Templates templates,
      boolean trustCode,
      boolean attentionMaps) {
    Checkpoint first = members.getFirst();
    this.settings = settings;
    codec = first.codec();
    retriever = templates.retriever();
    scheduler = Scheduler.of(device);
    var frame = new SourceFrame(first.spec(), codec);
    text = new NeuralText(codec, frame.longest(), first.origin());
    if (attentionMaps && first.spec().shape().isLanguageModel()) {
      throw new InputException("--attention-maps needs a model with an encoder");
    }
    Retriever ofTemplates = first.takesTemplates() ? retriever : null;
    // A search in int8 is approximate anyway.
    boolean approximate = device.weightType().isInteger();
    encoder = new RequestEncoder(first.spec(), frame, text, templates.binding(), approximate);
    choice = new TemplateChoice(codec, templates.byRisk(), settings, ofTemplates);
    assembler =
        new ResultAssembler(codec, ofTemplates != null, attentionMaps ? this::attentionMaps : null);
    models = new LoadedModels(members, device, templates.predicted(), trustCode);
    finder = new TemplateFinder(codec, models.predictor(), ofTemplates, first.predictor() != null);
    OutputTokens tokens =
        OutputTokens.of(models.first().embedding().symbols(), models.first().shape().ids())
            .excluding(first.spec().outputs().excluded())
            .below(codec.vocabulary().firstLabel())
            .repeating(text::isRepeatable);
    search =
        new BeamSearch(
            first.spec().shape().isLanguageModel()
                ? new DecoderOnly(
                    models.members(),
                    Answers.onOneLine(tokens, first.codec().vocabulary().imported().orElseThrow()))
                : new EncoderDecoder(models.members(), tokens),
            settings);
  }

  /** The parts that a request may bring to a model with templates, or without. */
  public static Set<Part> parts(boolean templates) {
    return templates
        ? Set.of(Part.TEMPLATE, Part.PREFIX, Part.TRANSLATION)
        : Set.of(Part.PREFIX, Part.TRANSLATION);
  }

  public boolean takesTemplates() {
    return models.first().takesTemplates();
  }

  @Override
  public Languages languages() {
    Languages named = codec.languages();
    return new Languages(
        LanguageTags.shortCode(named.source()),
        LanguageTags.shortCode(named.target()),
        named.tokenized());
  }

  @Override
  public ModelText modelText() {
    return text;
  }

  @Override
  public Optional<TranslationMemory> corpus() {
    return retriever == null ? Optional.empty() : retriever.corpus();
  }

  @Override
  public int nbest() {
    return settings.nbest();
  }

  @Override
  public boolean samples() {
    return settings.sampling() != null;
  }

  @Override
  public int batchSize() {
    return search.batchSize();
  }

  @Override
  public double searchSeconds() {
    return scheduler.busySeconds();
  }

  @Override
  public CompletableFuture<List<Translation>> submit(Sentence request) {
    request.requireOnly(parts(takesTemplates()));
    EncodedLine line = encoder.encode(request, finder.typed(request.template()));
    if (line.source() == null) {
      return LinkedFuture.completed(List.of(assembler.blank()));
    }
    return translate(line, line.source())
        .thenApply(found -> found.stream().map(assembler::of).toList())
        .thenApply(found -> withoutChatter(found, request));
  }

  private List<Translation> withoutChatter(List<Translation> found, Sentence request) {
    return models.first().shape().isLanguageModel() && request.parts().isEmpty()
        ? found.stream()
            .map(one -> one.withText(Answers.unquoted(one.text(), request.source())))
            .toList()
        : found;
  }

  private CompletableFuture<List<Outcome>> translate(EncodedLine line, TextCodec.Source source) {
    int most = line.request().guidance().spares() ? Integer.MAX_VALUE : nbest(line.request());
    return finder
        .attempts(line, source)
        .thenCompose(attempts -> LinkedFuture.all(attempts.stream().map(this::search).toList()))
        .thenApply(found -> choice.among(found).stream().limit(most).toList());
  }

  private CompletableFuture<List<Outcome>> search(Attempt attempt) {
    EncodedLine line = attempt.sentence();
    RequestBatch batch = line.request().batch();
    int nbest = nbest(line.request());
    Request request = encoder.request(attempt, nbest).withSearch(settingsFor(nbest));
    return search
        .submit(request, batch)
        .thenCompose(
            found ->
                encoder
                    .longer(line, request, found)
                    .map(longer -> search.submit(longer, batch))
                    .orElseGet(() -> LinkedFuture.completed(found)))
        .thenApply(attempt::outcomes);
  }

  private SearchSettings settingsFor(int nbest) {
    if (settings.sampling() != null) {
      return new SearchSettings(
          settings.beam(), nbest, settings.lengthPenalty(), settings.sampling());
    }
    // The rest of the beam costs nothing, and may be asked for as spares.
    int beam = Math.max(settings.beam(), nbest);
    return new SearchSettings(beam, beam, settings.lengthPenalty());
  }

  private List<Translation.Detail> attentionMaps(Outcome outcome) {
    var maps = new AttentionMaps(models.first(), codec.vocabulary());
    Attempt attempt = outcome.attempt();
    int[] template = requireNonNullElse(attempt.template(), new int[0]);
    var example = new Example(attempt.source().whole(), template, outcome.hypothesis().ids());
    return scheduler.call(() -> maps.of(example, attempt.template() != null));
  }

  /** What the first model's gate did. */
  @Override
  public List<GatedWord> gates(String source, String template, String output) {
    int[] ids = finder.shown(source, template);
    return scheduler.call(() -> new WordOrigins(models.first(), codec).of(source, ids, output));
  }

  @Override
  public void close() {
    search.close();
    models.close();
    if (retriever != null) {
      retriever.close();
    }
  }
}
