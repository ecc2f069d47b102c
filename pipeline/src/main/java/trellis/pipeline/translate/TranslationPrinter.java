package trellis.pipeline.translate;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.PrintWriter;
import java.util.List;
import java.util.Locale;
import trellis.pipeline.translate.Requests.Entry;

/** Writes what {@code translate} finds. An output holds a tab only where its source does. */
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
  private final ReviewCounts reviews = new ReviewCounts();
  private long failed;

  /** In text, {@code scores} and {@code templates} say whether each output shows its own. */
  public TranslationPrinter(PrintWriter out, Format format, boolean scores, boolean templates) {
    this.out = out;
    this.format = format;
    this.scores = scores;
    this.templates = templates;
  }

  /** Prints the outputs of the next lines. */
  public void print(List<Entry> entries, List<List<Translation>> results) {
    for (int i = 0; i < entries.size(); i++) {
      Entry entry = entries.get(i);
      if (entry.error() != null) {
        failed++;
        out.append(object(entry).put("error", entry.error()).toString()).append('\n');
        continue;
      }
      for (Translation output : results.get(i)) {
        out.append(format == Format.TEXT ? text(entry.line(), output) : json(entry, output))
            .append('\n');
      }
      reviews.add(results.get(i).getFirst().review());
    }
    out.flush();
  }

  /** The reasons to review each line's best output. */
  public ReviewCounts reviews() {
    return reviews;
  }

  /** How many lines got an error in place of outputs. */
  public long failed() {
    return failed;
  }

  private static ObjectNode object(Entry entry) {
    ObjectNode node = JsonNodeFactory.instance.objectNode().put("line", entry.line());
    return entry.id() == null ? node : node.set("id", entry.id());
  }

  private String text(long line, Translation output) {
    return (scores ? String.format(Locale.ROOT, "%d\t%.4f\t", line, output.score()) : "")
        + output.text()
        + (templates && output.template() != null ? "\t" + output.template() : "")
        + output.details().values().stream()
            .flatMap(List::stream)
            .map(Translation.Detail::line)
            .filter(shown -> !shown.isEmpty())
            .map(shown -> "\n  " + shown)
            .collect(joining());
  }

  private static String json(Entry entry, Translation output) {
    ObjectNode node = object(entry).put("text", output.text()).put("score", (float) output.score());
    if (output.logProbability() != null) {
      node.put("log_probability", output.logProbability().floatValue());
    }
    if (output.template() != null) {
      node.put("template", output.template().toString());
    }
    putReview(node, output.review());
    output
        .details()
        .forEach(
            (name, details) ->
                node.putPOJO(name, details.stream().map(Translation.Detail::fields).toList()));
    return node.toString();
  }

  private static void putReview(ObjectNode output, Review review) {
    if (review.has(Review.Kind.REPAIRED)) {
      output.put("repaired", true);
    }
    if (review.priority() > 0) {
      output.put("review_priority", Math.round(review.priority() * 1e4) / 1e4);
    }
    for (Review.Reason reason : review.reasons()) {
      ObjectNode node = output.withArrayProperty("review").addObject();
      node.put("reason", reason.kind().key());
      if (!reason.detail().isEmpty()) {
        node.put("detail", reason.detail());
      }
    }
  }
}
