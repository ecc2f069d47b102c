package trellis.nmt.retrieval;

import static trellis.nmt.retrieval.RetrievalStages.TRAIN;
import static trellis.nmt.retrieval.RetrievalStages.VALID;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import trellis.nmt.checkpoint.Retrieval;
import trellis.nmt.checkpoint.Stored;
import trellis.nmt.checkpoint.TextCodec;
import trellis.nmt.data.SentenceFile;
import trellis.nmt.data.Sentences;
import trellis.pipeline.Resources;
import trellis.pipeline.StatisticalTools;
import trellis.pipeline.TranslationSystem;
import trellis.pipeline.corpus.CorpusSplit;
import trellis.pipeline.corpus.TrainingCorpus;
import trellis.pipeline.progress.ProgressLog;
import trellis.pipeline.settings.Flags;
import trellis.pipeline.translate.LineTranslator;
import trellis.runs.Outputs;
import trellis.runs.RunFolder;
import trellis.text.InputException;
import trellis.text.Lines;

/**
 * Trains the system that writes drafts. It repeats its own training set almost perfectly, and a
 * model that saw such drafts would never learn to correct one. So each fold of the training set is
 * drafted by a system of the other folds.
 */
final class DraftStages {
  private static final int FOLDS = 4;

  /**
   * Light tuning and a narrow beam, since five systems are trained and the whole corpus drafted.
   */
  private static final Flags FLAGS =
      new Flags(
          Map.of("--tune-sentences", 400, "--tune-rounds", 4, "--tune-restarts", 3, "--beam", 30));

  private interface RunUse {
    void accept(RunFolder trained, Path scratch) throws IOException;
  }

  private final RetrievalStages stages;
  private final String system;
  private final TranslationSystem trainer;
  private final RunFolder run;
  private final Sentences sources;
  private final ProgressLog progress;
  private final Resources resources;

  DraftStages(RetrievalStages stages, String system) {
    this.stages = stages;
    this.system = system;
    trainer = StatisticalTools.load().systemThatParsesOnce(system);
    run = stages.shared().folder();
    sources = stages.sentences(TRAIN, "source");
    Resources given = stages.resources();
    progress = given.progress();
    resources = new Resources(given.threads(), given.device(), progress);
  }

  void run() {
    Retrieval parent = stages.parent();
    if (parent != null && parent.takesDrafts()) {
      var drafts = Retrieval.ofDrafts(parent.run());
      stage(
          "draft system",
          Stored.checksums(drafts.run(), drafts.files(false)),
          outputs -> drafts.copy(false, outputs));
      draftWithStoredSystem(TRAIN);
    } else {
      IntStream.range(0, FOLDS).forEach(this::draftFold);
      List<String> folds = IntStream.range(0, FOLDS).mapToObj(DraftStages::foldFile).toList();
      stage("draft train", Stored.checksums(run, folds), outputs -> merge(folds, outputs));
      stage("draft system", system, this::storeSystem);
    }
    draftWithStoredSystem(VALID);
  }

  private void stage(String name, Object key, RunFolder.Producer producer) {
    List<String> data =
        List.of(
            Stored.VOCABULARY,
            Stored.ids(TRAIN, "source"),
            Stored.ids(TRAIN, "target"),
            Stored.ids(VALID, "source"),
            Stored.ids(VALID, "target"));
    stages
        .shared()
        .stage(
            name,
            List.of(key, Stored.checksums(run, data), stages.writer().lengthLimit()),
            producer);
  }

  /** Copies of a sentence share a fold. */
  private int foldOf(int pair) {
    return new SplittableRandom(Arrays.hashCode(sources.get(pair))).nextInt(FOLDS);
  }

  private static String foldFile(int fold) {
    return Stored.ids(TRAIN, "draft-fold" + (fold + 1));
  }

