package trellis.cli.train;

import static java.util.Objects.requireNonNullElse;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Stack;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.IParameterConsumer;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import trellis.nmt.checkpoint.LanguageTags;
import trellis.pipeline.corpus.CorpusPart;
import trellis.pipeline.corpus.CorpusSplit;
import trellis.pipeline.corpus.InputFile;
import trellis.pipeline.corpus.Languages;
import trellis.pipeline.corpus.TrainingCorpus;
import trellis.pipeline.stages.SharedRun;

/** The options of {@code train} that name the text, for every system. */
final class CorpusOptions {
  @Option(names = "--source-lang", paramLabel = "LANG", description = "Such as de.")
  String sourceLang;

  @Option(names = "--target-lang", paramLabel = "LANG", description = "Such as en.")
  String targetLang;

  @Option(
      names = "--train",
      arity = "1..2",
      hideParamSyntax = true,
      paramLabel = "SOURCE TARGET|PAIRS",
      parameterConsumer = OnePart.class,
      description =
          "The training set: two files with a sentence a line, or one TSV or TMX file; for lm, one"
              + " file of text. Repeatable.")
  List<List<Path>> train = new ArrayList<>();

  @Option(
      names = "--valid",
      arity = "1..*",
      hideParamSyntax = true,
      paramLabel = "SOURCE REFERENCE...|PAIRS",
      description = "The validation set.")
  List<Path> valid;

  @Option(
      names = "--test",
      arity = "1..*",
      hideParamSyntax = true,
      paramLabel = "SOURCE REFERENCE...|PAIRS",
      description = "A set to score at the end.")
  List<Path> test = List.of();

  @Option(names = "--tokenized", description = "The text is tokenised: split it at spaces alone.")
  @Nullable Boolean tokenized;

  @Option(
      names = "--trees",
      arity = "2..3",
      hideParamSyntax = true,
      paramLabel = "TRAIN VALID [TEST]",
      description =
          "Your own parses, one a line, in place of CoreNLP's: of the target for st-nmt, of the"
              + " source for tat.")
  List<Path> trees = List.of();

  /** The corpus of a run in this folder, which keeps {@code --tokenized} if it resumes. */
  TrainingCorpus corpus(Path folder) {

    boolean stored =
        SharedRun.existing(folder)
            .map(run -> run.settings().path("tokenized").asBoolean())
            .orElse(false);
    var languages = new Languages(sourceLang, targetLang, requireNonNullElse(tokenized, stored));
    return new TrainingCorpus(
        languages,
        new CorpusSplit(
            "train",
            train.stream().map(files -> part(files, languages)).toList(),
            List.of(),
            InputFile.ofNullable(treesOf(0))),
        split("valid", valid, 1, languages),
        test.isEmpty() ? null : split("test", test, 2, languages));
  }

  /** The plain text of a language model. */
  TrainingCorpus texts() {
    return new TrainingCorpus(
        new Languages(LanguageTags.UNKNOWN, LanguageTags.UNKNOWN, /* tokenized= */ false),
        texts("train", train.stream().flatMap(List::stream).toList()),
        texts("valid", valid),
        test.isEmpty() ? null : texts("test", test));
  }

  private static CorpusSplit texts(String name, List<Path> files) {
    List<CorpusPart> parts =
        files.stream().map(InputFile::new).<CorpusPart>map(CorpusPart.Text::new).toList();
    return new CorpusSplit(name, parts, List.of(), null);
  }

  private CorpusSplit split(String name, List<Path> files, int index, Languages languages) {
    return new CorpusSplit(
        name,
        List.of(part(files, languages)),
        files.stream().skip(2).map(InputFile::new).toList(),
        InputFile.ofNullable(treesOf(index)));
  }

  private static CorpusPart part(List<Path> files, Languages languages) {
    var first = new InputFile(files.getFirst());
    return files.size() == 1
        ? new CorpusPart.OneFile(first, languages)
        : new CorpusPart.TwoFiles(first, new InputFile(files.get(1)));
  }

  private @Nullable Path treesOf(int index) {
    return index < trees.size() ? trees.get(index) : null;
  }

  /** Keeps each {@code --train}'s files together, where picocli would make one list of them all. */
  static final class OnePart implements IParameterConsumer {
    @Override
    @SuppressWarnings("JdkObsolete") // The stack is picocli's.
    public void consumeParameters(Stack<String> words, ArgSpec option, CommandSpec command) {
      List<Path> files = new ArrayList<>();
      while (!words.isEmpty() && !words.peek().startsWith("-")) {
        files.add(Path.of(words.pop()));
      }
      if (files.isEmpty() || files.size() > 2) {
        throw new ParameterException(
            command.commandLine(),
            "--train has too "
                + (files.isEmpty() ? "few" : "many")
                + " values: give a source and a target, or one TSV or TMX file, and repeat it for"
                + " more");
      }
      List<List<Path>> parts = new ArrayList<>(option.getValue());
      parts.add(files);
      option.setValue(parts);
    }
  }
}
