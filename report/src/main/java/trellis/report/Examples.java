package trellis.report;

import static java.util.stream.Collectors.joining;
import static trellis.report.html.Html.escape;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import trellis.parsing.Symbol;
import trellis.parsing.Template;
import trellis.pipeline.results.RunResults.GatedWord;
import trellis.pipeline.results.RunResults.Sample;
import trellis.pipeline.translate.Match;

/** Sentences with their templates, and what the gate did at each word. */
final class Examples {
  private static final String KEY =
      "<p class=note>In a template, <span class=label>NP</span> is a label, <mark>a marked"
          + " word</mark> is in the translation too, and <del>a struck one</del> is not. Under each"
          + " word stands its β: the stronger its colour, the more weight the template had. A word"
          + " is marked as copied if copying from the source or the template made it at least twice"
          + " as likely.\n";

  private Examples() {}

  static String html(List<RunRecord> runs) {
    var html = new StringBuilder();
    for (RunRecord run : runs) {
      List<Sample> samples = run.results().samples();
      if (!samples.isEmpty()) {
        html.append(html.isEmpty() ? "<h2>Examples</h2>\n<details open>" : "<details>")
            .append("<summary>" + run.label() + "</summary>\n")
            .append(samples.stream().allMatch(sample -> sample.template().isEmpty()) ? "" : KEY);
        samples.forEach(sample -> html.append(example(sample)));
        html.append("</details>\n");
      }
    }
    return html.toString();
  }

  private static String example(Sample sample) {
    return "<dl>"
        + row("Source", escape(sample.source()))
        + row("Match", match(sample.match()))
        + row("Template", template(sample))
        + row("Translation", escape(sample.translation()))
        + row("Copied", copied(sample.words()))
        + row("β", sample.words().stream().map(Examples::gated).collect(joining(" ")))
        + row("Reference", escape(sample.reference()))
        + "</dl>\n";
  }

  private static String row(String name, String html) {
    return html.isEmpty() ? "" : "<dt>" + name + "<dd dir=auto>" + html;
  }

  private static String match(@Nullable Match match) {
    return match == null
        ? ""
        : "<bdi>%s</bdi> → <bdi>%s</bdi> <span class=note>similarity %s%%</span>"
            .formatted(
                escape(match.source()),
                escape(match.target()),
                Math.round(100 * match.similarity()));
  }

  private static String copied(List<GatedWord> words) {
    return words.stream().noneMatch(GatedWord::copied)
        ? ""
        : words.stream()
            .map(
                word ->
                    word.copied()
                        ? "<mark>" + escape(word.word()) + "</mark>"
                        : escape(word.word()))
            .collect(joining(" "));
  }

  private static String template(Sample sample) {
    List<String> output = new ArrayList<>(sample.words().stream().map(GatedWord::word).toList());
    List<Symbol> symbols = Template.parse(sample.template()).symbols();
    String shown = symbols.stream().map(symbol -> symbol(symbol, output)).collect(joining(" "));
    return symbols.stream().anyMatch(Symbol.Word.class::isInstance)
        ? shown + " <span class=note>overlap " + Math.round(100 * sample.overlap()) + "%</span>"
        : shown;
  }

  /** As in equation 9, each word of the output matches once. */
  private static String symbol(Symbol symbol, List<String> output) {
    String text = escape(symbol.text());
    if (symbol instanceof Symbol.Label) {
      return "<span class=label>" + text + "</span>";
    }
    return output.remove(symbol.text()) ? "<mark>" + text + "</mark>" : "<del>" + text + "</del>";
  }

  private static String gated(GatedWord word) {
    return String.format(
        Locale.ROOT,
        "<span class=gated style='--template:%.2f'>%s<small>%.2f</small></span>",
        1 - word.beta(),
        escape(word.word()),
        word.beta());
  }
}
