package trellis.bench.attention;

import static trellis.bench.Table.rounded;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.SequencedMap;
import trellis.bench.Table;
import trellis.nmt.decoding.Perplexity;

/**
 * What some variants of attention do to a language model's predictions, and to its speed.
 *
 * @param scores the first is that of the model's own attention
 */
public record Quality(String device, boolean simulated, List<Score> scores) {
  private static final int FIRST_SPAN = 16;

  /** {@code seconds} is the whole model's time for the text. */
  public record Score(String attention, Perplexity perplexity, double seconds) {
    public long tokensPerSecond() {
      return Math.round(perplexity.tokens() / seconds);
    }
  }

  /** The positions of a window from {@code first} and below {@code end}. */
  record Span(int first, int end) {}

  /** They double in length, and each has some predicted tokens. */
  List<Span> spans() {
    Perplexity own = scores.getFirst().perplexity();
    int positions = own.counts().length;
    List<Span> spans = new ArrayList<>();
    for (int first = 0, end = FIRST_SPAN; first < positions; first = end, end *= 2) {
      spans.add(new Span(first, Math.min(end, positions)));
    }
    return spans;
  }

  /** A row for each attention. On a simulator, it has no times. */
  public List<SequencedMap<String, Object>> summary() {
    double own = scores.getFirst().perplexity().loss();
    List<SequencedMap<String, Object>> rows = new ArrayList<>();
    for (Score score : scores) {
      Perplexity found = score.perplexity();
      SequencedMap<String, Object> row =
          Table.row(
              "attention",
              score.attention(),
              "perplexity",
              fixed("%.3f", found.value()),
              "loss",
              fixed("%.4f", found.loss()),
              "over own",
              rows.isEmpty() ? "" : fixed("%+.4f", found.loss() - own));
      if (!simulated) {
        row.put("ms", rounded(1e3 * score.seconds(), 4));
        row.put("tokens/s", score.tokensPerSecond());
      }
      rows.add(row);
    }
    return rows;
  }

  /** A row for each span of positions, with each attention's loss there. */
  public List<SequencedMap<String, Object>> lossByPosition() {
    List<SequencedMap<String, Object>> rows = new ArrayList<>();
    for (Span span : spans()) {
      SequencedMap<String, Object> row =
          Table.row("loss at positions", span.first() + "-" + (span.end() - 1));
      for (Score score : scores) {
        row.put(
            score.attention(), fixed("%.4f", score.perplexity().loss(span.first(), span.end())));
      }
      rows.add(row);
    }
    return rows;
  }

  private static String fixed(String format, double value) {
    return String.format(Locale.ROOT, format, value);
  }
}
