package trellis.report;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import trellis.pipeline.corpus.Census;
import trellis.pipeline.results.RunResults;
import trellis.report.html.Html;
import trellis.runs.Metric;
import trellis.runs.RunFolder;
import trellis.text.Lines;

/**
 * All that a report shows of one run.
 *
 * @param series its place among the runs, which gives it its colour
 * @param settings by dotted path
 * @param weights of a statistical run's features
 */
record RunRecord(
    int series,
    String name,
    Map<String, String> settings,
    List<Metric> metrics,
    RunResults results,
    Map<String, String> weights) {
  private static final String SCORE = "score";
  private static final String WEIGHTS = "weights.json";
  private static final int SAMPLES = 20;

  static RunRecord read(RunFolder run, int series) {
    List<Metric> metrics = run.metrics();
    Map<String, String> settings = new LinkedHashMap<>();
    flatten("", run.settings(), settings);
    Map<String, String> weights = new LinkedHashMap<>();
    if (run.has(WEIGHTS)) {
      for (var weight : run.readJson(WEIGHTS, JsonNode.class).path("weights").properties()) {
        weights.put(
            weight.getKey(), String.format(Locale.ROOT, "%.4f", weight.getValue().asDouble()));
      }
    }
    RunResults results =
        run.has(RunResults.NAME)
            ? run.readJson(RunResults.NAME, RunResults.class)
            : new RunResults(scoresIn(metrics), samplesOf(run), censusOf(run));
    return new RunRecord(series, run.path().toString(), settings, metrics, results, weights);
  }

  private static void flatten(String path, JsonNode value, Map<String, String> into) {
    for (var field : value.properties()) {
      flatten(
          path.isEmpty() ? field.getKey() : path + "." + field.getKey(), field.getValue(), into);
    }
    if (!value.isObject() && !value.isNull()) {
      into.put(path, value.isArray() ? value.toString() : value.asText());
    }
  }

  private static List<String> censusOf(RunFolder run) {
    return run.has(Census.NAME)
        ? List.of(run.readJson(Census.NAME, Census.class).summary())
        : List.of();
  }

  /** A statistical run of the first release has its scores among its metrics alone. */
  private static List<RunResults.Scores> scoresIn(List<Metric> metrics) {
    return metrics.stream()
        .filter(metric -> metric.phase().equals(SCORE))
        .map(Metric::values)
        .map(
            line ->
                new RunResults.Scores(
                    line.path("split").asText(),
                    "",
                    line.path("bleu").asDouble(),
                    line.path("chrf").asDouble(),
                    line.path("signature").asText(),
                    0,
                    0))
        .toList();
  }

  private static List<RunResults.Sample> samplesOf(RunFolder run) {
    String split = run.has("test.hyp") ? "test" : "valid";
    List<String> sources = linesOf(run, split + ".source");
    List<String> outputs = linesOf(run, split + ".hyp");
    List<String> references = linesOf(run, split + ".ref");
    List<RunResults.Sample> samples = new ArrayList<>();
    for (int i = 0; i < Math.min(SAMPLES, Math.min(outputs.size(), references.size())); i++) {
      String source = i < sources.size() ? sources.get(i) : "";
      samples.add(
          new RunResults.Sample(source, "", outputs.get(i), references.get(i), 0, List.of(), null));
    }
    return samples;
  }

  private static List<String> linesOf(RunFolder run, String name) {
    return run.has(name) ? run.read(name, Lines::read) : List.of();
  }

  /** Its colour and name, as HTML. */
  String label() {
    return Html.swatch(series) + Html.escape(name);
  }

  /** What it is, and how far it has come. */
  String summary() {
    String what =
        "lm".equals(settings.get("system"))
            ? "A language model"
            : "%s, %s to %s"
                .formatted(
                    settings.get("system"), settings.get("sourceLang"), settings.get("targetLang"));
    if (metrics.isEmpty()) {
      return what + ". Unfinished, with no figures yet.";
    }
    Metric last = metrics.getLast();
    if (last.phase().equals(SCORE)) {
      return what + ".";
    }
    return String.format(
        Locale.ROOT,
        "%s. Unfinished: its last figures are from step %,d of '%s'.%s",
        what,
        last.update(),
        last.phase(),
        results.scores().isEmpty()
            ? ""
            : " Its scores and examples are from before it was resumed.");
  }
}
