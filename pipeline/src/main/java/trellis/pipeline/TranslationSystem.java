package trellis.pipeline;

import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import trellis.pipeline.corpus.TrainingCorpus;
import trellis.pipeline.export.ExportedModel;
import trellis.pipeline.realtext.GuidedTranslator;
import trellis.pipeline.results.RunResults;
import trellis.pipeline.settings.Flags;
import trellis.pipeline.translate.Sentence;
import trellis.runs.RunFolder;
import trellis.text.InputException;

/** One value of {@code --system}. The commands know a system through this alone. */
public interface TranslationSystem {
  /** A run whose settings have been judged, and that has not begun. */
  interface Plan {
    /**
     * Trains, or resumes. There are results if it went as far as its scores.
     *
     * @param siblings other runs, from which to take each stage that had the same inputs
     */
    Optional<RunResults> train(Resources resources, List<Path> siblings);
  }

  /** As typed, and as a run's settings record it. */
  String name();

  /** Whether it computes on a device, and so takes the flags that choose one. */
  boolean usesDevice();

  /** The parts that a request may bring beside its source. */
  Set<Sentence.Part> parts();

  /** Whether training can take the user's trees. */
  boolean learnsFromTrees();

  /** The records that declare its flags of {@code train}, with their defaults. */
  List<Record> trainDefaults();

  /** The records that declare its flags of {@code translate}, with their defaults. */
  List<Record> translateDefaults();

  /**
   * Judges a run's settings. If the folder holds a run, a flag that is left out keeps its value.
   *
   * @param lastStage the name of the stage to stop after
   */
  Plan plan(TrainingCorpus corpus, Path folder, String lastStage, Flags flags);

  /**
   * Loads a run or an exported model, or an ensemble of them, to give {@code nbest} results a line.
   */
  GuidedTranslator open(List<Path> models, int nbest, Flags flags, Resources resources);

  /** A run's model alone. */
  ExportedModel export(RunFolder run);

  /** The same with its corpus as a translation memory, if the run uses it as one. */
  default Optional<ExportedModel> exportWithMemory(RunFolder run) {
    return Optional.empty();
  }

  /** The stage of this name, for {@link #plan}. */
  static <S extends Enum<S>> S stage(Class<S> stages, String name) {
    List<String> names =
        Stream.of(stages.getEnumConstants()).map(s -> s.name().toLowerCase(Locale.ROOT)).toList();
    int index = names.indexOf(name.toLowerCase(Locale.ROOT));
    if (index < 0) {
      throw new InputException(
          "there is no stage \"%s\": use %s or %s"
              .formatted(
                  name,
                  String.join(", ", names.subList(0, names.size() - 2)),
                  names.get(names.size() - 2)));
    }
    return stages.getEnumConstants()[index];
  }
}
