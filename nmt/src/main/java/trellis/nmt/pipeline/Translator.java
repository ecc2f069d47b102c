package trellis.nmt.pipeline;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import trellis.kernels.Device;
import trellis.nmt.data.Example;
import trellis.nmt.model.Transformer;
import trellis.nmt.search.BeamSearch;
import trellis.nmt.search.Hypothesis;
import trellis.nmt.search.PairScorer;
import trellis.nmt.search.Request;
import trellis.runs.RunException;
import trellis.runs.RunFolder;
import trellis.text.InputException;
import trellis.text.Lines;
import trellis.text.subword.Vocabulary;

/** A trained run, or an ensemble of them, ready to translate. Any thread may call it. */
public final class Translator implements AutoCloseable {
  private static final int[] NOTHING = {};

  /** Lines up to this many pieces are translated whole, however short the training sentences. */
  private static final int NEVER_SPLIT = 32;

  /** One search: a part of a line, and a template for it with its log-probability. */
  @SuppressWarnings("ArrayRecordComponent")
  private record Attempt(
      int[] source, int @Nullable [] template, double templateLogProbability, Sentence sentence) {}

  private record Outcome(Attempt attempt, Hypothesis hypothesis) {
    /** The logarithm of equation 1. */
    double jointLogProbability() {
      return attempt.templateLogProbability() + hypothesis.logProbability();
    }
  }

  private final TextCodec codec;
  private final CorpusFacts facts;
  private final TranslateSettings settings;
  private final LineSplitter splitter;
  private final List<Transformer> models = new ArrayList<>();
  private final List<Runnable> cleanUp = new ArrayList<>();
  private final @Nullable TemplatePredictor predictor;
  private final BeamSearch search;

  /** Loads one run onto a device, which stays the caller's to close. */
  public static Translator open(Path run, Device device) {
    return new Translator(List.of(RunFolder.openReadOnly(run)), device, TranslateSettings.DEFAULT);
  }

  /** Loads runs that share a vocabulary. The first one's predictor gives the templates. */
  public Translator(List<RunFolder> runs, Device device, TranslateSettings settings) {
    RunFolder first = runs.getFirst();
    RunSettings described = RunSettings.ofFinished(first);
    this.settings = settings;
    codec = new TextCodec(first.read(Stored.VOCABULARY, Vocabulary::read), described.tokenized());
    facts = first.readJson(Stored.CORPUS_FACTS, CorpusFacts.class);
    splitter =
        new LineSplitter(
            codec, Math.clamp(facts.longestSource(), NEVER_SPLIT, Transformer.MAX_POSITIONS / 3));
    try {
      for (RunFolder run : runs) {
        RunSettings member = RunSettings.ofFinished(run);
        Recipe recipe = member.recipe();
        if (!run.checksum(Stored.VOCABULARY).equals(first.checksum(Stored.VOCABULARY))) {
          throw noEnsemble(first, run, "vocabularies");
        }
        if (!member.sourceLang().equals(described.sourceLang())
            || !member.targetLang().equals(described.targetLang())) {
          throw noEnsemble(first, run, "languages");
        }
        models.add(load(run, recipe, Stored.MODEL, recipe.templates() != null, device));
      }
      if (takesTemplates() && settings.predictedTemplates() > 0) {
        predictor =
            new TemplatePredictor(
                load(first, described.recipe(), Stored.PREDICTOR, false, device),
                settings.predictedTemplates(),
                facts.lengthRatio(),
                described.recipe().lengthLimit());
        cleanUp.add(predictor::close);
      } else {
        predictor = null;
      }
      search = new BeamSearch(models, codec.vocabulary().firstLabel(), settings.search());
      cleanUp.add(search::close);
    } catch (RuntimeException e) {
      close();
      throw e;
    }
  }

  private static RunException noEnsemble(RunFolder first, RunFolder other, String what) {
    return new RunException(
        "%s and %s have different %s, so they cannot form an ensemble"
            .formatted(first.path(), other.path(), what));
  }

  private Transformer load(
      RunFolder run, Recipe recipe, String name, boolean templates, Device device) {
    AttentionChoice attention = AttentionChoice.toTranslate(run, recipe, settings.trustCode());
    Transformer model =
        new Models(device, recipe.model(), codec.vocabulary().size(), attention)
            .load(run, name, templates);
    cleanUp.add(model::close);
    return model;
  }

  public boolean takesTemplates() {
    return models.getFirst().takesTemplates();
  }

