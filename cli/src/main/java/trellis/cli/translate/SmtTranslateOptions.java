package trellis.cli.translate;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import trellis.cli.options.ThreadOptions;
import trellis.cli.terminal.Terminal;
import trellis.runs.RunFolder;
import trellis.smt.SmtTranslator;
import trellis.smt.SmtTranslator.Output;
import trellis.smt.search.Step;
import trellis.smt.storage.Workspace;
import trellis.text.InputException;
import trellis.text.LineReader;
import trellis.text.Lines;

/** What {@code translate} does with a {@code tat} or {@code phrase} run. */
final class SmtTranslateOptions {

  @Option(
      names = "--explain",
      description = "tat and phrase: print each output's derivation under it, a rule to a line.")
  boolean explain;

  @Option(
      names = "--trees",
      paramLabel = "FILE",
      description = "tat: your own parses of the input, in place of CoreNLP's.")
  @Nullable Path trees;

  private long printed;

  void translate(
      RunFolder run,
      @Nullable Integer beam,
      @Nullable Integer nbest,
      TranslationPrinter.Format format,
      int threads,
      Terminal terminal) {
    if (beam != null && beam < 1) {
      throw new InputException("--beam must be at least 1");
    }
    var options =
        new SmtTranslator.Options(
            Objects.requireNonNullElse(beam, 0), Objects.requireNonNullElse(nbest, 1), explain);
    var workspace = Workspace.temporary(threads, terminal.err()::println);
    var translator = new SmtTranslator(run, options, workspace);
    LineReader input = LineReader.of(terminal.in(), Terminal.INPUT_NAME);
    int most = ThreadOptions.batchLines(threads);
    boolean json = format == TranslationPrinter.Format.JSONL;
    if (trees != null) {
      // Trees are matched with the whole input, so that none is used on the wrong line.
      print(translator.translate(Lines.read(input), trees), json, nbest != null, terminal);
      return;
    }
    for (var batch = input.nextBatch(most); !batch.isEmpty(); batch = input.nextBatch(most)) {
      print(translator.translate(batch), json, nbest != null, terminal);
    }
  }

  private void print(List<List<Output>> lines, boolean json, boolean scored, Terminal terminal) {
    for (List<Output> outputs : lines) {
      printed++;
      for (Output output : outputs) {
        terminal.out().print(json ? json(printed, output) : text(printed, output, scored));
      }
    }
    terminal.out().flush();
  }

  private static String text(long line, Output output, boolean scored) {
    var text = new StringBuilder();
    if (scored) {
      text.append(String.format(Locale.ROOT, "%d\t%.4f\t", line, output.score()));
    }
    text.append(output.text()).append('\n');
    output.steps().forEach(step -> text.append("  ").append(step).append('\n'));
    output.edits().forEach(edit -> text.append("  for fluency: ").append(edit).append('\n'));
    return text.toString();
  }

  private String json(long line, Output output) {
    ObjectNode node =
        JsonNodeFactory.instance
            .objectNode()
            .put("line", line)
            .put("text", output.text())
            .put("score", (float) output.score());
    if (explain) {
      addSteps(output.steps(), node.putArray("derivation"));
      addSteps(output.edits(), node.putArray("edits"));
    }
    return node + "\n";
  }

  private static void addSteps(List<Step> steps, ArrayNode array) {
    for (Step step : steps) {
      array
          .addObject()
          .put("depth", step.depth())
          .put("start", step.start())
          .put("end", step.end())
          .put("kind", step.kind().toString())
          .put("source", step.source())
          .put("target", step.target())
          .put("probability", (float) step.probability())
          .put("count", step.count());
    }
  }
}