  private void draftFold(int fold) {
    stage(
        "draft fold " + (fold + 1),
        system,
        outputs -> {
          progress.log(
              "Training %s for the drafts of fold %d of %d".formatted(system, fold + 1, FOLDS));
          train(
              pair -> foldOf(pair) != fold,
              outputs,
              (trained, _) -> {
                try (LineTranslator translator =
                    trainer.open(List.of(trained.path()), 1, Flags.NONE, resources)) {
                  draft(
                      translator,
                      sources,
                      pair -> foldOf(pair) == fold,
                      outputs.file(foldFile(fold)));
                }
              });
        });
  }

  private void merge(List<String> folds, Outputs outputs) throws IOException {
    List<Sentences> drafts = folds.stream().map(name -> Stored.sentences(run, name)).toList();
    int[] next = new int[FOLDS];
    try (var file = new SentenceFile.Writer(outputs.file(RetrievalStages.drafts(TRAIN)))) {
      for (int pair = 0; pair < sources.size(); pair++) {
        int fold = foldOf(pair);
        file.add(drafts.get(fold).get(next[fold]++));
      }
    }
  }

  private void storeSystem(Outputs outputs) throws IOException {
    progress.log("Training " + system + " for the drafts of new text");
    train(
        _ -> true,
        outputs,
        (trained, scratch) -> {
          Path model = scratch.resolve("model");
          trainer.export(trained).write(model);
          List<String> names = RunFolder.openReadOnly(model).names();
          for (String name : Stream.concat(Stream.of("manifest.json"), names.stream()).toList()) {
            Files.move(model.resolve(name), outputs.file(Retrieval.DRAFT + "/" + name));
          }
        });
  }

  private void draftWithStoredSystem(String split) {
    var stored = Retrieval.ofDrafts(run);
    stage(
        "draft " + split,
        Stored.checksums(run, stored.files(false)),
        outputs -> {
          try (LineTranslator translator = stored.openDrafts(resources)) {
            Path file = outputs.file(RetrievalStages.drafts(split));
            draft(translator, stages.sentences(split, "source"), _ -> true, file);
          }
        });
  }

  private void draft(LineTranslator translator, Sentences all, IntPredicate chosen, Path to)
      throws IOException {
    int[] pairs = IntStream.range(0, all.size()).filter(chosen).toArray();
    try (var file = new SentenceFile.Writer(to);
        ProgressLog.Task task = progress.begin("Drafting", 0, pairs.length)) {
      for (int first = 0, end; first < pairs.length; first = end) {
        end = Math.min(pairs.length, first + translator.batchSize());
        List<String> lines = text(all, "source", Arrays.stream(pairs, first, end));
        Retriever.draft(translator, stages.writer(), lines).forEach(file::add);
        task.advanceTo(end);
      }
    }
  }

  /** Trains on some of the pairs, in a folder that lasts for as long as {@code use} runs. */
  private void train(IntPredicate chosen, Outputs outputs, RunUse use) throws IOException {
    if (IntStream.range(0, sources.size()).noneMatch(chosen)) {
      throw new InputException("drafts need more training pairs than these " + sources.size());
    }
    Path scratch = outputs.scratchFolder();
    var corpus =
        new TrainingCorpus(
            stages.corpus().languages(),
            write(TRAIN, chosen, scratch),
            write(VALID, _ -> true, scratch),
            null);
    Path folder = scratch.resolve("run");
    trainer.plan(corpus, folder, "tune", FLAGS).train(resources, List.of());
    use.accept(RunFolder.openReadOnly(folder), scratch);
  }

  private CorpusSplit write(String split, IntPredicate chosen, Path folder) throws IOException {
    for (String side : List.of("source", "target")) {
      Sentences all = stages.sentences(split, side);
      Lines.write(
          folder.resolve(split + "." + side),
          text(all, side, IntStream.range(0, all.size()).filter(chosen)));
    }
    return CorpusSplit.of(
        split, folder.resolve(split + ".source"), List.of(folder.resolve(split + ".target")), null);
  }

  private List<String> text(Sentences all, String side, IntStream pairs) {
    TextCodec codec = stages.writer().codec();
    return pairs
        .mapToObj(all::get)
        .map(side.equals("source") ? codec::decodeSource : codec::decode)
        .toList();
  }
}
