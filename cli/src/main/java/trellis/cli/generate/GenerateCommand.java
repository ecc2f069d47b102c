package trellis.cli.generate;

import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;
import trellis.cli.options.DeviceOptions;
import trellis.cli.options.SystemFlags;
import trellis.cli.terminal.Terminal;
import trellis.kernels.Device;
import trellis.nmt.generation.Generator;
import trellis.nmt.generation.PromptLines;
import trellis.nmt.search.SearchSettings;
import trellis.nmt.systems.SamplingFlags;
import trellis.pipeline.translate.JsonRequests;
import trellis.pipeline.translate.RequestReader;
import trellis.pipeline.translate.Requests;
import trellis.pipeline.translate.TranslationPrinter;
import trellis.pipeline.translate.TranslationStream;
import trellis.text.InputException;
import trellis.text.LineReader;

/** {@code trellis generate}. */
@Command(
    name = "generate",
    sortOptions = false,
    abbreviateSynopsis = true,
    description = "Have a language model go on from each line of standard input.",
    footer = {
      "",
      "Example:",
      "  echo 'Name a German river.' | trellis generate --model smollm2 --chat"
    })
public final class GenerateCommand implements Runnable {
  private static final SystemFlags FLAGS =
      new SystemFlags(/* training= */ false)
          .only(List.of(SearchSettings.DEFAULT, SamplingFlags.DEFAULT));

  @Option(
      names = "--model",
      required = true,
      paramLabel = "RUN|MODEL",
      description = "A language model.")
  Path folder;

  @Option(
      names = "--chat",
      description = "Take each line as a user's message, under the model's chat template.")
  boolean chat;

  @Option(
      names = "--max-new-tokens",
      paramLabel = "N",
      description = "The longest output. Default: 256.")
  int maxNewTokens = 256;

  @Option(
      names = "--nbest",
      paramLabel = "N",
      description = "Print N outputs a line, each as line number, score and text, between tabs.")
  @Nullable Integer nbest;

  @Option(
      names = "--input-format",
      paramLabel = "text|jsonl",
      description =
          "With jsonl, each line is an object with a text, and maybe an id. Default: text.")
  TranslationPrinter.Format inputFormat = TranslationPrinter.Format.TEXT;

  @Option(
      names = "--format",
      paramLabel = "text|jsonl",
      description = "In text, an output's line breaks are written as \\n. Default: as the input.")
  TranslationPrinter.@Nullable Format format;

  @Option(
      names = "--trust-code",
      description = "Run the attention code of its own that a run was trained with.")
  boolean trustCode;

  @Mixin DeviceOptions devices;

  @SuppressWarnings("NullAway.Init") // picocli calls declareFlags.
  private CommandSpec spec;

  private final Terminal terminal;

  GenerateCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Spec
  void declareFlags(CommandSpec command) {
    spec = command;
    FLAGS.addTo(command);
  }

  @Override
  public void run() {
    TranslationPrinter.Format output = Objects.requireNonNullElse(format, inputFormat);
    boolean asText = output == TranslationPrinter.Format.TEXT;
    if (asText && inputFormat == TranslationPrinter.Format.JSONL) {
      throw new InputException("--input-format jsonl needs --format jsonl");
    }
    var printer =
        new TranslationPrinter(terminal.out(), output, nbest != null, /* templates= */ false);
    try (Device device = devices.open(terminal);
        Generator generator = Generator.open(folder, device, trustCode)) {
      SearchSettings settings =
          SamplingFlags.search(
              generator.defaults(), Objects.requireNonNullElse(nbest, 1), FLAGS.given(spec));
      LineReader source = LineReader.of(terminal.in(), Terminal.INPUT_NAME);
      Requests input =
          inputFormat == TranslationPrinter.Format.JSONL
              ? new JsonRequests(source)
              : new RequestReader(source, null, null, null, null);
      new TranslationStream(new PromptLines(generator, settings, maxNewTokens, chat, asText), input)
          .run(printer::print);
    }
    if (printer.failed() > 0) {
      throw new InputException(
          printer.failed() + " lines got no output; each has an \"error\" in its place");
    }
  }
}
