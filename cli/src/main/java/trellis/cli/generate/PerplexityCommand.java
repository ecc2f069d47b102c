package trellis.cli.generate;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.SequencedMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import trellis.bench.Table;
import trellis.bench.attention.Entry;
import trellis.bench.attention.Experiment;
import trellis.bench.attention.Quality;
import trellis.bench.attention.QualityPage;
import trellis.cli.options.DeviceOptions;
import trellis.cli.terminal.Terminal;
import trellis.kernels.Device;
import trellis.nmt.checkpoint.AttentionChoice;
import trellis.nmt.checkpoint.Checkpoint;
import trellis.nmt.checkpoint.LanguageChoice;
import trellis.nmt.checkpoint.Models;
import trellis.nmt.checkpoint.PromptTokens;
import trellis.nmt.decoding.Perplexity;
import trellis.nmt.model.Transformer;
import trellis.nmt.pipeline.ModelFolder;
import trellis.pipeline.translate.TranslationPrinter;
import trellis.text.LineReader;

/** {@code trellis perplexity}. */
@Command(
    name = "perplexity",
    sortOptions = false,
    abbreviateSynopsis = true,
    description = "Measure how well a language model predicts standard input, taken as one text.",
    footer = {"", "Example:", "  trellis perplexity --model smollm2 --context 1024 < book.txt"})
public final class PerplexityCommand implements Runnable {
  private static final int USUAL_CONTEXT = 2048;
  private static final int MAX_CHARACTERS = 64 << 20;

  @Option(
      names = "--model",
      required = true,
      paramLabel = "RUN|MODEL",
      description = "A language model.")
  Path folder;

  @Option(
      names = "--context",
      paramLabel = "N",
      description =
          "The text is cut into windows of N tokens. Default: 2,048, or the model's own context if"
              + " that is shorter.")
  @Nullable Integer context;

  @Option(
      names = "--format",
      paramLabel = "text|jsonl",
      description =
          "With jsonl, one object that also has the loss at each position. Default: text.")
  TranslationPrinter.Format format = TranslationPrinter.Format.TEXT;

  @Option(
      names = "--trust-code",
      description = "Run the attention code of its own that a run was trained with.")
  boolean trustCode;

  @Mixin ExperimentOptions experiment;
  @Mixin DeviceOptions devices;

  private final Terminal terminal;

  PerplexityCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public void run() {
    List<Entry> variants = experiment.entries();
    Checkpoint checkpoint = new ModelFolder(folder).open(LanguageChoice.NONE);
    PromptTokens tokenizer = checkpoint.promptTokens();
    int[] text = tokenizer.encode(readText());
    int window =
        context != null
            ? context
            : Math.min(USUAL_CONTEXT, checkpoint.spec().shape().maxPositions());
    try (Device device = devices.open(terminal)) {
      Models models = checkpoint.modelsOn(device, trustCode);
      Supplier<Experiment> trial =
          () ->
              new Experiment(
                  experiment.checks.rig(devices, device, terminal),
                  models,
                  checkpoint.weights(),
                  tokenizer.before(),
                  text,
                  window);
      AttentionChoice own = checkpoint.spec().attention();
      if (own != null && own.hasOwnDefinition() && own.variant().contents().isKernel()) {
        // These windows may be longer than any that training checked it on.
        trial.get().check(List.of(new Entry(own.variant(), Map.of())));
      }
      if (variants.isEmpty()) {
        try (Transformer model = models.load(checkpoint.weights(), /* templates= */ false)) {
          print(Perplexity.of(model, tokenizer.before(), text, window), window);
        }
      } else {
        report(trial.get().run(variants), window);
      }
    }
  }

  private void report(Quality quality, int window) {
    if (format == TranslationPrinter.Format.TEXT) {
      print(quality.summary());
      terminal.out().println();
      print(quality.lossByPosition());
    } else {
      for (Quality.Score score : quality.scores()) {
        ObjectNode object =
            JsonNodeFactory.instance.objectNode().put("attention", score.attention());
        if (!quality.simulated()) {
          object
              .put("ms", (float) (1e3 * score.seconds()))
              .put("tokens_per_s", score.tokensPerSecond());
        }
        printJson(object, score.perplexity(), window);
      }
    }
    QualityPage.write(quality, experiment.page());
    terminal.err().println("Wrote " + experiment.page());
  }

  private void print(List<SequencedMap<String, Object>> rows) {
    try (Table table = new Table(Table.Format.TEXT, terminal.out())) {
      rows.forEach(table::add);
    }
  }

  /** Its lines, each ended by a line feed however it was saved. */
  private String readText() {
    var text = new StringBuilder();
    LineReader lines = LineReader.of(terminal.in(), Terminal.INPUT_NAME);
    for (String line = lines.next(); line != null; line = lines.next()) {
      if (text.append(line).append('\n').length() > MAX_CHARACTERS) {
        throw lines.error("the text may have at most 64 million characters");
      }
    }
    return text.toString();
  }

  private void print(Perplexity result, int window) {
    if (format == TranslationPrinter.Format.TEXT) {
      terminal
          .out()
          .format(
              Locale.ROOT,
              "Perplexity %.4f: a loss of %.5f nats on %,d tokens, in windows of %,d\n",
              result.value(),
              result.loss(),
              result.tokens(),
              window);
    } else {
      printJson(JsonNodeFactory.instance.objectNode(), result, window);
    }
  }

  private void printJson(ObjectNode object, Perplexity result, int window) {
    object
        .put("perplexity", result.value())
        .put("loss", result.loss())
        .put("tokens", result.tokens())
        .put("context", window);
    ArrayNode byPosition = object.putArray("loss_by_position");
    for (int position = 0; position < result.counts().length; position++) {
      byPosition.add(
          result.counts()[position] == 0
              ? null
              : (Float) (float) result.loss(position, position + 1));
    }
    terminal.out().append(object.toString()).append('\n');
  }
}
