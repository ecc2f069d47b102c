package trellis.cli.translate;

import static java.util.Objects.requireNonNullElse;

import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;
import trellis.cli.options.DeviceOptions;
import trellis.cli.options.SystemFlags;
import trellis.cli.options.Systems;
import trellis.cli.options.TextOptions;
import trellis.cli.options.Workbench;
import trellis.cli.terminal.Terminal;
import trellis.kernels.WeightType;
import trellis.parsing.TreeReader;
import trellis.pipeline.TranslationSystem;
import trellis.pipeline.documents.DocumentTranslator;
import trellis.pipeline.realtext.GuidedTranslator;
import trellis.pipeline.realtext.RealText;
import trellis.pipeline.translate.JsonRequests;
import trellis.pipeline.translate.LineTranslator;
import trellis.pipeline.translate.RequestReader;
import trellis.pipeline.translate.Requests;
import trellis.pipeline.translate.Sentence.Part;
import trellis.pipeline.translate.TranslationPrinter;
import trellis.pipeline.translate.TranslationPrinter.Format;
import trellis.pipeline.translate.TranslationStream;
import trellis.text.InputException;
import trellis.text.LineReader;

/** The {@code translate} command. */
@Command(
    name = "translate",
    sortOptions = false,
    abbreviateSynopsis = true,
    description =
        "Translate lines of text, a typed one at once and a file in batches, or a whole document.",
    footer = {
      "",
      "Examples:",
      "  trellis translate --model run < test.de > test.out",
      "  trellis translate --model run --input guide.docx --output guide.en.docx"
    })
public final class TranslateCommand implements Runnable {
  private static final int LINES_WORTH_TIMING = 1000;
  private static final SystemFlags FLAGS =
      new SystemFlags(/* training= */ false)
          .restrict("--templates", takes(Part.TEMPLATE))
          .restrict("--show-template", takes(Part.TEMPLATE))
          .restrict("--prefixes", takes(Part.PREFIX))
          .restrict("--score-reference", takes(Part.TRANSLATION))
          .restrict("--trees", takes(Part.TREE));

  @Option(
      names = "--model",
      required = true,
      paramLabel = "RUN|MODEL",
      description =
          "A run, an exported model or a Hugging Face one. Repeat it for an ensemble of neural"
              + " runs; the first gives the templates.")
  List<Path> models;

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

  @Mixin TextOptions text;

  @Mixin FileOptions files;

  @Option(names = "--format", paramLabel = "text|jsonl", description = "Default: as the input.")
  @Nullable Format format;

  @Option(
      names = "--trees",
      paramLabel = "FILE",
      description = "tat: your own parses of the input, in place of CoreNLP's.")
  @Nullable Path trees;

  @Mixin DeviceOptions devices;

  @SuppressWarnings("NullAway.Init") // picocli calls declareFlags.
  private CommandSpec spec;

  private final Terminal terminal;

  /** Lines with an error are part of the output, so this is thrown only once that is written. */
  private @Nullable InputException failures;

  TranslateCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Spec
  void declareFlags(CommandSpec command) {
    spec = command;
    FLAGS.addTo(command);
  }

  private static Predicate<TranslationSystem> takes(Part part) {
    return system -> system.parts().contains(part);
  }

  @Override
  public void run() {
    TranslationSystem system = Systems.ofModel(models.getFirst());
    FLAGS.requireEffect(spec, system);
    if (devices.choice().precision() == WeightType.FP8) {
      throw new InputException("--precision fp8 is for training: translate in bf16, f32 or int8");
    }
    for (String flag : List.of("--prefixes", "--nbest", "--glossary", "--sampling")) {
      if (references != null && spec.commandLine().getParseResult().hasMatchedOption(flag)) {
        throw new InputException(flag + " and --score-reference cannot be combined");
      }
    }
    files.check(spec.commandLine().getParseResult());
    requireNoClashWithJson();
    try (LineReader templateLines = open(templates);
        LineReader prefixLines = open(prefixes);
        LineReader referenceLines = open(references);
        TreeReader treeLines = trees == null ? null : TreeReader.open(trees);
        Workbench workbench = new Workbench(terminal);
        GuidedTranslator model =
            system.open(
                models,
                requireNonNullElse(nbest, 1),
                FLAGS.given(spec),
                system.usesDevice()
                    ? workbench.resourcesOpeningEarly(devices)
                    : workbench.resources(devices))) {
      LineTranslator translator =
          RealText.around(model, text.settings(model.languages(), terminal.err()::println));
      Format inputFormat = files.lines().orElse(null);
      if (inputFormat == null) {
        files.translateDocument(new DocumentTranslator(translator), terminal);
        return;
      }
      LineReader source = files.openLines(terminal);
      Requests input =
          inputFormat == Format.JSONL
              ? new JsonRequests(source)
              : new RequestReader(source, templateLines, prefixLines, treeLines, referenceLines);
      files.writeLines(
          terminal,
          out -> {
            var printer =
                new TranslationPrinter(
                    out,
                    requireNonNullElse(format, inputFormat),
                    nbest != null || references != null,
                    showTemplate);
            report(
                new TranslationStream(translator, input).run(printer::print),
                model.searchSeconds(),
                printer);
          });
      if (failures != null) {
        throw failures;
      }
    }
  }

  private void requireNoClashWithJson() {
    if (files.lines().orElse(null) != Format.JSONL) {
      return;
    }
    if (format == Format.TEXT) {
      throw new InputException(
          "--input-format jsonl needs --format jsonl: a text may hold line breaks");
    }
    for (String flag : List.of("--templates", "--prefixes", "--score-reference", "--trees")) {
      if (spec.commandLine().getParseResult().hasMatchedOption(flag)) {
        throw new InputException(flag + " and --input-format jsonl cannot be combined");
      }
    }
  }

  private void report(
      TranslationStream.Totals totals, double searchSeconds, TranslationPrinter printer) {
    printer.reviews().summary("lines").ifPresent(terminal.err()::println);
    if (totals.lines() >= LINES_WORTH_TIMING) {
      terminal
          .err()
          .format(
              Locale.ROOT,
              "Translated %,d lines in %.2f s%s\n",
              totals.lines(),
              totals.seconds(),
              searchSeconds > 0
                  ? String.format(Locale.ROOT, ", %.2f s of it in search", searchSeconds)
                  : "");
    }
    if (printer.failed() > 0) {
      failures =
          new InputException(
              String.format(
                  Locale.ROOT,
                  "%,d of %,d lines were not translated; each has an \"error\" in the output",
                  printer.failed(),
                  totals.lines()));
    }
  }

  private static @Nullable LineReader open(@Nullable Path file) {
    return file == null ? null : LineReader.open(file);
  }
}
