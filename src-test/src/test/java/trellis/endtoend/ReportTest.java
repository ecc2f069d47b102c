package trellis.endtoend;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import trellis.pipeline.results.RunResults;
import trellis.runs.RunFolder;

class ReportTest {
  @TempDir static Path shared;
  private static Path guided;
  private static Path statistical;
  @TempDir Path folder;

  @BeforeAll
  static void train() {
    List<String> lines =
        List.of("<script>alert(1)</script> & more 100%s", "<script> 'b' \"c\" d", "e f g h");
    Corpus corpus = Corpus.of(shared.resolve("data"), lines, lines);
    guided = shared.resolve("<script>%s'");
    corpus
        .softTemplate(guided)
        .set(
            "--tokenized --max-update 80 --warmup-updates 20 --dropout 0 --pre-norm"
                + " --validate-interval-updates 20")
        .run()
        .succeeded();
    statistical = shared.resolve("tat");
    corpus
        .data(statistical)
        .set("--system tat --tokenized --threads 1 --tune-rounds 1")
        .with(
            "--trees",
            corpus.file("train.tree"),
            corpus.file("valid.tree"),
            corpus.file("test.tree"))
        .run()
        .succeeded();
  }

  private static String report(Object... runs) {
    return Command.of("report", runs).run().succeeded().out();
  }

  private static List<String> all(String pattern, String page) {
    return Pattern.compile(pattern).matcher(page).results().map(found -> found.group(1)).toList();
  }

  @Test
  void usersTextStaysTextAndNothingIsFetched() {
    String page = report(guided, statistical);
    assertTrue(page.contains("&lt;script&gt;alert(1)&lt;/script&gt; &amp; more 100%s"));
    assertTrue(page.contains("&lt;script&gt;%s&#39;"));
    for (String absent : List.of("<script", "src=", "href=", "url(", "http", "NaN")) {
      assertFalse(page.contains(absent), absent);
    }
  }

  @Test
  void aSoftTemplateRunShowsItsCurvesScoresAndGates() {
    String page = report(guided);
    assertEquals(
        List.of("Loss", "Validation", "Speed", "Mean", "The"), all("<figcaption>(\\w+)", page));
    RunResults results = Runs.results(guided);
    assertEquals(
        results.scores().stream().map(s -> String.format(Locale.ROOT, "%.2f", s.bleu())).toList(),
        all("<td>(?:valid|test)[^<]*<td>([\\d.]+)", page));
    assertEquals(
        results.samples().stream()
            .flatMap(s -> s.words().stream())
            .map(w -> String.format(Locale.ROOT, "%.2f", w.beta()))
            .toList(),
        all("<small>([^<]*)", page));
    assertTrue(page.contains("<dd dir=auto><mark>e</mark> <span class=label>NP</span>"), page);
    assertFalse(page.contains("Unfinished"));
  }

  @Test
  void aTreeToStringRunShowsItsTuningAndWeights() {
    String page = report(statistical);
    assertEquals(List.of("BLEU while tuning"), all("<figcaption>([^<]*)", page));
    assertEquals(
        List.of("Scores", "Training", "Tuned weights", "Examples", "Settings"),
        all("<h2>([^<]*)", page));
    assertEquals(3, all("<dt>(Source)", page).size());
  }

  @Test
  void aLiveRunIsShownAsFarAsItHasCome() throws IOException {
    try (RunFolder run =
        RunFolder.openForTraining(folder, RunFolder.openReadOnly(guided).settings(), Set.of())) {
      assertTrue(report(folder).contains("no figures yet"));
      run.appendMetric("model", 500, Map.of("loss", Double.NaN, "valid_loss", 4.0));
      run.appendMetric("model", 1000, Map.of("valid_loss", 2.0));
      Files.writeString(
          folder.resolve("metrics.jsonl"), "{\"phase\":\"mo", StandardOpenOption.APPEND);
      String page = report(folder);
      assertTrue(page.contains("from step 1,000 of"), page);
      // The first point is half-way along the top of the plot, and the second in its lowest corner.
      assertEquals(List.of("306.0,12.0 532.0,332.0"), all("points='([^']+)'", page));
    }
  }

  @Test
  void onlyAnEarlierReportIsOverwritten() throws IOException {
    Path file = folder.resolve("report.html");
    Command.of("report", statistical).with("--out", file).run().succeeded();
    Command.of("report", guided).with("--out", file).run().succeeded();
    assertEquals(report(guided), Files.readString(file));
    Files.writeString(file, "mine");
    Command.of("report", guided).with("--out", file).run().refused("left as it is");
    assertEquals("mine", Files.readString(file));
    Command.of("report", folder).run().refused("not a run folder");
  }
}
