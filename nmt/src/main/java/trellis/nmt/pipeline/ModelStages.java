package trellis.nmt.pipeline;

import static trellis.nmt.pipeline.TrainingSets.TRAIN;
import static trellis.nmt.pipeline.TrainingSets.VALID;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import trellis.engine.HostTensor;
import trellis.engine.Safetensors;
import trellis.engine.ranks.Ranks;
import trellis.nmt.Monitor;
import trellis.nmt.checkpoint.Checkpoint;
import trellis.nmt.checkpoint.CorpusFacts;
import trellis.nmt.checkpoint.Models;
import trellis.nmt.checkpoint.Stored;
import trellis.nmt.checkpoint.StoredWeights;
import trellis.nmt.checkpoint.TextCodec;
import trellis.nmt.checkpoint.Weights;
import trellis.nmt.data.Examples;
import trellis.nmt.data.Sentences;
import trellis.nmt.encoding.SentenceWriters;
import trellis.nmt.model.Transformer;
import trellis.nmt.retrieval.Ranking;
import trellis.nmt.retrieval.RetrievalStages;
import trellis.nmt.templates.SharedPrediction;
import trellis.nmt.templates.TemplatePredictor;
import trellis.nmt.training.Checkpoints;
import trellis.nmt.training.Schedule;
import trellis.nmt.training.Trainer;
import trellis.nmt.training.TrainingJob;
import trellis.nmt.training.UpdateProfile;
import trellis.pipeline.stages.SharedRun;
import trellis.runs.RunFolder;

/** The stages that train a model, and the one between them that predicts templates. */
final class ModelStages {
  static final String PRETRAINED = "pretrained";
  private static final int LEAST_INTERVAL = 5;

  private final SharedRun shared;
  private final RunFolder run;
  private final Ranks ranks;
  private final Recipe recipe;
  private final TextCodec codec;
  private final CorpusFacts facts;
  private final Models models;
  private final @Nullable Checkpoint parent;
  private final RetrievalStages retrieval;
  private final Monitor monitor;
  private final TrainingSets sets;

  ModelStages(
      SharedRun shared,
      Recipe recipe,
      TextCodec codec,
      Models models,
      @Nullable Checkpoint parent,
      RetrievalStages retrieval,
      Monitor monitor) {
    this.shared = shared;
    this.run = shared.folder();
    this.ranks = shared.ranks();
    this.recipe = recipe;
    this.codec = codec;
    this.facts = run.readJson(Stored.CORPUS_FACTS, CorpusFacts.class);
    this.models = models;
    this.parent = parent;
    this.retrieval = retrieval;
    this.monitor = monitor;
    sets = new TrainingSets(run, recipe, codec, retrieval);
  }

  /** Trains a plain Transformer in both directions, for the run's other models to start from. */
  void pretrain() {
    if (recipe.bidirectionalUpdates() > 0) {
      Schedule schedule = recipe.schedule().lasting(recipe.bidirectionalUpdates());
      train(
          PRETRAINED,
          false,
          List.of(schedule),
          () ->
              plainJob(
                  PRETRAINED,
                  sets.pairs(TRAIN).bothDirections(),
                  sets.pairs(VALID).bothDirections(),
                  schedule,
                  from(parent == null ? null : parent.weights()),
                  null));
    }
  }

  /** Trains the model of templates, and with held-out predictions one more for each half. */
  void trainPredictors(TemplateSettings settings) {
    if (ranks.isWriter() && !run.has(Stored.PREDICTOR)) {
      // The translation model is the larger one, and its batch must not fail to fit days from now.
      try (Transformer model = forTraining(true)) {
        new Trainer(model, previewJob(), run, Ranks.ALONE, monitor).close();
      }
    }
    trainPredictor("predictor", () -> sets.templatePairs(TRAIN));
    for (int half = 0; settings.heldOut() && half < 2; half++) {
      int other = 1 - half;
      trainPredictor(
          heldOutPhase(half),
          () -> {
            Examples all = sets.templatePairs(TRAIN);
            return all.size() < 2
                ? all
                : all.subset((all.size() + 1 - other) / 2, i -> 2 * i + other);
          });
    }
  }

  private void trainPredictor(String phase, Supplier<Examples> examples) {
    Consumer<Transformer> inherited =
        parent == null || parent.predictor() == null ? null : from(parent.predictor());
    Consumer<Transformer> start = inherited != null ? inherited : start();
    train(
        phase,
        false,
        List.of(
            recipe.schedule(),
            run.checksum(Stored.referenceTemplates(TRAIN, 0)),
            run.checksum(Stored.referenceTemplates(VALID, 0))),
        () ->
            plainJob(
                phase, examples.get(), sets.templatePairs(VALID), schedule(), start, inherited));
  }

