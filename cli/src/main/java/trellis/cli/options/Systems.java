package trellis.cli.options;

import static java.util.stream.Collectors.joining;

import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import trellis.nmt.pipeline.ModelFolder;
import trellis.nmt.systems.LanguageModelSystem;
import trellis.nmt.systems.NeuralSystem;
import trellis.pipeline.TranslationSystem;
import trellis.runs.RunException;
import trellis.runs.RunFolder;
import trellis.smt.StatisticalSystem;
import trellis.text.InputException;

/** The translation systems, by the names that {@code --system} takes. */
public final class Systems {
  /** The first is the default. */
  public static final List<TranslationSystem> ALL =
      List.of(
          NeuralSystem.TRANSFORMER,
          NeuralSystem.ST_NMT,
          new LanguageModelSystem(),
          StatisticalSystem.TAT,
          StatisticalSystem.PHRASE);

  private Systems() {}

  public static TranslationSystem named(String name) {
    return find(name)
        .orElseThrow(
            () ->
                new InputException("there is no system \"" + name + "\": use " + list(ALL, "or")));
  }

  /** The system that opens a run, an exported model or a Hugging Face one. */
  public static TranslationSystem ofModel(Path model) {
    return new ModelFolder(model).isHuggingFace()
        ? NeuralSystem.TRANSFORMER
        : of(RunFolder.openReadOnly(model));
  }

  /** The system of a run, or of an exported model. */
  public static TranslationSystem of(RunFolder model) {
    String name = model.settings().path("system").asText();
    return find(name)
        .orElseThrow(
            () ->
                new RunException(
                    model.path()
                        + " holds a '"
                        + name
                        + "' run, which this Trellis does not know"));
  }

  private static Optional<TranslationSystem> find(String name) {
    return ALL.stream().filter(system -> system.name().equals(name)).findAny();
  }

  /** Such as {@code tat and phrase}. */
  static String list(List<TranslationSystem> systems, String conjunction) {
    String names = systems.stream().map(TranslationSystem::name).collect(joining(", "));
    return names.replaceFirst(", (?=[^,]*$)", " " + conjunction + " ");
  }
}
