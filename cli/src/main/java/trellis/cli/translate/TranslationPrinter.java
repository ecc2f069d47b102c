package trellis.cli.translate;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.PrintWriter;
import java.util.List;
import java.util.Locale;
import trellis.nmt.pipeline.Translation;

/** Writes what {@code translate} finds. No output holds a tab, so tabs can separate fields. */
final class TranslationPrinter {
  enum Format {
    TEXT,
    JSONL
  }

  private final PrintWriter out;
  private final Format format;
  private final boolean scores;
  private final boolean templates;
  private long line;

  TranslationPrinter(PrintWriter out, Format format, boolean scores, boolean templates) {
    this.out = out;
    this.format = format;
    this.scores = scores;
    this.templates = templates;
  }

  /** Prints the outputs of the next lines. */
  void print(List<List<Translation>> lines) {
    for (List<Translation> outputs : lines) {
      line++;
      outputs.forEach(
          output -> out.append(format == Format.TEXT ? text(output) : json(output)).append('\n'));
    }
    out.flush();
  }

  private String text(Translation output) {
    return (scores ? String.format(Locale.ROOT, "%d\t%.4f\t", line, output.score()) : "")
        + output.text()
        + (templates && output.template() != null ? "\t" + output.template() : "");
  }

  private String json(Translation output) {
    ObjectNode node =
        JsonNodeFactory.instance
            .objectNode()
            .put("line", line)
            .put("text", output.text())
            .put("score", (float) output.score())
            .put("log_probability", (float) output.logProbability());
    return (output.template() == null ? node : node.put("template", output.template().toString()))
        .toString();
  }
}