  /** How many lines at a time keep the device busy. */
  public int batchSize() {
    return search.batchSize();
  }

  /** The best translation of each line. */
  public List<String> translate(List<String> lines) {
    return translatePrepared(lines.stream().map(line -> prepare(line, "", "")).toList()).stream()
        .map(best -> best.getFirst().text())
        .toList();
  }

  /**
   * Encodes a line. It does not wait for other threads' searches.
   *
   * @param template such as {@code if NP VP , we will VP .}; blank to have one predicted
   * @param prefix the words that the translation must start with; may be blank
   * @throws InputException if the template or the prefix cannot be used
   */
  public Sentence prepare(String line, String template, String prefix) {
    return prepare(line, typed(template), prefix.isEmpty() ? NOTHING : codec.encode(prefix), false);
  }

  /** Encodes a line whose only output is to be a given translation, with its score. */
  public Sentence prepareToScore(String line, String template, String translation) {
    return prepare(line, typed(template), codec.encode(translation), true);
  }

  private int @Nullable [] typed(String template) {
    if (Lines.isBlank(template)) {
      return null;
    }
    if (!takesTemplates()) {
      throw new InputException(
          "this run takes no templates: it was not trained with --system st-nmt");
    }
    return codec.encodeTypedTemplate(template);
  }

  Sentence prepare(String line, int @Nullable [] template, int[] prefix, boolean complete) {
    List<String> tokens = codec.tokenizer().tokenize(line);
    if (template == null && prefix.length == 0 && !complete) {
      return new Sentence(splitter.split(tokens), null, prefix, false);
    }
    int[] whole = codec.vocabulary().encode(tokens);
    if (Math.max(whole.length, Math.max(prefix.length, template == null ? 0 : template.length))
        >= Transformer.MAX_POSITIONS) {
      throw new InputException(
          "a line with a template, a prefix or a given translation is taken whole, so each must be"
              + " under "
              + Transformer.MAX_POSITIONS
              + " pieces");
    }
    return new Sentence(
        whole.length == 0 && prefix.length == 0 ? List.of() : List.of(whole),
        template,
        prefix,
        complete);
  }

  /** Each sentence's translations, best first, and at least one. */
  public List<List<Translation>> translatePrepared(List<Sentence> sentences) {
    return search(sentences).get();
  }

  /** Searches now, and leaves the turning of ids into text to whoever asks for the result. */
  synchronized Supplier<List<List<Translation>>> search(List<Sentence> sentences) {
    List<List<Attempt>> ofPart = attempts(sentences);
    List<List<Hypothesis>> found =
        search.search(ofPart.stream().flatMap(List::stream).map(this::request).toList());
    return () -> {
      Iterator<List<Hypothesis>> results = found.iterator();
      Iterator<List<Attempt>> parts = ofPart.iterator();
      List<List<List<Outcome>>> outcomes = new ArrayList<>();
      for (Sentence sentence : sentences) {
        outcomes.add(sentence.parts().stream().map(_ -> choose(parts.next(), results)).toList());
      }
      return outcomes.parallelStream().map(this::assemble).toList();
    };
  }

  private Request request(Attempt attempt) {
    Sentence of = attempt.sentence();
    Request request =
        Request.of(attempt.source(), facts.lengthRatio())
            .withTemplate(attempt.template())
            .withPrefix(of.prefix());
    return of.complete() ? request.withLengths(1, of.prefix().length + 1) : request;
  }

  /** For each part of each sentence, the searches to make. */
  private List<List<Attempt>> attempts(List<Sentence> sentences) {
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
    for (Sentence sentence : sentences) {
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
  private List<Translation> assemble(List<List<Outcome>> parts) {
    int count = parts.stream().mapToInt(List::size).min().orElse(1);
    List<Translation> translations = new ArrayList<>();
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
          new Translation(
              codec.decode(ids.build().toArray()),
              guided ? codec.decodeTemplate(template.build().toArray()) : null,
              logProbability,
              score));
    }
    return translations;
  }

  /** What the first model's gate did at each id of some translations. */
  synchronized List<PairScorer.Scored> inspect(List<Example> examples) {
    return PairScorer.score(models.getFirst(), examples, takesTemplates());
  }

  TextCodec codec() {
    return codec;
  }

  @Override
  public synchronized void close() {
    cleanUp.reversed().forEach(Runnable::run);
    cleanUp.clear();
  }
}
