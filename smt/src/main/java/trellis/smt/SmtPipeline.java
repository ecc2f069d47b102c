package trellis.smt;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import trellis.engine.ranks.Ranks;
import trellis.parsing.Parsers;
import trellis.parsing.TreeReader;
import trellis.pipeline.corpus.CorpusSplit;
import trellis.pipeline.corpus.InputFile;
import trellis.pipeline.corpus.TrainingCorpus;
import trellis.pipeline.progress.ProgressLog;
import trellis.pipeline.results.RunResults;
import trellis.pipeline.stages.ParseStage;
import trellis.pipeline.stages.SharedRun;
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
   */
  public record Options(int threads, Stage stopAfter, List<Path> reuse, ProgressLog progress) {
    /** With {@code log} taking lines of progress. */
    public Options(int threads, Stage stopAfter, List<Path> reuse, Consumer<String> log) {
      this(threads, stopAfter, reuse, ProgressLog.ofLines(log));
    }
  }

  /** A language model that lacks more of the validation set's words is likely of other text. */
  private static final double FEW_WORDS_KNOWN = 0.8;

  private final StoredRun stored;
  private final SmtSettings settings;
  private final SmtData data;
  private final Parses parses;
  private final SharedRun shared;
  private final RunFolder run;
  private final Workspace workspace;
  private final ProgressLog progress;
  private final Stages stages;
  private final List<String> notes = new ArrayList<>();
  private @Nullable Bitext bitext;

  private SmtPipeline(
      StoredRun stored,
      SmtData data,
      Parses parses,
      SharedRun shared,
      Workspace workspace,
      ProgressLog progress) {
    this.stored = stored;
    this.settings = stored.smt();
    this.data = data;
    this.parses = parses;
    this.shared = shared;
    this.run = shared.folder();
    this.workspace = workspace;
    this.progress = progress;
    stages = new Stages(shared, workspace.log());
  }

  /** Trains into a folder, or resumes there. Returns no scores if it is stopped before them. */
  public static Optional<RunResults> train(
      SmtSettings settings, SmtData data, Path folder, Options options) {
    data.files(settings.languages()).forEach(InputFile::forgetChecksum);
    return train(settings, data, Parses.NONE, folder, options, Ranks.ALONE);
  }

  static Optional<RunResults> train(
      SmtSettings settings,
      SmtData data,
      Parses parses,
      Path folder,
      Options options,
      Ranks ranks) {
    if (ranks.count() > 1 && !(settings.parses() && options.stopAfter() == Stage.PARSE)) {
      throw new InputException(
          "of the statistical systems' work, ranks share only tat's parsing: give --stop-after"
              + " parse, and then resume in one process");
    }
    var workspace = new Workspace(options.threads(), folder, options.progress()::log);
    if (data.links() != null && !settings.tokenized()) {
      throw new InputException("links count tokens, so they need text that is tokenised already");
    }
    TrainingCorpus corpus = data.corpus(settings.languages());
    List<CorpusSplit> splits = corpus.splits();
    splits.forEach(CorpusSplit::requireSentences);
    var stored =
        new StoredRun(
            settings.system(),
            settings.sourceLang(),
            settings.targetLang(),
            settings.tokenized(),
            StoredRun.VERSION,
            settings,
            1 + data.furtherModels().size(),
            data.texts(),
            data.extras());
    boolean untreed = splits.stream().anyMatch(split -> split.trees() == null);
    if (settings.search().forest() > 0 || (settings.parses() && untreed)) {
      Parsers.require(settings.sourceLang());
    }
    // Until the run is tuned, a mended file of trees or links may take the place of a faulty one.
    boolean tuned =
        SharedRun.existing(folder).filter(run -> run.has(TunedWeights.FILE)).isPresent();
    Set<String> mayChange =
        !tuned ? Set.of("extras") : settings.parses() ? Set.of() : Set.of("trees");
    try (SharedRun run =
        SharedRun.open(folder, ranks, () -> RunFolder.openForTraining(folder, stored, mayChange))) {
      run.folder().shareStagesOf(options.reuse(), options.progress()::log);
      run.takeCensus(corpus, options.progress());
      return new SmtPipeline(stored, data, parses, run, workspace, options.progress())
          .runUpTo(options.stopAfter());
    }
  }

  private Optional<RunResults> runUpTo(Stage last) {
    var evaluation = new Evaluation(stored, data, parses, shared, workspace, progress);
    for (Stage stage : Stage.values()) {
      switch (stage) {
        case PARSE -> prepare();
        case ALIGN -> align();
        case RULES -> extract();
        case LM -> buildLanguageModels();
        case TUNE -> evaluation.tune();
        case SCORE -> {
          return Optional.of(evaluation.score(notes));
        }
      }
      if (stage == last) {
        break;
      }
    }
    return Optional.empty();
  }

  /** The parser's models are large, and go with the preparation when it ends. */
  private void prepare() {
    var preparation = new Preparation(settings, workspace, parses);
    CorpusSplit train = data.train();
    // The training set comes last, so that a fault in another shows before it is parsed.
    parse(data.valid(), preparation.sourceTrees(Integer.MAX_VALUE));
    SmtSettings.Search search = settings.search();
    if (search.forest() > 0) {
      stages.run(
          "forest-valid",
          List.of(
              run.checksum("valid.trees"),
              settings.sourceLang(),
              search.forest(),
              search.forestWords()),
          files -> preparation.alternatives("valid", run, files));
    }
    parse(train, preparation.sourceTrees(settings.maxLength())).finish();
    stages.run(
        "tokenize",
        List.of(train.checksum(CorpusSplit.Side.TARGET), settings.targetLang(), wordRule()),
        train.files(),
        files -> preparation.target(train, files.apply("train.target")));
  }

  /** How lines become words, for a stage's key. */
  private Object wordRule() {
    return settings.segments() ? "segmented" : settings.tokenized();
  }

  private ParseStage parse(CorpusSplit split, SourceTrees parser) {
    var stage = new ParseStage(shared, CorpusSplit.Side.SOURCE, parser, progress);
    stages.run(
        "parse-" + split.name(),
        List.of(
            split.checksum(CorpusSplit.Side.SOURCE),
            split.trees() == null ? settings.system() : split.trees().checksum(),
            settings.sourceLang(),
            wordRule(),
            parser.longest()),
        split.files(),
        files -> {
          Path trees = files.apply(split.name() + ".trees");
          stage.write(split, parser::kept, trees);
          Preparation.words(trees, files.apply(split.name() + ".source"));
        },
        stage::help);
    return stage;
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
    InputFile given = data.links();
    Aligner.Settings alignment = settings.training().alignment();
    stages.run(
        "align",
        List.of(bitextKey(), given == null ? alignment : given.checksum()),
        Stream.ofNullable(given).toList(),
        files -> {
          Bitext text = bitext();
          List<Links> links =
              given == null
                  ? Aligner.align(text.source, text.target, alignment, workspace)
                  : text.readLinks(given.path());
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
        List.of(),
        () -> estimate(LineReader.open(run.file("train.target")).verbatim(), Lines::split));
    int index = 1;
    for (InputFile text : data.lmTexts()) {
      buildLanguageModel(
          index++,
          List.of(text.checksum(), order, settings.targetLang(), settings.tokenized()),
          List.of(text),
          () ->
              estimate(
                  LineReader.open(text.path()),
                  new Preparation(settings, workspace, parses).targetWords()));
    }
    for (InputFile arpa : data.arpaModels()) {
      buildLanguageModel(
          index++,
          List.of(arpa.checksum()),
          List.of(arpa),
          () -> Arpa.read(arpa.path(), workspace));
    }
    if (index > 1) {
      noteKnownWords();
    }
  }

  private void buildLanguageModel(
      int index, List<?> key, List<InputFile> read, Supplier<LanguageModel> make) {
    stages.run(
        "lm" + (index + 1),
        key,
        read,
        files -> make.get().save(part -> files.apply(StoredRun.languageModelFile(index, part))));
  }

  /**
   * A model of another language, or of text tokenised otherwise, would be tuned away in silence.
   */
  private void noteKnownWords() {
    Function<String, List<String>> tokens =
        new Preparation(settings, workspace, parses).targetWords();
    List<String> words =
        data.valid().lines(CorpusSplit.Side.TARGET).stream()
            .flatMap(line -> tokens.apply(line).stream())
            .toList();
    List<LanguageModel> models = stored.model(run).languageModels();
    for (int m = 1; m < models.size(); m++) {
      LanguageModel model = models.get(m);
      double known =
          (double) words.stream().filter(word -> model.id(word) != LanguageModel.UNKNOWN).count()
              / words.size();
      notes.add(
          String.format(
              Locale.ROOT,
              "The language model of %s knows %.0f%% of the validation set's words%s",
              data.furtherModels().get(m - 1).path().getFileName(),
              100 * known,
              known < FEW_WORDS_KNOWN
                  ? ": is it of this language, and tokenised as the run's text is?"
                  : ""));
      progress.log(notes.getLast());
    }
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