  private static String heldOutPhase(int half) {
    return "predictor-without-half" + (half + 1);
  }

  /** Predicts the templates of the training and validation sets. */
  void predictTemplates(TemplateSettings settings) {
    List<String> ofTrain =
        settings.heldOut() ? List.of(heldOutPhase(0), heldOutPhase(1)) : List.of("predictor");
    predict(TRAIN, ofTrain, settings.topK());
    predict(VALID, List.of("predictor"), 1);
  }

  /** The predictors take the sentences in turn. */
  private void predict(String split, List<String> predictors, int topK) {
    var prediction =
        new SharedPrediction(
            predictors.stream()
                .<Supplier<Transformer>>map(
                    phase -> () -> models.load(new StoredWeights(run, phase), false))
                .toList(),
            model -> new TemplatePredictor(model, topK, facts.lengthRatio(), recipe.lengthLimit()),
            topK,
            ranks,
            monitor);
    shared.stage(
        "predict " + split,
        List.of(
            Stored.checksums(run, predictors.stream().map(Stored::weights).toList()),
            run.checksum(Stored.ids(split, "source")),
            topK),
        outputs -> {
          try (var writers = new SentenceWriters(outputs, predictedNames(split, topK))) {
            prediction.run(split, sets.sentences(split, "source"), writers::add);
          }
        },
        () -> prediction.run(split, sets.sentences(split, "source"), _ -> {}));
  }

  private static List<String> predictedNames(String split, int topK) {
    return IntStream.range(0, topK)
        .mapToObj(rank -> Stored.predictedTemplates(split, rank))
        .toList();
  }

  /**
   * Finds the matches and the drafts of the training and validation sets, if they are to have any.
   */
  void retrieveTemplates() {
    if (recipe.templates() != null) {
      retrieval.run(recipe.templates().draftSystem());
    }
  }

  void trainTranslator() {
    TemplateSettings settings = recipe.templates();
    if (recipe.plainText()) {
      Consumer<Transformer> inherited = parent == null ? null : start();
      train(
          "model",
          false,
          List.of(recipe.schedule()),
          () ->
              plainJob(
                  "model", sets.pairs(TRAIN), sets.pairs(VALID), schedule(), start(), inherited));
      return;
    }
    if (settings == null) {
      train(
          "model",
          false,
          List.of(recipe.schedule()),
          () -> translatorJob(sets.pairs(TRAIN), sets.pairs(VALID)));
      return;
    }
    List<String> predicted = predictedNames(TRAIN, settings.topK());
    List<Object> key = new ArrayList<>(List.of(recipe.schedule(), settings));
    if (settings.predicts()) {
      key.add(run.checksum(Stored.predictedTemplates(VALID, 0)));
      key.add(Stored.checksums(run, predicted));
      key.add(run.checksum(Stored.referenceTemplates(TRAIN, 0)));
    }
    key.addAll(retrieval.checksums());
    train(
        "model",
        hasTemplateEncoder(),
        key,
        () ->
            translatorJob(
                retrieval.addTo(sets.mixed(settings, predicted), TRAIN, recipe.seed()),
                sets.templatedValid(settings)));
    if (settings.retrieves() && hasTemplateEncoder()) {
      tuneRanking(settings);
    }
  }

  private boolean hasTemplateEncoder() {
    return recipe.templates() != null && !retrieval.inPrompt();
  }

  private void tuneRanking(TemplateSettings settings) {
    shared.stage(
        "ranking",
        List.of(run.checksum(Stored.MODEL), retrieval.checksums()),
        outputs -> {
          try (Transformer model = models.load(new StoredWeights(run, "model"), true)) {
            outputs.json(
                Ranking.FILE,
                new Validation(sets.templatedValid(settings), codec, facts)
                    .ranking(model, retrieval.writer()));
          }
        });
  }

  /** Times the operations of one update of the translation model. Nothing is saved. */
  UpdateProfile profile() {
    keepBase();
    retrieveTemplates();
    try (Transformer model = forTraining(hasTemplateEncoder());
        Trainer trainer = new Trainer(model, previewJob(), run, Ranks.ALONE, monitor)) {
      return trainer.profile();
    }
  }

  /** The translation model's job, with references standing in for templates not yet predicted. */
  private TrainingJob previewJob() {
    TemplateSettings settings = recipe.templates();
    Examples train =
        settings == null
            ? sets.pairs(TRAIN)
            : retrieval.addTo(
                sets.mixed(settings, List.of(Stored.referenceTemplates(TRAIN, 0))),
                TRAIN,
                recipe.seed());
    return plainJob("preview", train, sets.pairs(VALID), recipe.schedule(), from(null), null);
  }

