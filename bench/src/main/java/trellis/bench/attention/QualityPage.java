package trellis.bench.attention;

import static trellis.report.html.Html.escape;

import java.nio.file.Path;
import java.util.List;
import java.util.SequencedMap;
import java.util.function.Function;
import java.util.stream.DoubleStream;
import trellis.bench.Table;
import trellis.bench.attention.Quality.Score;
import trellis.report.html.Chart;
import trellis.report.html.Chart.Axis;
import trellis.report.html.Chart.Point;
import trellis.report.html.Html;

/** An experiment as one HTML page: quality against speed, and the loss by position. */
public final class QualityPage {
  private static final Html FRAME =
      new Html("trellis perplexity", "Attention lab: quality and speed");

  private final Quality quality;
  private final StringBuilder html = new StringBuilder();

  /** Refuses a place that has no folder, or that holds anything but an earlier page. */
  public static void requireRoom(Path file) {
    FRAME.requireRoom(file);
  }

  public static void write(Quality quality, Path file) {
    FRAME.write(new QualityPage(quality).render(), file);
  }

  private QualityPage(Quality quality) {
    this.quality = quality;
  }

  private String render() {
    long tokens = quality.scores().getFirst().perplexity().tokens();
    html.append("<p>" + tokens + " tokens, scored on " + escape(quality.device()) + ".\n");
    if (quality.simulated()) {
      html.append(
          "<p class=warning>This ran on the simulator. The losses count, but its times are"
              + " meaningless.\n");
    }
    html.append("<ul class=legend>");
    for (int n = 0; n < quality.scores().size(); n++) {
      html.append("<li>" + Html.swatch(n) + escape(quality.scores().get(n).attention()));
    }
    html.append("</ul>\n<div class=charts>\n");
    double fastest = quality.scores().stream().mapToDouble(QualityPage::speed).max().orElseThrow();
    chart(
        "Quality against speed: lower and further right is better",
        Axis.linear("Thousand tokens a second", DoubleStream.of(0, fastest)),
        score -> List.of(point(score, speed(score), score.perplexity().loss())));
    chart(
        "Loss by position",
        Axis.at("Positions up to", quality.spans().stream().mapToDouble(Quality.Span::end)),
        score ->
            quality.spans().stream()
                .map(s -> point(score, s.end(), score.perplexity().loss(s.first(), s.end())))
                .toList());
    html.append("</div>\n");
    table(quality.summary());
    table(quality.lossByPosition());
    return html.toString();
  }

  private static double speed(Score score) {
    return (double) score.perplexity().tokens() / score.seconds() / 1e3;
  }

  private static Point point(Score score, double x, double loss) {
    return new Point(x, loss, score.attention() + ": " + (float) loss + " nats");
  }

  /** A loss that is not finite has no place in a chart, and shows in the tables alone. */
  private void chart(String title, Axis across, Function<Score, List<Point>> place) {
    List<List<Point>> series =
        quality.scores().stream()
            .map(score -> place.apply(score).stream().filter(p -> Double.isFinite(p.y())).toList())
            .toList();
    DoubleStream losses = series.stream().flatMap(List::stream).mapToDouble(Point::y);
    Chart chart = new Chart(across, Axis.linear("Loss, in nats", losses));
    for (int n = 0; n < series.size(); n++) {
      chart.line(series.get(n), Html.colour(n));
      chart.dots(series.get(n), Html.colour(n));
    }
    html.append(chart.figure(title));
  }

  private void table(List<SequencedMap<String, Object>> rows) {
    html.append("<div class=table><table><tr>");
    rows.getFirst().keySet().forEach(key -> html.append("<th>" + escape(key)));
    for (SequencedMap<String, Object> row : rows) {
      html.append("\n<tr>");
      row.keySet().forEach(key -> html.append("<td>" + escape(Table.cell(row, key))));
    }
    html.append("\n</table></div>\n");
  }
}
