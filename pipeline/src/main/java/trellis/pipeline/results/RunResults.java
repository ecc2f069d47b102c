package trellis.pipeline.results;

import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import trellis.pipeline.translate.Match;
import trellis.runs.Added;
import trellis.runs.RunFolder;

/**
 * How a finished run scored, and a few of its translations in detail.
 *
 * @param notes what a reader of the scores should know of the data, in sentences
 * @param perplexities those of a language model, which has no other scores
 */
public record RunResults(
    List<Scores> scores,
    List<Sample> samples,
    @Added(before = "[]") List<String> notes,
    @Added(before = "[]") List<TextScore> perplexities) {
  /** Those of a system that translates. */
  public RunResults(List<Scores> scores, List<Sample> samples, List<String> notes) {
    this(scores, samples, notes, List.of());
  }

  /** A language model's perplexity on so many tokens of one set. */
  public record TextScore(String split, double perplexity, long tokens) {}

  /** The stage that makes them, and the phase of their metrics. */
  public static final String STAGE = "score";

  /** The file in the run folder that holds them. */
  public static final String NAME = "results.json";

  /** The variant in which a soft-template model translates from the source alone. */
  public static final String NO_TEMPLATE = "no-template";

  /**
   * The variant in which it is given the reference's own template: an upper bound, not a result.
   */
  public static final String ORACLE = "oracle";

  /**
   * One set's scores.
   *
   * @param variant empty for the system as {@code translate} runs it
   * @param overlap the share of the templates' words that the translations have too (equation 9)
   * @param seen how many of the set's lines are in the training set
   */
  public record Scores(
      String split,
      String variant,
      double bleu,
      double chrf,
      String signature,
      double overlap,
      @Added(before = "0") int seen) {
    /**
     * The variant and the contamination in words, each after a comma; empty if there is neither.
     */
    public String condition() {
      String given =
          switch (variant) {
            case ORACLE -> ", given the reference's template (an oracle)";
            case NO_TEMPLATE -> ", with no template";
            default -> "";
          };
      return seen == 0 ? given : given + ", " + contamination(seen);
    }
  }

  /** The warning that goes with the score of a set, of which so many lines were trained on. */
  public static String contamination(int seen) {
    return String.format(
        Locale.ROOT,
        "contaminated: %,d of its lines %s in the training set",
        seen,
        seen == 1 ? "is" : "are");
  }

  /** Deletes a run's scores and scored translations, which are about to stop being true of it. */
  public static void discard(RunFolder run) {
    List<String> files =
        run.names().stream()
            .filter(name -> name.equals(NAME) || name.matches("[^/]+\\.(hyp|ref\\d*)"))
            .toList();
    if (!files.isEmpty()) {
      run.truncateMetrics(STAGE, -1);
      run.deleteAll(files);
    }
  }

  /** A line for each score, and the signature. */
  public String table() {
    var text = new StringBuilder();
    for (TextScore set : perplexities) {
      text.append(
          String.format(
              Locale.ROOT,
              "%-5s  perplexity %.3f on %,d tokens\n",
              set.split(),
              set.perplexity(),
              set.tokens()));
    }
    for (Scores set : scores) {
      String overlap =
          set.overlap() > 0
              ? String.format(Locale.ROOT, "  template overlap %.0f%%", 100 * set.overlap())
              : "";
      text.append(
          String.format(
              Locale.ROOT,
              "%-5s  BLEU %5.2f  chrF %5.2f%s%s\n",
              set.split(),
              set.bleu(),
              set.chrf(),
              overlap,
              set.condition()));
    }
    return scores.isEmpty()
        ? text.toString()
        : text + "BLEU signature: " + scores.getLast().signature() + "\n";
  }

  /**
   * One of the first sentences of the last set. Without templates, the template and words are
   * empty.
   */
  public record Sample(
      String source,
      String template,
      String translation,
      String reference,
      double overlap,
      List<GatedWord> words,
      @Added(before = "null") @Nullable Match match) {}

  /**
   * A word of a translation.
   *
   * @param beta the weight that the source had against the template there
   * @param copied whether the model's input has it, and copying made it at least twice as likely
   */
  public record GatedWord(String word, double beta, @Added(before = "false") boolean copied) {}
}
