package trellis.report;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.DoubleStream;
import trellis.report.html.Chart;
import trellis.report.html.Chart.Axis;
import trellis.report.html.Chart.Point;
import trellis.report.html.Html;
import trellis.runs.Metric;

/** The charts of the runs' metrics over time. One with nothing to show is left out. */
record Curves(List<RunRecord> runs) {
  /**
   * What one chart shows.
   *
   * @param figures names in {@code metrics.jsonl}; any but the first is drawn faintly
   * @param anchors values that the vertical axis must reach
   */
  private record Subject(
      String title, String phase, String unit, List<String> figures, List<Double> anchors) {}

  private record Curve(List<Point> points, String style) {}

  private static final String LOSS = ": validation, and training (faint)";
  private static final List<String> LOSSES = List.of("valid_loss", "loss");
  private static final String NATS = "Smoothed loss, nats a token";
  private static final List<Subject> SUBJECTS =
      List.of(
          new Subject("Loss" + LOSS, "model", NATS, LOSSES, List.of()),
          new Subject("Validation BLEU", "model", "BLEU", List.of("valid_bleu"), List.of()),
          new Subject(
              "Speed", "model", "Target tokens a second", List.of("tokens_per_s"), List.of(0.0)),
          new Subject(
              "Mean β: 1 is the source alone, and 0 the template",
              "model",
              "β",
              List.of("valid_beta"),
              List.of(0.0, 1.0)),
          new Subject("The template predictor's loss" + LOSS, "predictor", NATS, LOSSES, List.of()),
          new Subject("Loss in both directions" + LOSS, "pretrained", NATS, LOSSES, List.of()),
          new Subject("BLEU while tuning", "tune", "BLEU", List.of("bleu"), List.of()));

  String html() {
    String charts = String.join("", SUBJECTS.stream().map(this::chart).toList());
    if (charts.isEmpty()) {
      return "";
    }
    var legend = new StringBuilder();
    runs.forEach(run -> legend.append("<li>" + run.label()));
    return "<h2>Training</h2>\n<ul class=legend>%s</ul>\n<div class='charts curves'>\n%s</div>\n"
        .formatted(legend, charts);
  }

  private String chart(Subject subject) {
    List<Curve> curves = new ArrayList<>();
    for (String figure : subject.figures().reversed()) {
      String faint = figure.equals(subject.figures().getFirst()) ? "" : " faint";
      runs.forEach(
          run ->
              curves.add(
                  new Curve(
                      points(run, subject.phase(), figure), Html.colour(run.series()) + faint)));
    }
    List<Point> all = curves.stream().flatMap(curve -> curve.points().stream()).toList();
    if (all.isEmpty()) {
      return "";
    }
    var chart =
        new Chart(
            Axis.counting(
                subject.phase().equals("tune") ? "Round" : "Update",
                all.stream().mapToDouble(Point::x).max().orElseThrow()),
            Axis.linear(
                subject.unit(),
                DoubleStream.concat(
                    all.stream().mapToDouble(Point::y),
                    subject.anchors().stream().mapToDouble(a -> a))));
    for (Curve curve : curves) {
      chart.line(curve.points(), curve.style());
      chart.dots(curve.points(), curve.style());
    }
    return chart.figure(subject.title());
  }

  private static List<Point> points(RunRecord run, String phase, String figure) {
    List<Point> points = new ArrayList<>();
    for (Metric metric : run.metrics()) {
      double value = metric.number(figure).orElse(Double.NaN);
      if (metric.phase().equals(phase) && Float.isFinite((float) value)) {
        String note =
            String.format(
                Locale.ROOT, "%s, at %,d: %s %,.3f", run.name(), metric.update(), figure, value);
        // No axis could span the whole range of doubles.
        points.add(new Point((double) metric.update(), (float) value, note));
      }
    }
    return points;
  }
}
