package trellis.nmt.translate;

import static java.util.Objects.requireNonNullElse;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import trellis.kernels.Device;
import trellis.nmt.checkpoint.Checkpoint;
import trellis.nmt.checkpoint.ModelSpec;
import trellis.nmt.checkpoint.TextCodec;
import trellis.nmt.data.Example;
import trellis.nmt.model.Transformer;
import trellis.nmt.search.BeamSearch;
import trellis.nmt.search.Hypothesis;
import trellis.nmt.search.PairScorer;
import trellis.nmt.search.Request;
import trellis.nmt.search.SearchSettings;
import trellis.nmt.templates.TemplatePredictor;
import trellis.pipeline.corpus.Languages;
import trellis.pipeline.realtext.GuidedTranslator;
import trellis.pipeline.realtext.ModelText;
import trellis.pipeline.results.RunResults.GatedWord;
import trellis.pipeline.stages.ScoreStage;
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

  /**
   * A request as ids.
   *
   * @param parts in which it is translated: none if it is blank, and several if it is long
   * @param complete whether the output must end with the prefix
   */
  @SuppressWarnings("ArrayRecordComponent")
  private record EncodedLine(
      List<int[]> parts,
      int @Nullable [] template,
      int[] prefix,
      boolean complete,
      TranslationRequest request) {}

  /** One search: a part of a line, and a template for it with its log-probability. */
  @SuppressWarnings("ArrayRecordComponent")
  private record Attempt(
      int[] source,
      int @Nullable [] template,
      double templateLogProbability,
      EncodedLine sentence) {}

  private record Outcome(Attempt attempt, Hypothesis hypothesis) {
    /** The logarithm of equation 1. */
    double jointLogProbability() {
      return attempt.templateLogProbability() + hypothesis.logProbability();
    }
  }

  private final TextCodec codec;
  private final ModelSpec spec;
  private final ReentrantLock turn = new ReentrantLock();
  private final LineSplitter splitter;
  private final NeuralText text;
  private final SearchSettings settings;
  private final List<Transformer> models = new ArrayList<>();
  private final List<Runnable> cleanUp = new ArrayList<>();
  private final @Nullable TemplatePredictor predictor;
  private final BeamSearch search;
  private final boolean attentionMaps;

  /**
   * Loads checkpoints that share a vocabulary. The first one's predictor gives the templates.
   *
   * @param device stays the caller's to close
   * @param predictedTemplates how many to try for a line that brings none
   * @param attentionMaps whether each result has the first one's weights among its details
   */
  public NeuralTranslator(
      List<Checkpoint> members,
      Device device,
      SearchSettings settings,
      int predictedTemplates,
      boolean trustCode,
      boolean attentionMaps) {
    this.attentionMaps = attentionMaps;
    Checkpoint first = members.getFirst();
    codec = first.codec();
    spec = first.spec();
    this.settings = settings;
    text =
        new NeuralText(
            codec, Math.clamp(spec.longestSource(), NEVER_SPLIT, Transformer.MAX_POSITIONS / 3));
    splitter = new LineSplitter(codec, text.longest());
    try {
      for (Checkpoint member : members) {
        requireEnsemble(first, member);
        models.add(
            member.modelsOn(device, trustCode).load(member.weights(), member.takesTemplates()));
        cleanUp.add(models.getLast()::close);
      }
      if (first.predictor() != null && predictedTemplates > 0) {
        Transformer model = first.modelsOn(device, trustCode).load(first.predictor(), false);
        cleanUp.add(model::close);
        predictor =
            new TemplatePredictor(
                model, predictedTemplates, spec.lengthRatio(), spec.lengthLimit());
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
    if (!sameIds || !other.spec().languages().equals(first.spec().languages())) {
      throw new RunException(
          "%s and %s have different %s, so they cannot form an ensemble"
              .formatted(first.origin(), other.origin(), sameIds ? "languages" : "vocabularies"));
    }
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
    return spec.languages();
  }

  @Override
  public ModelText modelText() {
    return text;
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
    return () -> inTurn(() -> search(lines));
  }

  private EncodedLine encode(TranslationRequest request) {
    request.requireOnly(parts(takesTemplates()));
    int[] template =
        Lines.isBlank(request.template()) ? null : codec.encodeTypedTemplate(request.template());
    boolean complete = request.translation() != null;
    int[] prefix =
        request.translation() != null
            ? codec.encode(request.translation())
            : text.encodePrefix(request.prefix());
    List<String> tokens = codec.tokenizer().tokenize(request.source());
    int[] whole = codec.vocabulary().encode(tokens);
    if (template == null && prefix.length == 0 && !complete) {
      // What guidance asks of a line cannot be shared out among its parts.
      boolean guided =
          request.guidance().spares() && whole.length > 0 && whole.length <= 2 * text.longest();
      return new EncodedLine(
          guided ? List.of(whole) : splitter.split(tokens), null, prefix, false, request);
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
        prefix,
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

  private Supplier<List<List<TranslationResult>>> search(List<EncodedLine> sentences) {
    List<List<Attempt>> ofPart = attempts(sentences);
    List<List<Hypothesis>> found =
        search.search(ofPart.stream().flatMap(List::stream).map(this::request).toList());
    return () -> {
      Iterator<List<Hypothesis>> results = found.iterator();
      Iterator<List<Attempt>> parts = ofPart.iterator();
      List<List<List<Outcome>>> outcomes = new ArrayList<>();
      for (EncodedLine sentence : sentences) {
        int most = sentence.request().guidance().spares() ? Integer.MAX_VALUE : settings.nbest();
        outcomes.add(
            sentence.parts().stream()
                .map(_ -> choose(parts.next(), results).stream().limit(most).toList())
                .toList());
      }
      return outcomes.parallelStream().map(this::assemble).toList();
    };
  }

  private Request request(Attempt attempt) {
    EncodedLine of = attempt.sentence();
    Request request =
        Request.of(attempt.source(), spec.lengthRatio())
            .withTemplate(attempt.template())
            .withPrefix(of.prefix());
    if (of.complete()) {
      return request.withLengths(1, of.prefix().length + 1);
    }
    Request seeded = request.withSeed(of.request().seed());
    return of.parts().size() == 1 ? text.guide(seeded, of.request().guidance()) : seeded;
  }

  /** For each part of each sentence, the searches to make. */
  private List<List<Attempt>> attempts(List<EncodedLine> sentences) {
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
        attempts.add(
            predictions == null || sentence.template() != null
                ? List.of(new Attempt(part, sentence.template(), 0, sentence))
                : predictions.next().stream()
                    .map(t -> new Attempt(part, t.ids(), t.logProbability(), sentence))
                    .toList());
      }
    }
    return attempts;
  }

  /** The outcomes of the attempt whose best one is likeliest by equation 1. */
  private static List<Outcome> choose(List<Attempt> attempts, Iterator<List<Hypothesis>> results) {
    List<List<Outcome>> candidates = new ArrayList<>();
    for (Attempt attempt : attempts) {
      candidates.add(
          results.next().stream().map(hypothesis -> new Outcome(attempt, hypothesis)).toList());
    }
    return candidates.stream()
        .filter(outcomes -> !outcomes.isEmpty())
        .max(Comparator.comparingDouble(outcomes -> outcomes.getFirst().jointLogProbability()))
        .orElseThrow(
            () -> new RunException("the model's scores are not finite: its weights are damaged"));
  }

  /** Joins a line's parts. Its k-th translation is made of every part's k-th. */
  private List<TranslationResult> assemble(List<List<Outcome>> parts) {
    int count = parts.stream().mapToInt(List::size).min().orElse(1);
    List<TranslationResult> translations = new ArrayList<>();
    for (int rank = 0; rank < count; rank++) {
      IntStream.Builder ids = IntStream.builder();
      IntStream.Builder template = IntStream.builder();
      boolean guided = false;
      double logProbability = 0;
      double score = 0;
      for (List<Outcome> part : parts) {
        Outcome outcome = part.get(rank);
        IntStream.of(outcome.hypothesis().ids()).forEach(ids);
        if (outcome.attempt().template() != null) {
          IntStream.of(outcome.attempt().template()).forEach(template);
          guided = true;
        }
        logProbability += outcome.hypothesis().logProbability();
        score += outcome.hypothesis().score() / parts.size();
      }
      translations.add(
          new TranslationResult(
              codec.decode(ids.build().toArray()),
              score,
              logProbability,
              guided ? codec.decodeTemplate(template.build().toArray()) : null,
              attentionMaps ? Map.of("attention", attentionMaps(parts, rank)) : Map.of(),
              /* repaired= */ false));
    }
    return translations;
  }

  private List<TranslationResult.Detail> attentionMaps(List<List<Outcome>> parts, int rank) {
    var maps = new AttentionMaps(models.getFirst(), codec.vocabulary());
    List<TranslationResult.Detail> details = new ArrayList<>();
    for (List<Outcome> part : parts) {
      Attempt attempt = part.get(rank).attempt();
      int[] template = requireNonNullElse(attempt.template(), new int[0]);
      var example = new Example(attempt.source(), template, part.get(rank).hypothesis().ids());
      details.addAll(inTurn(() -> maps.of(example, attempt.template() != null)));
    }
    return details;
  }

  /** What the first model's gate did. */
  @Override
  public List<GatedWord> gates(String source, String template, String output) {
    var example =
        new Example(
            codec.encode(source), codec.encodeTypedTemplate(template), codec.encode(output));
    if (Stream.of(example.source(), example.template(), example.target())
        .anyMatch(ids -> ids.length >= Transformer.MAX_POSITIONS)) {
      return List.of();
    }
    double[] betas =
        inTurn(() -> PairScorer.score(models.getFirst(), List.of(example), true))
            .getFirst()
            .betas();
    List<GatedWord> words = new ArrayList<>();
    int piece = 0;
    for (String token : codec.tokenizer().tokenize(output)) {
      int end = piece + codec.vocabulary().encode(List.of(token)).length;
      words.add(
          new GatedWord(
              codec.inTemplate(token), Arrays.stream(betas, piece, end).average().orElse(1)));
      piece = end;
    }
    return words;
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