  private TrainingJob translatorJob(Examples train, Examples valid) {
    double alpha = recipe.templates() == null ? 1 : recipe.templates().alpha();
    return new TrainingJob(
        "model",
        sets.framed(train),
        sets.framed(valid),
        schedule(),
        alpha,
        recipe.seed(),
        start(),
        parent == null ? null : from(parent.weights()),
        new Validation(valid, codec, facts)::of);
  }

  private TrainingJob plainJob(
      String phase,
      Examples train,
      Examples valid,
      Schedule schedule,
      Consumer<Transformer> start,
      @Nullable Consumer<Transformer> inherited) {
    return new TrainingJob(
        phase,
        sets.framed(train),
        sets.framed(valid),
        schedule,
        1,
        recipe.seed(),
        start,
        inherited,
        _ -> Map.of());
  }

  /**
   * A few hundred pairs are overlearnt within a few passes, so fine-tuning validates after each.
   */
  private Schedule schedule() {
    Schedule schedule = recipe.schedule();
    if (parent == null) {
      return schedule;
    }
    Sentences targets = sets.sentences(TRAIN, "target");
    long tokens =
        IntStream.range(0, targets.size()).mapToLong(i -> targets.get(i).length + 1).sum();
    long perUpdate = (long) schedule.maxTokens() * schedule.updateFreq() * ranks.count();
    return schedule.validatingEvery(
        Math.clamp(tokens / perUpdate, LEAST_INTERVAL, Integer.MAX_VALUE));
  }

  private void train(String phase, boolean templates, List<?> settings, Supplier<TrainingJob> job) {
    List<String> data = new ArrayList<>(List.of(Stored.VOCABULARY));
    List.of(TRAIN, VALID)
        .forEach(
            split ->
                data.addAll(sets.sides().stream().map(side -> Stored.ids(split, side)).toList()));
    if (recipe.bidirectionalUpdates() > 0 && !phase.equals(PRETRAINED)) {
      data.add(Stored.weights(PRETRAINED));
    }
    shared.stage(
        phase,
        List.of(
            settings,
            recipe.attention() == null
                ? recipe.model()
                : List.of(recipe.model(), recipe.attention()),
            recipe.seed(),
            Stored.checksums(run, data),
            parent == null ? "" : parent.weights().checksum()),
        outputs -> {
          Safetensors.write(outputs.file(Stored.weights(phase)), fit(templates, job.get()));
          outputs.json(Stored.finishedAt(phase), Checkpoints.updatesOf(run).getOrDefault(phase, 0));
        },
        () -> fit(templates, job.get()));
  }

  private Map<String, HostTensor> fit(boolean templates, TrainingJob job) {
    try (Transformer model = forTraining(templates);
        Trainer trainer = new Trainer(model, job, run, ranks, monitor)) {
      return trainer.train();
    }
  }

  /** A model whose weights are yet to come, but for any that are frozen. */
  private Transformer forTraining(boolean templates) {
    Transformer model = models.create(templates, recipe.schedule().trainedParts());
    try {
      if (hasAdapters()) {
        new StoredWeights(run, Stored.BASE).use(model::freezeBase);
      }
      return model;
    } catch (RuntimeException e) {
      model.close();
      throw e;
    }
  }

  private boolean hasAdapters() {
    return recipe.schedule().lora().rank() > 0;
  }

  /** A run with adapters keeps its parent's weights, so that it is whole without that folder. */
  void keepBase() {
    if (parent != null && hasAdapters()) {
      Weights weights = parent.weights();
      shared.stage(
          "base",
          List.of(weights.checksum()),
          outputs -> {
            Path file = outputs.file(Stored.weights(Stored.BASE));
            weights.use(
                tensors -> {
                  try {
                    Safetensors.writeCompactly(file, new TreeMap<>(tensors));
                  } catch (IOException e) {
                    throw new UncheckedIOException(e);
                  }
                });
          });
    }
  }

  private Consumer<Transformer> start() {
    return from(
        recipe.bidirectionalUpdates() > 0
            ? new StoredWeights(run, PRETRAINED)
            : parent == null ? null : parent.weights());
  }

  /** Gives a model these weights, or random ones. */
  private Consumer<Transformer> from(@Nullable Weights weights) {
    // New adapters add nothing, so with them the model is its parent.
    return weights == null || hasAdapters()
        ? model -> model.parameters().initialize(recipe.seed())
        : model -> Models.inherit(model, weights, recipe.seed());
  }
}
