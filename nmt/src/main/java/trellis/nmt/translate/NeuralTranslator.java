package trellis.nmt.translate;

import static java.util.Objects.requireNonNullElse;

import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.nmt.checkpoint.Checkpoint;
import trellis.nmt.checkpoint.LanguageTags;
import trellis.nmt.checkpoint.ModelSpec;
import trellis.nmt.checkpoint.TemplateSource;
import trellis.nmt.checkpoint.TextCodec;
import trellis.nmt.data.Example;
import trellis.nmt.model.Transformer;
import trellis.nmt.retrieval.Retriever;
import trellis.nmt.retrieval.TemplateWriter;
import trellis.nmt.search.BeamSearch;
import trellis.nmt.search.Hypothesis;
import trellis.nmt.search.Request;
import trellis.nmt.search.SearchSettings;
import trellis.nmt.templates.TemplatePredictor;
import trellis.pipeline.corpus.Languages;
import trellis.pipeline.realtext.GuidedTranslator;
import trellis.pipeline.realtext.ModelText;
import trellis.pipeline.realtext.StoredLines;
import trellis.pipeline.results.RunResults.GatedWord;
import trellis.pipeline.stages.ScoreStage;
import trellis.pipeline.translate.Guidance;
import trellis.pipeline.translate.TranslationRequest;
import trellis.pipeline.translate.TranslationRequest.Part;
import trellis.pipeline.translate.TranslationResult;
import trellis.runs.RunException;
import trellis.text.InputException;
import trellis.text.Lines;

/** A checkpoint, or an ensemble of them, on a device. Searches take turns there. */
public final class NeuralTranslator implements GuidedTranslator, ScoreStage.Gated {

  /** Lines up to this many pieces are translated whole, however short the training sentences. */
  private static final int NEVER_SPLIT = 32;

  /** A search in int8 is approximate anyway, so it drops hypotheses that lag by so many nats. */
  private static final int INT8_MARGIN = 2;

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
  private final ModelSpec spec;
  private final ReentrantLock turn = new ReentrantLock();
  private final LineSplitter splitter;
  private final NeuralText text;
  private final int[] lead;
  private final SearchSettings settings;
  private final List<Transformer> models = new ArrayList<>();
  private final List<Runnable> cleanUp = new ArrayList<>();
  private final @Nullable TemplatePredictor predictor;
  private final BeamSearch search;
  private final TemplateChoice choice;
  private final ResultAssembler assembler;
  private final @Nullable Retriever retriever;
  private final boolean binding;

