package trellis.bench.attention;

import static trellis.bench.Table.rounded;
import static trellis.report.html.Html.escape;

import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.SequencedMap;
import java.util.function.Function;
import java.util.stream.DoubleStream;
import trellis.bench.Table;
import trellis.bench.kernels.Workload.Cost;
import trellis.report.html.Chart;
import trellis.report.html.Chart.Axis;
import trellis.report.html.Chart.Point;
import trellis.report.html.Html;

/** The lab's findings as one HTML page, which needs no other file and no script. */
public final class Page {
  private static final Html FRAME = new Html("trellis bench attention", "Attention lab");

  private final Findings findings;
  private final List<String> variants;
  private final StringBuilder html = new StringBuilder();

  /** Refuses a place that has no folder, or that holds anything but an earlier page. */
  public static void requireRoom(Path file) {
    FRAME.requireRoom(file);
  }

  public static void write(Findings findings, Path file) {
    FRAME.write(new Page(findings).render(), file);
  }

  private Page(Findings findings) {
    this.findings = findings;
    variants = findings.results().stream().map(Result::variant).distinct().sorted().toList();
  }

  private String render() {
    html.append("<p>").append(escape(findings.device()));
    if (findings.simulated()) {
      html.append(
          "<p class=warning>This ran on the simulator. The checks count, but its times are"
              + " meaningless.\n");
    } else {
      html.append(": a large copy moves " + Math.round(findings.ceilings().bytesPerSecond() / 1e9))
          .append(
              " GB/s, and a large product does "
                  + rounded(findings.ceilings().flopsPerSecond() / 1e12, 3))
          .append(" TFLOP/s.\n");
    }
    findings
        .failures()
        .forEach(
            (name, why) ->
                html.append(
                    "<div class=warning><b>"
                        + escape(name)
                        + "</b> was rejected<pre>"
                        + escape(why)
                        + "</pre></div>\n"));
    if (!variants.isEmpty()) {
      html.append("<ul class=legend>");
      variants.forEach(name -> html.append("<li>" + swatch(name) + escape(name)));
      html.append("</ul>\n<div class=charts>\n");
      times(false);
      times(true);
      roofline(false);
      roofline(true);
      decoding();
      html.append("</div>\n");
      table();
    }
    return html.toString();
  }

  private String style(String variant) {
    return Html.colour(variants.indexOf(variant));
  }

  private String swatch(String variant) {
    return Html.swatch(variants.indexOf(variant));
  }

  private List<Result> timed(boolean both) {
    return findings.results().stream()
        .filter(r -> r.microseconds(both) != null && !r.shape().features().decodes())
        .toList();
  }

  private static double time(Result result, boolean both) {
    return Math.max(1e-3, Objects.requireNonNull(result.microseconds(both)));
  }

  private static String note(Result result, boolean both) {
    return result.variant() + ", " + result.shape() + ": " + time(result, both) + " µs";
  }

  private void times(boolean both) {
    List<Result> results = timed(both);
    if (!results.isEmpty()) {
      Chart chart =
          new Chart(
              Axis.at(
                  "Tokens in a sentence", results.stream().mapToDouble(r -> r.shape().length())),
              Axis.decades("Microseconds", results.stream().mapToDouble(r -> time(r, both))));
      plot(chart, results, true, r -> new Point(r.shape().length(), time(r, both), note(r, both)));
      html.append(chart.figure(both ? "Time, forward and backward" : "Time, forward"));
    }
  }

  private void roofline(boolean both) {
    List<Result> results = timed(both);
    if (results.isEmpty()) {
      return;
    }
    Function<Result, Point> place =
        r -> {
          Cost cost = r.cost(both);
          return new Point(
              cost.flops() / cost.bytes(), cost.flops() / time(r, both) / 1e6, note(r, both));
        };
    double peak = findings.ceilings().flopsPerSecond() / 1e12;
    double slope = findings.ceilings().bytesPerSecond() / 1e12;
    Axis across =
        Axis.decades(
            "FLOP for each byte that must move",
            DoubleStream.concat(
                results.stream().map(place).mapToDouble(Point::x), DoubleStream.of(peak / slope)));
    List<Point> roof =
        List.of(
            new Point(across.low(), slope * across.low(), ""),
            new Point(peak / slope, peak, ""),
            new Point(across.high(), peak, ""));
    Axis up =
        Axis.decades(
            "TFLOP/s",
            DoubleStream.concat(
                results.stream().map(place).mapToDouble(Point::y),
                roof.stream().mapToDouble(Point::y)));
    Chart chart = new Chart(across, up);
    chart.line(roof, "roof");
    plot(chart, results, false, place);
    html.append(chart.figure(both ? "Roofline, forward and backward" : "Roofline, forward"));
  }

  private void decoding() {
    List<Result> results =
        findings.results().stream().filter(r -> r.shape().features().decodes()).toList();
    if (results.isEmpty()) {
      return;
    }
    double copy = findings.ceilings().bytesPerSecond() / 1e9;
    Axis across =
        Axis.at("Tokens in the cache", results.stream().mapToDouble(r -> r.shape().length()));
    double most = results.stream().mapToDouble(Result::gigabytesPerSecond).reduce(copy, Math::max);
    Chart chart = new Chart(across, Axis.counting("GB/s", most));
    chart.line(
        List.of(new Point(across.low(), copy, ""), new Point(across.high(), copy, "")), "roof");
    plot(
        chart,
        results,
        false,
        r -> new Point(r.shape().length(), (double) r.gigabytesPerSecond(), note(r, false)));
    html.append(chart.figure("Decoding, under the bandwidth of a large copy"));
  }

  private void plot(
      Chart chart, List<Result> results, boolean joined, Function<Result, Point> place) {
    for (String variant : variants) {
      List<Point> points =
          results.stream().filter(r -> r.variant().equals(variant)).map(place).toList();
      if (joined) {
        chart.line(points, style(variant));
      }
      chart.dots(points, style(variant));
    }
  }

  private void table() {
    List<SequencedMap<String, Object>> rows = findings.ranking();
    html.append(
        "<p>A shape is sentences × length × heads × head size. The error is relative to f64."
            + " A kernel's resources are given forward/backward.\n");
    html.append("<div class=table><table><tr>");
    rows.getFirst()
        .keySet()
        .forEach(key -> html.append("<th>" + escape(key.replace(" us", " µs"))));
    String shape = "";
    for (SequencedMap<String, Object> row : rows) {
      boolean first = !shape.equals(Table.cell(row, "shape"));
      shape = Table.cell(row, "shape");
      html.append(first ? "\n<tr class=first><td>" + escape(shape) : "\n<tr><td>");
      html.append("<td>" + swatch(Table.cell(row, "variant")) + escape(Table.cell(row, "variant")));
      row.keySet().stream()
          .skip(2)
          .forEach(key -> html.append("<td>" + escape(Table.cell(row, key))));
    }
    html.append("\n</table></div>\n");
  }
}
