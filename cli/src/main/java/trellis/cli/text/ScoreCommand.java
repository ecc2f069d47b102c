package trellis.cli.text;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import java.io.IOException;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import trellis.cli.options.BootstrapOptions;
import trellis.cli.terminal.Terminal;
import trellis.text.InputException;
import trellis.text.LineReader;
import trellis.text.Lines;
import trellis.text.scoring.Bleu;
import trellis.text.scoring.Chrf;
import trellis.text.scoring.CorpusMetric;
import trellis.text.scoring.PairedBootstrap;
import trellis.text.scoring.PairedBootstrap.Result;
import trellis.text.scoring.Score;
import trellis.text.scoring.Tokenization;

/** The {@code score} command. */
@Command(
    name = "score",
    description = "Scores the translations on standard input, as sacreBLEU does.",
    sortOptions = false,
    footer = {
      "",
      "Examples:",
      "  trellis score --ref test.en < output.en",
      "  trellis score --ref test.en --metric bleu,chrf --baseline old.en < new.en"
    })
public final class ScoreCommand implements Runnable {
  enum MetricName {
    BLEU,
    CHRF
  }

  enum Format {
    TEXT,
    JSON
  }

  @Option(
      names = "--ref",
      required = true,
      paramLabel = "FILE",
      description = "A reference translation. Repeat it for several.")
  List<Path> referenceFiles;

  @Option(
      names = "--metric",
      split = ",",
      defaultValue = "bleu",
      paramLabel = "NAME",
      description = "bleu (the default), chrf, or both.")
  List<MetricName> metrics;

  @Option(
      names = "--tokenize",
      paramLabel = "NAME",
      description =
          "BLEU's words: 13a, zh, char or none. The default is 13a; for a Chinese reference zh,"
              + " and for other scripts without spaces char.")
  @Nullable String tokenize;

  @Option(names = "--lowercase", description = "Ignore case.")
  boolean lowercase;

  @Option(names = "--confidence", description = "Add a 95%% interval, by bootstrap resampling.")
  boolean confidence;

  @Option(
      names = "--baseline",
      paramLabel = "FILE",
      description = "Another system's output, to test the difference from by paired bootstrap.")
  @Nullable Path baselineFile;

  @Option(
      names = "--one-sided",
      description = "Use sacreBLEU's test, whose p-values are about half the two-sided ones.")
  boolean oneSided;

  @Mixin BootstrapOptions resampling = new BootstrapOptions();

  @Option(
      names = "--format",
      paramLabel = "NAME",
      description = "text (the default), or json: a line for each metric.")
  Format format = Format.TEXT;

  private final Terminal terminal;

  ScoreCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public void run() {
    if (oneSided && baselineFile == null) {
      throw new InputException("--one-sided needs a --baseline");
    }
    var bootstrap = new PairedBootstrap(resampling.samples, resampling.seed, oneSided);
    List<List<String>> references = referenceFiles.stream().map(Lines::read).toList();
    Tokenization tokenization =
        tokenize == null
            ? Tokenization.suitedTo(references.getFirst())
            : Tokenization.named(tokenize);
    List<List<String>> systems = readSystems(references);
    if (metrics.contains(MetricName.BLEU)
        && tokenization != Tokenization.NONE
        && systems.stream().anyMatch(Tokenization::looksTokenized)) {
      terminal
          .err()
          .println(
              "trellis: warning: the output looks tokenised, since many lines end in ' .'."
                  + " Detokenise it or, if the reference is tokenised too, add --tokenize none");
    }
    for (MetricName name : metrics) {
      CorpusMetric metric =
          name == MetricName.BLEU ? new Bleu(tokenization, lowercase) : new Chrf(lowercase);
      List<int[][]> statistics = new ArrayList<>();
      for (List<String> system : systems) {
        statistics.add(metric.corpusStatistics(system, references));
      }
      Score score = metric.score(metric.sum(statistics.getLast()), references.size());
      List<Result> results =
          confidence || baselineFile != null ? bootstrap.compare(metric, statistics) : List.of();
      terminal.out().print(format == Format.TEXT ? text(score, results) : json(score, results));
    }
  }

  /** The baseline's lines, if there is one, and then those of standard input. */
  private List<List<String>> readSystems(List<List<String>> references) {
    List<String> output = Lines.read(LineReader.of(terminal.in(), Terminal.INPUT_NAME));
    for (int i = 0; i < references.size(); i++) {
      Lines.requireSameCount(
          Terminal.INPUT_NAME, output.size(), referenceFiles.get(i), references.get(i).size());
    }
    if (output.isEmpty()) {
      throw new InputException(
          referenceFiles.getFirst() + " and standard input are empty: nothing to score");
    }
    if (baselineFile == null) {
      return List.of(output);
    }
    List<String> baseline = Lines.read(baselineFile);
    Lines.requireSameCount(Terminal.INPUT_NAME, output.size(), baselineFile, baseline.size());
    return List.of(baseline, output);
  }

  private String text(Score score, List<Result> results) {
    StringBuilder text = new StringBuilder(score.toString()).append('\n');
    if (!results.isEmpty()) {
      Result system = results.getLast();
      text.append(
          String.format(
              Locale.ROOT,
              "  95%% interval %.2f to %.2f (%d samples, seed %d)\n",
              system.low(),
              system.high(),
              resampling.samples,
              resampling.seed));
      if (results.size() > 1) {
        double baseline = results.getFirst().value();
        text.append(
            String.format(
                Locale.ROOT,
                "  baseline %.2f, difference %+.2f, p = %.3g%s\n",
                baseline,
                system.value() - baseline,
                system.pValue(),
                oneSided ? " (one-sided)" : ""));
      }
    }
    return text.toString();
  }

  private String json(Score score, List<Result> results) {
    var text = new StringWriter();
    try (JsonGenerator json = new JsonFactory().createGenerator(text)) {
      json.writeStartObject();
      json.writeStringField("name", score.name());
      json.writeNumberField("score", score.value());
      json.writeStringField("signature", score.signature());
      json.writeStringField("details", score.details());
      if (!results.isEmpty()) {
        json.writeNumberField("low", results.getLast().low());
        json.writeNumberField("high", results.getLast().high());
        json.writeNumberField("samples", resampling.samples);
        json.writeNumberField("seed", resampling.seed);
      }
      if (results.size() > 1) {
        json.writeNumberField("baseline", results.getFirst().value());
        json.writeNumberField("p", results.getLast().pValue());
        json.writeNumberField("sides", oneSided ? 1 : 2);
      }
      json.writeEndObject();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return text + "\n";
  }
}
