package trellis.report;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import trellis.pipeline.corpus.Census;
import trellis.pipeline.results.RunResults;
import trellis.runs.RunException;
import trellis.runs.RunFolder;
import trellis.text.Lines;
import trellis.text.scoring.Bleu;
import trellis.text.scoring.Chrf;
import trellis.text.scoring.PairedBootstrap;

/**
 * Finished runs of any system, scored on the same sentences.
 *
 * @param rows the first is the baseline
 * @param method the set, the metric's signature and the resampling, in words
 */
public record RunComparison(List<Row> rows, String method) {
  /** The scores of one output of one run. */
  public record Row(String name, String system, PairedBootstrap.Result bleu, double chrf) {}

  /**
   * Refuses runs whose references differ.
   *
   * @param split {@code valid} or {@code test}; null for the latter if the first run has it
   * @param variants whether to add each further output that a run stores, such as its oracle's
   */
  public static RunComparison of(
      List<Path> folders,
      @Nullable String split,
      boolean variants,
      boolean lowercase,
      PairedBootstrap bootstrap) {
    List<RunFolder> runs = folders.stream().map(RunFolder::openReadOnly).toList();
    RunFolder first = runs.getFirst();
    String set = split != null ? split : first.has("test.hyp") ? "test" : "valid";
    List<Entry> entries =
        runs.stream().flatMap(run -> entries(run, set, variants).stream()).toList();
    List<List<String>> outputs = entries.stream().map(Entry::output).toList();
    List<List<String>> references = references(first, set);
    for (RunFolder run : runs) {
      if (!wordsOf(references(run, set)).equals(wordsOf(references))) {
        throw new RunException(
            "%s and %s have different %s references, so their scores cannot be compared"
                .formatted(first.path(), run.path(), set));
      }
    }
    boolean tokenized = first.settings().path("tokenized").asBoolean();
    Bleu bleu = Bleu.suitedTo(references.getFirst(), tokenized, lowercase);
    var rows = new ArrayList<Row>();
    for (PairedBootstrap.Result result : bootstrap.compare(bleu, outputs, references)) {
      Entry entry = entries.get(rows.size());
      double chrf = new Chrf(lowercase).score(entry.output(), references).value();
      rows.add(new Row(entry.name(), entry.system(), result, chrf));
    }
    return new RunComparison(
        rows,
        contamination(runs, set)
            + String.format(
                Locale.ROOT,
                "%s, %d sentences; BLEU|%s; paired bootstrap, %d samples, seed %d",
                set,
                outputs.getFirst().size(),
                bleu.score(outputs.getFirst(), references).signature(),
                bootstrap.samples(),
                bootstrap.seed()));
  }

  private static String contamination(List<RunFolder> runs, String split) {
    var lines = new StringBuilder();
    for (RunFolder run : runs) {
      int seen = run.has(Census.NAME) ? run.readJson(Census.NAME, Census.class).seenIn(split) : 0;
      if (seen > 0) {
        lines.append(
            "The score of "
                + printable(run.path().toString())
                + " is "
                + RunResults.contamination(seen)
                + "\n");
      }
    }
    return lines.toString();
  }

  /** As plain text, with the method below. */
  public String table() {
    var cells = new ArrayList<List<String>>();
    cells.add(List.of("run", "system", "BLEU", "95% interval", "difference", "p", "chrF2"));
    for (Row row : rows) {
      PairedBootstrap.Result bleu = row.bleu();
      boolean baseline = cells.size() == 1;
      double difference = bleu.value() - rows.getFirst().bleu().value();
      cells.add(
          List.of(
              printable(row.name()),
              printable(row.system()),
              String.format(Locale.ROOT, "%.2f", bleu.value()),
              String.format(Locale.ROOT, "%.2f to %.2f", bleu.low(), bleu.high()),
              baseline ? "" : String.format(Locale.ROOT, "%+.2f", difference),
              baseline ? "" : String.format(Locale.ROOT, "%.3f", bleu.pValue()),
              String.format(Locale.ROOT, "%.2f", row.chrf())));
    }
    return aligned(cells) + "\n" + method + "\n";
  }

  private record Entry(String name, String system, List<String> output) {}

  private static List<Entry> entries(RunFolder run, String split, boolean variants) {
    if (!run.has(split + ".hyp")) {
      throw new RunException(
          run.path() + " has no " + split + " output: it is unfinished, or was given no such set");
    }
    String system = run.settings().path("system").asText();
    var entries = new ArrayList<Entry>();
    entries.add(new Entry(run.path().toString(), system, Lines.read(run.file(split + ".hyp"))));
    Pattern variantFile = Pattern.compile(split + "\\.(.+)\\.hyp");
    for (String file : run.names()) {
      Matcher variant = variantFile.matcher(file);
      if (variants && variant.matches()) {
        String name = run.path() + " (" + variant.group(1) + ")";
        entries.add(new Entry(name, system, Lines.read(run.file(file))));
      }
    }
    return entries;
  }

  private static List<List<String>> references(RunFolder run, String split) {
    var references = new ArrayList<List<String>>();
    references.add(Lines.read(run.file(split + ".ref")));
    while (run.has(split + ".ref" + (references.size() + 1))) {
      references.add(Lines.read(run.file(split + ".ref" + (references.size() + 1))));
    }
    return references;
  }

  private static List<List<List<String>>> wordsOf(List<List<String>> texts) {
    return texts.stream().map(text -> text.stream().map(Lines::words).toList()).toList();
  }

  static String printable(String text) {
    return text.replaceAll("\\p{Cc}", "?");
  }

  /** The two columns of names are set to the left, and the figures to the right. */
  static String aligned(List<List<String>> rows) {
    var widths = new int[rows.getFirst().size()];
    for (List<String> row : rows) {
      Arrays.setAll(widths, c -> Math.max(widths[c], row.get(c).length()));
    }
    var text = new StringBuilder();
    for (List<String> row : rows) {
      for (int c = 0; c < widths.length; c++) {
        String padding = " ".repeat(widths[c] - row.get(c).length());
        text.append(c < 2 ? row.get(c) + padding : padding + row.get(c));
        text.append(c + 1 < widths.length ? "  " : "\n");
      }
    }
    return text.toString();
  }
}
