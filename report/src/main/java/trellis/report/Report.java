package trellis.report;

import static trellis.report.html.Html.escape;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import trellis.pipeline.results.RunResults;
import trellis.report.html.Html;
import trellis.runs.RunFolder;

/** One self-contained HTML page about runs of any system, finished or still training. */
public final class Report {
  private static final Html PAGE = new Html("trellis report", "Training report");

  private final List<RunRecord> runs = new ArrayList<>();

  /** Reads the runs as they are now. */
  public Report(List<Path> folders) {
    folders.forEach(
        folder -> runs.add(RunRecord.read(RunFolder.openReadOnly(folder), runs.size())));
  }

  public String html() {
    return PAGE.around(body());
  }

  /** Writes a new file, or over an earlier report, and refuses any other. */
  public void write(Path file) {
    PAGE.write(body(), file);
  }

  private String body() {
    var html = new StringBuilder("<ul class=runs>\n");
    for (RunRecord run : runs) {
      html.append("<li>" + run.label() + ": " + escape(run.summary()) + "\n");
      run.results()
          .notes()
          .forEach(note -> html.append("<p class=note>" + escape(note) + "</p>\n"));
    }
    return html.append("</ul>\n")
        + scores()
        + table("Perplexity", Report::perplexities, /* differencesOnly= */ false)
        + new Curves(runs).html()
        + table("Tuned weights", RunRecord::weights, /* differencesOnly= */ false)
        + table("Settings that differ", RunRecord::settings, /* differencesOnly= */ true)
        + Examples.html(runs)
        + "<details><summary>Every setting and checksum</summary>\n"
        + table("Settings", RunRecord::settings, /* differencesOnly= */ false)
        + "</details>\n";
  }

  private static Map<String, String> perplexities(RunRecord run) {
    Map<String, String> bySet = new LinkedHashMap<>();
    run.results()
        .perplexities()
        .forEach(
            set -> bySet.put(set.split(), String.format(Locale.ROOT, "%.3f", set.perplexity())));
    return bySet;
  }

  private String scores() {
    List<String> signatures =
        runs.stream()
            .flatMap(run -> run.results().scores().stream())
            .map(RunResults.Scores::signature)
            .distinct()
            .toList();
    // A column of signatures is wider than a screen has room for, so a shared one stands below.
    boolean shared = signatures.size() == 1;
    var rows = new StringBuilder();
    for (RunRecord run : runs) {
      String opening = "<tr class=first><td>" + run.label();
      for (RunResults.Scores scores : run.results().scores()) {
        rows.append(
            String.format(
                Locale.ROOT,
                "%s<td>%s<td>%.2f<td>%.2f<td>%s%s\n",
                opening,
                escape(scores.split() + scores.condition()),
                scores.bleu(),
                scores.chrf(),
                scores.overlap() > 0 ? Math.round(100 * scores.overlap()) + "%" : "",
                shared ? "" : "<td class=note>" + escape(scores.signature())));
        opening = "<tr><td>";
      }
    }
    return rows.isEmpty()
        ? ""
        : "<h2>Scores</h2>\n"
            + "<div class=table><table><tr><th>Run<th>Set<th>BLEU<th>chrF<th>Template"
            + (shared ? " overlap\n" : " overlap<th>BLEU signature\n")
            + rows
            + "</table></div>\n"
            + (shared
                ? "<p class=note>BLEU signature: " + escape(signatures.getFirst()) + "\n"
                : "");
  }

  /** An empty cell is a setting that a system lacks or, within one system, its first default. */
  private static boolean differs(List<String> cells, List<RunRecord> runs) {
    Map<String, String> bySystem = new HashMap<>();
    for (int i = 0; i < runs.size(); i++) {
      String earlier =
          bySystem.put(runs.get(i).settings().getOrDefault("system", ""), cells.get(i));
      if (earlier != null && !earlier.equals(cells.get(i))) {
        return true;
      }
    }
    return cells.stream().filter(cell -> !cell.isEmpty()).distinct().count() > 1;
  }

  /** A row for each name, and a column for each run that has any. */
  private String table(
      String title, Function<RunRecord, Map<String, String>> values, boolean differencesOnly) {
    List<RunRecord> shown = runs.stream().filter(run -> !values.apply(run).isEmpty()).toList();
    Set<String> names = new LinkedHashSet<>();
    shown.forEach(run -> names.addAll(values.apply(run).keySet()));
    var rows = new StringBuilder();
    for (String name : names) {
      List<String> cells =
          shown.stream().map(run -> values.apply(run).getOrDefault(name, "")).toList();
      if (!differencesOnly || differs(cells, shown)) {
        rows.append("<tr><td>" + escape(name));
        // The start of a checksum is enough to tell two apart.
        cells.stream()
            .map(
                cell ->
                    differencesOnly
                        ? cell.replaceFirst("^(\\p{XDigit}{8})\\p{XDigit}{56}$", "$1…")
                        : cell)
            .forEach(cell -> rows.append("<td>" + escape(cell)));
        rows.append('\n');
      }
    }
    var head =
        new StringBuilder("<h2>" + title + "</h2>\n<div class='table named'><table><tr><th>");
    shown.forEach(run -> head.append("<th>" + run.label()));
    return rows.isEmpty() ? "" : head + "\n" + rows + "</table></div>\n";
  }
}
