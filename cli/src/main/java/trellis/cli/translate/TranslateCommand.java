package trellis.cli.translate;

import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;
import trellis.cli.options.DeviceOptions;
import trellis.cli.options.SearchOptions;
import trellis.cli.terminal.Terminal;
import trellis.cli.train.SystemOptions;
import trellis.kernels.Device;
import trellis.nmt.pipeline.RunSettings;
import trellis.nmt.pipeline.TranslateSettings;
import trellis.nmt.pipeline.TranslationStream;
import trellis.nmt.pipeline.Translator;
import trellis.runs.RunFolder;
import trellis.text.InputException;
import trellis.text.LineReader;

/** The {@code translate} command. */
@Command(
    name = "translate",
    sortOptions = false,
    abbreviateSynopsis = true,
    description =
        "Translate each line of standard input: a typed line at once, and a file in batches.",
    footer = {"", "Example:", "  trellis translate --model run < test.de > test.out"})
public final class TranslateCommand implements Runnable {
  private static final int LINES_WORTH_TIMING = 1000;

  @Option(
      names = "--model",
      required = true,
      paramLabel = "RUN",
      description =
          "A finished run. Repeat it for an ensemble of neural runs; the first gives the"
              + " templates.")
  List<Path> models;

  @Mixin SearchOptions search;

  @Option(
      names = "--nbest",
      paramLabel = "N",
      description = "Print N outputs a line, each as line number, score and text, between tabs.")
  @Nullable Integer nbest;

  @Option(
      names = "--templates",
      paramLabel = "FILE",
      description =
          "A template for each line, such as 'if NP VP , we will VP .'; a blank one is predicted.")
  @Nullable Path templates;

  @Option(
      names = "--predicted-templates",
      paramLabel = "K",
      description =
          "Try K predicted templates, and keep the likeliest pair; 0 uses the source alone."
              + " Default: 1.")
  int predictedTemplates = 1;

  @Option(names = "--show-template", description = "Print each output's template after a tab.")
  boolean showTemplate;

  @Option(
      names = "--prefixes",
      paramLabel = "FILE",
      description = "The words that each line's output must start with.")
  @Nullable Path prefixes;

  @Option(
      names = "--score-reference",
      paramLabel = "FILE",
      description = "Do not search, but print the scores of these translations.")
  @Nullable Path references;

  @Option(names = "--format", paramLabel = "text|jsonl", description = "Default: text.")
  TranslationPrinter.Format format = TranslationPrinter.Format.TEXT;

  @Option(
      names = "--trust-code",
      description = "Compile and run the attention code that a run was trained with.")
  boolean trustCode;

  @Mixin DeviceOptions devices;
  @Mixin SmtTranslateOptions smt;
  @Spec CommandSpec spec;

  private final Terminal terminal;

  TranslateCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public void run() {
    List<RunFolder> runs = models.stream().map(RunFolder::openReadOnly).toList();
    if (runs.size() == 1 && !RunSettings.describes(runs.getFirst())) {
      SystemOptions.requireStatistical(spec);
      smt.translate(runs.getFirst(), search.beam, nbest, format, devices.threads, terminal);
    } else {
      SystemOptions.requireNeural(spec);
      translateNeural(runs);
    }
  }

  private void translateNeural(List<RunFolder> runs) {
    if (references != null && (prefixes != null || nbest != null)) {
      throw new InputException(
          (prefixes != null ? "--prefixes" : "--nbest")
              + " and --score-reference cannot be combined");
    }
    var recipe = RunSettings.ofFinished(runs.getFirst()).recipe();
    for (String flag : List.of("--templates", "--predicted-templates", "--show-template")) {
      if (recipe.templates() == null
          && spec.commandLine().getParseResult().hasMatchedOption(flag)) {
        throw new InputException(
            flag + " needs a run of --system st-nmt, and " + models.getFirst() + " is none");
      }
    }
    var settings =
        new TranslateSettings(
            search.over(recipe.search(), nbest == null ? 1 : nbest), predictedTemplates, trustCode);
    var printer =
        new TranslationPrinter(
            terminal.out(), format, nbest != null || references != null, showTemplate);
    try (LineReader templateLines = open(templates);
        LineReader targetLines = open(references != null ? references : prefixes);
        Device device = devices.open(terminal);
        Translator translator = new Translator(runs, device, settings)) {
      LineReader source = LineReader.of(terminal.in(), Terminal.INPUT_NAME);
      var totals =
          new TranslationStream(translator, source, templateLines, targetLines, references != null)
              .run(printer::print);
      if (totals.lines() >= LINES_WORTH_TIMING) {
        terminal
            .err()
            .format(
                Locale.ROOT,
                "Translated %,d lines in %.2f s, %.2f s of it in search\n",
                totals.lines(),
                totals.seconds(),
                totals.searchSeconds());
      }
    }
  }

  private static @Nullable LineReader open(@Nullable Path file) {
    return file == null ? null : LineReader.open(file);
  }
}
