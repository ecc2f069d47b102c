package trellis.pipeline.translate;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import trellis.parsing.Template;

/**
 * One output for a request.
 *
 * @param score what outputs are ranked by
 * @param logProbability natural, given the source and the template; null if the system has none
 * @param template what guided it, or null if nothing did
 * @param details how it came about, in named lists, if that was asked for
 * @param repaired whether it was edited, since no search gave an output that keeps the guarantees
 */
public record TranslationResult(
    String text,
    double score,
    @Nullable Double logProbability,
    @Nullable Template template,
    Map<String, List<Detail>> details,
    boolean repaired) {
  /** One step on the way to an output, such as a rule of a derivation. */
  public interface Detail {
    /** For a reader; empty to be left out of text output. */
    String line();

    /** For a program: strings and numbers, in order. */
    Map<String, Object> fields();
  }

  public TranslationResult withText(String other) {
    return new TranslationResult(other, score, logProbability, template, details, repaired);
  }

  public TranslationResult repairedTo(String other) {
    return new TranslationResult(other, score, logProbability, template, details, true);
  }
}
