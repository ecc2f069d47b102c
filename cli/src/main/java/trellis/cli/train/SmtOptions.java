package trellis.cli.train;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import trellis.cli.options.AlignOptions;
import trellis.cli.terminal.Terminal;
import trellis.nmt.pipeline.RunResults;
import trellis.smt.SmtData;
import trellis.smt.SmtPipeline;
import trellis.smt.SmtSettings;
import trellis.smt.rules.Grammar;
import trellis.smt.search.Beam;
import trellis.smt.search.Feature;
import trellis.smt.syntax.Binarization;
import trellis.smt.tuning.Tuner;
import trellis.text.InputException;

/** The options of {@code train} that only {@code --system tat} and {@code phrase} have. */
final class SmtOptions {
  private static final String DEFAULT = " (default: ${DEFAULT-VALUE}).";

  @Mixin AlignOptions alignment = new AlignOptions();

  @Option(
      names = "--links",
      paramLabel = "FILE",
      description = "Your own word links of the training text, which must be --tokenized.")
  @Nullable Path links;

  @Option(
      names = "--binarize",
      paramLabel = "SIDE",
      description = "Split wide nodes: ${COMPLETION-CANDIDATES}" + DEFAULT)
  Binarization binarization = SmtSettings.Training.DEFAULT.binarization();

  @Option(names = "--height", paramLabel = "N", description = "A template's most levels" + DEFAULT)
  int height = Grammar.Limits.DEFAULT.height();

  @Option(
      names = "--children",
      paramLabel = "N",
      description = "The most children of a template's node" + DEFAULT)
  int children = Grammar.Limits.DEFAULT.children();

  @Option(
      names = "--phrase-length",
      paramLabel = "N",
      description = "A bilingual phrase's most words; 0 for no phrases" + DEFAULT)
  int phraseLength = Grammar.Limits.DEFAULT.phraseLength();

  @Option(
      names = "--lm-order",
      paramLabel = "N",
      description = "Of the language models that the run estimates" + DEFAULT)
  int lmOrder = SmtSettings.Training.DEFAULT.lmOrder();

  @Option(
      names = "--lm-text",
      paramLabel = "FILE",
      description = "Target-language text, for one more language model. Repeatable.")
  List<Path> lmTexts = new ArrayList<>();

  @Option(
      names = "--lm",
      paramLabel = "FILE",
      description = "One more language model, as ARPA. Repeatable.")
  List<Path> arpaModels = new ArrayList<>();

  @Option(
      names = "--features",
      split = ",",
      paramLabel = "NAME",
      description = "Use only these of h1 to h7, default, phrase, rare, parse and distortion.")
  List<String> features = new ArrayList<>();

  @Option(
      names = "--forest",
      paramLabel = "K",
      description = "Translate a forest, with up to K more parses of each sentence.")
  int forest;

  @Option(
      names = "--forest-words",
      paramLabel = "N",
      description = "A longer sentence keeps its one tree" + DEFAULT)
  int forestWords = SmtSettings.Search.DEFAULT_FOREST_WORDS;

  @Option(
      names = "--no-fluency",
      description = "Never edit a tat run's output with phrases, even if validation BLEU rises.")
  boolean noFluency;

  @Option(
      names = "--rule-limit",
      paramLabel = "N",
      description = "The targets tried for a fragment or phrase" + DEFAULT)
  int ruleLimit = Beam.DEFAULT.rules();

  @Option(
      names = "--threshold",
      paramLabel = "X",
      description = "Drop candidates this far below the best" + DEFAULT)
  double threshold = Beam.DEFAULT.threshold();

  @Option(
      names = "--distortion-limit",
      paramLabel = "N",
      description = "The phrase system's longest jump" + DEFAULT)
  int distortionLimit = Beam.DEFAULT.distortion();

  @Option(names = "--tune-rounds", paramLabel = "N", description = "The most rounds" + DEFAULT)
  int rounds = Tuner.Settings.DEFAULT.rounds();

  @Option(
      names = "--tune-nbest",
      paramLabel = "N",
      description = "A sentence's hypotheses in each round" + DEFAULT)
  int nbest = Tuner.Settings.DEFAULT.nbest();

  @Option(
      names = "--tune-restarts",
      paramLabel = "N",
      description = "Random starting points in each round" + DEFAULT)
  int restarts = Tuner.Settings.DEFAULT.restarts();

  @Option(
      names = "--tune-sentences",
      paramLabel = "N",
      description = "Tune on only N validation sentences, evenly spread.")
  int sentences;

  /** Trains a run. {@code shared} holds the options that the neural systems also have. */
  void train(
      String system,
      CorpusOptions corpus,
      NmtOptions shared,
      Path out,
      @Nullable String stopAfter,
      List<Path> reuse,
      int threads,
      Terminal terminal) {
    var data =
        new SmtData(
            split(corpus.train, corpus.treesOf(0)),
            split(corpus.valid, corpus.treesOf(1)),
            corpus.test.isEmpty() ? null : split(corpus.test, corpus.treesOf(2)),
            links,
            lmTexts,
            arpaModels);
    var options =
        new SmtPipeline.Options(threads, lastStage(stopAfter), reuse, terminal.err()::println);
    List<RunResults.Scores> scores =
        SmtPipeline.train(settings(system, corpus, shared), data, out, options).stream()
            .map(
                set ->
                    new RunResults.Scores(
                        set.split(),
                        "",
                        set.bleu().value(),
                        set.chrf().value(),
                        set.bleu().signature(),
                        0))
            .toList();
    if (!scores.isEmpty()) {
      TrainCommand.print(new RunResults(scores, List.of()), terminal);
    }
  }

  SmtSettings settings(String system, CorpusOptions corpus, NmtOptions shared) {
    List<Feature> used =
        features.isEmpty()
            ? SmtSettings.defaultFeatures(system, phraseLength > 0, forest > 0)
            : features.stream().map(Feature::named).toList();
    boolean fluency = !noFluency && phraseLength > 0 && system.equals(SmtSettings.TAT);
    var limits = new Grammar.Limits(height, children, phraseLength);
    int size = Objects.requireNonNullElse(shared.search.beam, Beam.DEFAULT.size());
    var beam = new Beam(size, ruleLimit, threshold, distortionLimit);
    return new SmtSettings(
        system,
        corpus.sourceLang,
        corpus.targetLang,
        corpus.tokenized,
        Objects.requireNonNullElse(shared.maxLength, SmtSettings.DEFAULT_MAX_LENGTH),
        Objects.requireNonNullElse(shared.seed, 1L),
        new SmtSettings.Training(alignment.settings(), binarization, limits, lmOrder),
        new SmtSettings.Search(used, beam, forest, forestWords, fluency),
        new Tuner.Settings(rounds, nbest, restarts, sentences));
  }

  private static SmtData.Split split(List<Path> files, @Nullable Path trees) {
    return new SmtData.Split(files.getFirst(), files.subList(1, files.size()), trees);
  }

  private static SmtPipeline.Stage lastStage(@Nullable String name) {
    try {
      return name == null
          ? SmtPipeline.Stage.SCORE
          : SmtPipeline.Stage.valueOf(name.toUpperCase(Locale.ROOT));
    } catch (IllegalArgumentException e) {
      throw new InputException(
          "there is no stage \"" + name + "\": use parse, align, rules, lm or tune");
    }
  }
}
