package trellis.smt;

import static trellis.smt.SmtData.TRAIN;

import java.nio.file.Path;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import trellis.parsing.Parsers;
import trellis.parsing.TreeReader;
import trellis.runs.RunFolder;
import trellis.smt.align.Aligner;
import trellis.smt.align.Links;
import trellis.smt.lm.Arpa;
import trellis.smt.lm.KneserNey;
import trellis.smt.lm.LanguageModel;
import trellis.smt.rules.Grammar;
import trellis.smt.storage.Workspace;
import trellis.text.InputException;
import trellis.text.LineReader;
import trellis.text.Lines;
import trellis.text.scoring.Score;

/** Goes from raw text to a tuned, scored run, in stages that a second call does not repeat. */
public final class SmtPipeline {
  /** The stages, in order. */
  public enum Stage {
    PARSE,
    ALIGN,
    RULES,
    LM,
    TUNE,
    SCORE
  }

  /**
   * How to go about it. None of this changes a result.
   *
   * @param reuse other runs, from which to take each stage that had the same inputs
   * @param log takes lines of progress
   */
  public record Options(int threads, Stage stopAfter, List<Path> reuse, Consumer<String> log) {}

  /** The scores of {@code valid} or {@code test}. */
  public record Result(String split, Score bleu, Score chrf) {}

  private final SmtSettings settings;
  private final SmtData data;
  private final Inputs inputs;

  private final RunFolder run;
  private final Workspace workspace;
  private final Stages stages;
  private final Evaluation evaluation;
  private @Nullable Bitext bitext;

  private SmtPipeline(
      StoredRun stored, SmtData data, Inputs inputs, RunFolder run, Workspace workspace) {
    this.settings = stored.smt();
    this.data = data;
    this.inputs = inputs;

    this.run = run;
    this.workspace = workspace;
    stages = new Stages(run, workspace.log());
    evaluation = new Evaluation(stored, inputs, run, workspace);
  }

  /** Trains into a folder, or resumes there. Returns no scores if it is stopped before them. */
  public static List<Result> train(
      SmtSettings settings, SmtData data, Path folder, Options options) {
    var workspace = new Workspace(options.threads(), folder, options.log());
    if (data.links() != null && !settings.tokenized()) {
      throw new InputException("links count tokens, so they need text that is tokenised already");
    }
    var inputs = new Inputs(data);
    int models = 1 + data.lmTexts().size() + data.arpaModels().size();
    var stored =
        new StoredRun(
            settings.system(),
            settings.sourceLang(),
            settings.targetLang(),
            settings.tokenized(),
            StoredRun.VERSION,
            settings,
            models,
            inputs.texts(),
            inputs.extras());
    boolean untreed = data.splits().values().stream().anyMatch(split -> split.trees() == null);
    if (settings.search().forest() > 0 || (settings.parses() && untreed)) {
      Parsers.require(settings.sourceLang());
    }

    // Until the run is tuned, a mended file of trees or links may take the place of a faulty one.
    boolean tuned = RunFolder.holdsRun(folder) && RunFolder.openReadOnly(folder).has(Weights.FILE);
    Set<String> mayChange = tuned ? Set.of() : Set.of("extras");
    try (RunFolder run = RunFolder.openForTraining(folder, stored, mayChange)) {
      run.shareStagesOf(options.reuse(), options.log());
      return new SmtPipeline(stored, data, inputs, run, workspace).runUpTo(options.stopAfter());
    }
  }

  private List<Result> runUpTo(Stage last) {
    for (Stage stage : Stage.values()) {
      switch (stage) {
        case PARSE -> prepare();
        case ALIGN -> align();
        case RULES -> extract();
        case LM -> buildLanguageModels();
        case TUNE -> evaluation.tune(data.valid());
        case SCORE -> {
          return evaluation.score(data.heldOut());
        }
      }
      if (stage == last) {
        break;
      }
    }
    return List.of();
  }