  /** Whether typed templates are of constituents, as against drafts or matches. */
  private final boolean knowsTrees;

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
    retriever = templates.retriever();
    binding = templates.binding();
    knowsTrees = first.predictor() != null;
    if (retriever != null) {
      cleanUp.add(retriever::close);
    }
    codec = first.codec();
    choice = new TemplateChoice(codec, templates.byRisk(), settings, retriever);
    assembler =
        new ResultAssembler(codec, retriever != null, attentionMaps ? this::attentionMaps : null);
    spec = first.spec();
    this.settings = settings;
    text =
        new NeuralText(
            codec,
            Math.clamp(spec.longestSource(), NEVER_SPLIT, Transformer.MAX_POSITIONS / 3),
            first.origin());
    splitter = new LineSplitter(codec, text.longest());
    members.stream().skip(1).forEach(member -> requireEnsemble(first, member));
    lead = spec.outputs().forcesLead() ? codec.targetLead() : new int[0];
    try {
      for (Checkpoint member : members) {
        models.add(
            member.modelsOn(device, trustCode).load(member.weights(), member.takesTemplates()));
        cleanUp.add(models.getLast()::close);
      }
      if (first.predictor() != null && templates.predicted() > 0) {
        Transformer model = first.modelsOn(device, trustCode).load(first.predictor(), false);
        cleanUp.add(model::close);
        predictor =
            new TemplatePredictor(
                model, templates.predicted(), spec.lengthRatio(), spec.lengthLimit());
        cleanUp.add(predictor::close);
      } else {
        predictor = null;
      }
      // The rest of the beam costs nothing, and may be asked for as spares.
      SearchSettings all =
          settings.sampling() != null
              ? settings
              : new SearchSettings(settings.beam(), settings.beam(), settings.lengthPenalty());
      search = new BeamSearch(models, codec.vocabulary().firstLabel(), all, text::isRepeatable);
      cleanUp.add(search::close);
    } catch (RuntimeException e) {
      close();
      throw e;
    }
  }

  private static void requireEnsemble(Checkpoint first, Checkpoint other) {
    boolean sameIds = other.vocabularyChecksum().equals(first.vocabularyChecksum());
    if (!sameIds || !other.codec().languages().equals(first.codec().languages())) {
      throw new RunException(
          "%s and %s have different %s, so they cannot form an ensemble"
              .formatted(first.origin(), other.origin(), sameIds ? "languages" : "vocabularies"));
    }
    if (other.takesTemplates() && !retrieved(other).equals(retrieved(first))) {
      throw new RunException(
          "%s gives the templates, and %s was trained with another --template-source"
              .formatted(first.origin(), other.origin()));
    }
  }

  private static List<TemplateSource> retrieved(Checkpoint model) {
    return model.retrieval() == null ? List.of() : model.retrieval().sources();
  }

  /** The parts that a request may bring to a model with templates, or without. */
  public static Set<Part> parts(boolean templates) {
    return templates
        ? Set.of(Part.TEMPLATE, Part.PREFIX, Part.TRANSLATION)
        : Set.of(Part.PREFIX, Part.TRANSLATION);
  }

  public boolean takesTemplates() {
    return models.getFirst().takesTemplates();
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
  public Optional<StoredLines> storedLines() {
    return retriever == null ? Optional.empty() : retriever.storedLines();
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
  public Prepared prepare(List<TranslationRequest> requests) {
    List<EncodedLine> lines = requests.parallelStream().map(this::encode).toList();
    List<Retriever.Found> found =
        retriever == null
            ? List.of()
            : retriever.find(
                lines.stream()
                    .filter(this::retrievesFor)
                    .flatMap(line -> line.parts().stream())
                    .map(codec::decode)
                    .toList());
    return () -> inTurn(() -> search(lines, found.iterator()));
  }

  /** A typed template takes the place of the predicted one, or else of the draft and the match. */
  private boolean retrievesFor(EncodedLine line) {
    return retriever != null && (knowsTrees || line.template() == null);
  }

  private int[] encodeTyped(String template) {
    if (retriever == null) {
      return codec.encodeTypedTemplate(template);
    }
    return knowsTrees
        ? codec.encodeTypedTemplate(TemplateWriter.predictedPart(template))
        : retriever.typed(template);
  }

  private EncodedLine encode(TranslationRequest request) {
    request.requireOnly(parts(takesTemplates()));
    int[] template = Lines.isBlank(request.template()) ? null : encodeTyped(request.template());
    boolean complete = request.translation() != null;
    int[] prefix =
        request.translation() != null
            ? codec.encodeTarget(request.translation())
            : TextCodec.joined(codec.targetLead(), text.encodePrefix(request.prefix()));
    TextCodec.Source source = codec.encodeSource(request.source());
    if (request.guidance().keepsWhole()) {
      codec.requireLanguage(source);
    }
    int[] whole = source.whole();
    if (template == null && prefix.length == 0 && !complete) {
      // What guidance asks of a line cannot be shared out among its parts.
      boolean guided =
          request.guidance().spares() && whole.length > 0 && whole.length <= 2 * text.longest();
      return new EncodedLine(
          guided ? List.of(whole) : splitter.split(source), null, lead, false, request);
    }
    if (Math.max(whole.length, Math.max(prefix.length, template == null ? 0 : template.length))
        >= Transformer.MAX_POSITIONS) {
      throw new InputException(
          "a line with a template, a prefix or a given translation is taken whole, so each must be"
              + " under "
              + Transformer.MAX_POSITIONS
              + " pieces");
    }
    return new EncodedLine(
        whole.length == 0 && prefix.length == 0 ? List.of() : List.of(whole),
        template,
        prefix.length == 0 ? lead : prefix,
        complete,
        request);
  }

  private <T> T inTurn(Supplier<T> work) {
    try {
      turn.lockInterruptibly();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new CancellationException("the translation was interrupted");
    }
    try {
      return work.get();
    } finally {
      turn.unlock();
    }
  }

  private Supplier<List<List<TranslationResult>>> search(
      List<EncodedLine> sentences, Iterator<Retriever.Found> retrieved) {
    List<List<Attempt>> ofPart = attempts(sentences, retrieved);
    List<List<Hypothesis>> found = searchEach(ofPart.stream().flatMap(List::stream).toList());
    return () -> {
      Iterator<List<Hypothesis>> results = found.iterator();
      Iterator<List<Attempt>> parts = ofPart.iterator();
      List<List<List<Outcome>>> outcomes = new ArrayList<>();
      for (EncodedLine sentence : sentences) {
        int most = sentence.request().guidance().spares() ? Integer.MAX_VALUE : settings.nbest();
        outcomes.add(
            sentence.parts().stream()
                .map(_ -> choice.among(parts.next(), results).stream().limit(most).toList())
                .toList());
      }
      return outcomes.parallelStream().map(assembler::assemble).toList();
    };
  }

  /** An output that Trellis's own limit has cut is searched again, if its model allows more. */
  private List<List<Hypothesis>> searchEach(List<Attempt> attempts) {
    List<Request> requests = attempts.stream().map(this::request).toList();
    List<List<Hypothesis>> found = new ArrayList<>(search.search(requests));
    Map<Integer, Request> longer = new LinkedHashMap<>();
    for (int i = 0; i < requests.size(); i++) {
      EncodedLine line = attempts.get(i).sentence();
      Request request = requests.get(i);
      if (!line.complete()
          && !line.request().guidance().keepsWhole()
          && !found.get(i).isEmpty()
          && found.get(i).getFirst().ids().length + 1 == request.maxLength()
          && spec.outputs().maxLength() > request.maxLength()) {
        longer.put(i, request.withLengths(request.minLength(), spec.outputs().maxLength()));
      }
    }
    Iterator<List<Hypothesis>> again = search.search(List.copyOf(longer.values())).iterator();
    longer.keySet().forEach(i -> found.set(i, again.next()));
    return found;
  }

  private Request request(Attempt attempt) {
    EncodedLine of = attempt.sentence();
    Request free =
        Request.of(attempt.source(), spec.lengthRatio()).withTemplate(attempt.template());
    if (of.complete()) {
      return free.withPrefix(of.prefix()).withLengths(1, of.prefix().length + 1);
    }
    Guidance guidance = of.request().guidance();
    Request seeded = free.withPrefix(of.prefix(), lead.length).withSeed(of.request().seed());
    boolean int8 = models.getFirst().device().productPrecision() == DataType.INT8;
    if (int8 && settings.nbest() == 1 && !guidance.isRetry()) {
      seeded = seeded.withMargin(INT8_MARGIN);
    }
    if (binding) {
      seeded = text.bind(seeded, of.request().template());
    }
    return spec.outputs()
        .applyTo(
            of.parts().size() == 1 ? text.guide(seeded, guidance) : seeded,
            lead.length,
            !guidance.keepsWhole());
  }

  /** For each part of each sentence, the searches to make. */
  private List<List<Attempt>> attempts(
      List<EncodedLine> sentences, Iterator<Retriever.Found> retrieved) {
    Iterator<List<Hypothesis>> predictions =
        predictor == null
            ? null
            : predictor
                .predict(
                    sentences.stream()
                        .filter(s -> s.template() == null)
                        .flatMap(s -> s.parts().stream())
                        .toList())
                .iterator();
    List<List<Attempt>> attempts = new ArrayList<>();
    for (EncodedLine sentence : sentences) {
      for (int[] part : sentence.parts()) {
        List<Attempt> own =
            predictions == null || sentence.template() != null
                ? List.of(new Attempt(part, sentence.template(), 0, sentence, null))
                : predictions.next().stream()
                    .map(t -> new Attempt(part, t.ids(), t.logProbability(), sentence, null))
                    .toList();
        Retriever.Found found = retrievesFor(sentence) ? retrieved.next() : null;
        attempts.add(found == null ? own : own.stream().map(a -> a.plus(found)).toList());
      }
    }
    return attempts;
  }

  private List<TranslationResult.Detail> attentionMaps(List<Outcome> parts) {
    var maps = new AttentionMaps(models.getFirst(), codec.vocabulary());
    List<TranslationResult.Detail> details = new ArrayList<>();
    for (Outcome part : parts) {
      Attempt attempt = part.attempt();
      int[] template = requireNonNullElse(attempt.template(), new int[0]);
      var example = new Example(attempt.source(), template, part.hypothesis().ids());
      details.addAll(inTurn(() -> maps.of(example, attempt.template() != null)));
    }
    return details;
  }

  /** What the first model's gate did. */
  @Override
  public List<GatedWord> gates(String source, String template, String output) {
    // A shown draft or match has lost its spacing, so it is found again.
    int[] ids =
        retriever == null
            ? codec.encodeTypedTemplate(template)
            : TemplateWriter.join(
                codec.encodeTypedTemplate(TemplateWriter.predictedPart(template)),
                retriever.find(List.of(source)).getFirst().template());
    return inTurn(() -> new WordOrigins(models.getFirst(), codec).of(source, ids, output));
  }

  @Override
  public void close() {
    turn.lock();
    try {
      cleanUp.reversed().forEach(Runnable::run);
      cleanUp.clear();
    } finally {
      turn.unlock();
    }
  }
}
