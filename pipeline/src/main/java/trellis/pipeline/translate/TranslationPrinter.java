package trellis.pipeline.translate;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.PrintWriter;
import java.util.List;
import java.util.Locale;

/** Writes what {@code translate} finds. No output holds a tab, so tabs can separate fields. */
public final class TranslationPrinter {
  /** Lines of text, or a JSON object for each output. */
  public enum Format {
    TEXT,
    JSONL
  }

  private final PrintWriter out;
  private final Format format;
  private final boolean scores;
  private final boolean templates;
  private long line;

  /** In text, {@code scores} and {@code templates} say whether each output shows its own. */
  public TranslationPrinter(PrintWriter out, Format format, boolean scores, boolean templates) {
    this.out = out;
    this.format = format;
    this.scores = scores;
    this.templates = templates;
  }

  /** Prints the outputs of the next lines. */
  public void print(List<List<TranslationResult>> lines) {
    for (List<TranslationResult> outputs : lines) {
      line++;
      outputs.forEach(
          output -> out.append(format == Format.TEXT ? text(output) : json(output)).append('\n'));
    }
    out.flush();
  }

  private String text(TranslationResult output) {
    return (scores ? String.format(Locale.ROOT, "%d\t%.4f\t", line, output.score()) : "")
        + output.text()
        + (templates && output.template() != null ? "\t" + output.template() : "")
        + output.details().values().stream()
            .flatMap(List::stream)
            .map(detail -> "\n  " + detail.line())
            .collect(joining());
  }

  private String json(TranslationResult output) {
    ObjectNode node =
        JsonNodeFactory.instance
            .objectNode()
            .put("line", line)
            .put("text", output.text())
            .put("score", (float) output.score());
    if (output.logProbability() != null) {
      node.put("log_probability", output.logProbability().floatValue());
    }
    if (output.template() != null) {
      node.put("template", output.template().toString());
    }
    output
        .details()
        .forEach(
            (name, details) ->
                node.putPOJO(
                    name, details.stream().map(TranslationResult.Detail::fields).toList()));
    return node.toString();
  }
}