  /** The parser's models are large, and go with the preparation when it ends. */
  private void prepare() {
    var preparation = new Preparation(settings, workspace);
    data.splits()
        .forEach(
            (name, split) -> {
              int longest = name.equals(TRAIN) ? settings.maxLength() : Integer.MAX_VALUE;
              Object trees =
                  split.trees() == null ? settings.system() : inputs.checksum(split.trees());
              stages.run(
                  "parse-" + name,
                  List.of(
                      inputs.checksum(split.source()),
                      trees,
                      settings.sourceLang(),
                      settings.tokenized(),
                      longest),
                  files -> preparation.source(name, split, longest, files));
              SmtSettings.Search search = settings.search();
              if (search.forest() > 0 && !name.equals(TRAIN)) {
                stages.run(
                    "forest-" + name,
                    List.of(
                        run.checksum(name + ".trees"),
                        settings.sourceLang(),
                        search.forest(),
                        search.forestWords()),
                    files -> preparation.alternatives(name, run, files));
              }
            });
    Path target = data.train().references().getFirst();
    stages.run(
        "tokenize",
        List.of(inputs.checksum(target), settings.targetLang(), settings.tokenized()),
        files -> preparation.target(target, files.apply("train.target")));
  }

  private Bitext bitext() {
    if (bitext == null) {
      bitext =
          new Bitext(
              run.file("train.source"),
              run.file("train.target"),
              settings.maxLength(),
              workspace.log());
    }
    return bitext;
  }

  private List<?> bitextKey() {
    return List.of(
        run.checksum("train.source"), run.checksum("train.target"), settings.maxLength());
  }

  private void align() {
    Path given = data.links();
    Aligner.Settings alignment = settings.training().alignment();
    stages.run(
        "align",
        List.of(bitextKey(), given == null ? alignment : inputs.checksum(given)),
        files -> {
          Bitext text = bitext();
          List<Links> links =
              given == null
                  ? Aligner.align(text.source, text.target, alignment, workspace)
                  : text.readLinks(given);
          Lines.write(files.apply("train.links"), text.spread(links));
        });
  }

  private void extract() {
    SmtSettings.Training training = settings.training();
    Grammar.Limits limits =
        settings.parses()
            ? training.limits()
            : new Grammar.Limits(0, 1, training.limits().phraseLength());
    stages.run(
        "rules",
        List.of(
            bitextKey(),
            run.checksum("train.trees"),
            run.checksum("train.links"),
            limits,
            training.binarization()),
        files -> {
          Bitext text = bitext();
          List<Links> links = text.readLinks(run.file("train.links"));
          try (TreeReader trees = TreeReader.open(run.file("train.trees"))) {
            Grammar.extract(
                    text.source,
                    text.target,
                    links,
                    text.trees(trees, training.binarization()),
                    limits,
                    workspace)
                .save(part -> files.apply(StoredRun.ruleFile(part)));
          }
        });
    bitext = null;
  }

  private void buildLanguageModels() {
    int order = settings.training().lmOrder();
    buildLanguageModel(
        0,
        List.of(run.checksum("train.target"), order),
        () -> estimate(LineReader.open(run.file("train.target")).verbatim(), Lines::split));
    int index = 1;
    for (Path text : data.lmTexts()) {
      buildLanguageModel(
          index++,
          List.of(inputs.checksum(text), order, settings.targetLang(), settings.tokenized()),
          () ->
              estimate(LineReader.open(text), new Preparation(settings, workspace).targetWords()));
    }
    for (Path arpa : data.arpaModels()) {
      buildLanguageModel(index++, List.of(inputs.checksum(arpa)), () -> Arpa.read(arpa, workspace));
    }
  }

  private void buildLanguageModel(int index, List<?> key, Supplier<LanguageModel> make) {
    stages.run(
        "lm" + (index + 1),
        key,
        files -> make.get().save(part -> files.apply(StoredRun.languageModelFile(index, part))));
  }

  /** Of the lines that are not blank. It closes the text. */
  private LanguageModel estimate(LineReader text, Function<String, List<String>> words) {
    try (text) {
      Iterator<List<String>> sentences =
          text.lines().map(words).filter(sentence -> !sentence.isEmpty()).iterator();
      if (!sentences.hasNext()) {
        throw new InputException(text.name() + " holds no sentence for a language model");
      }
      return KneserNey.train(sentences, settings.training().lmOrder(), workspace);
    }
  }
}
