package trellis.nmt.pipeline;

import static java.util.Objects.requireNonNullElse;

import java.util.List;
import org.jspecify.annotations.Nullable;
import trellis.parsing.Template;
import trellis.pipeline.translate.TranslationResult;

/**
 * One output for a line.
 *
 * @param template what guided it, or null if nothing did
 * @param logProbability natural, given the source and the template
 * @param score what outputs are ranked by: the log-probability over a power of the length
 */
public record Translation(
    String text, @Nullable Template template, double logProbability, double score) {
  static List<List<Translation>> of(List<List<TranslationResult>> lines) {
    return lines.stream().map(results -> results.stream().map(Translation::of).toList()).toList();
  }

  private static Translation of(TranslationResult result) {
    return new Translation(
        result.text(),
        result.template(),
        requireNonNullElse(result.logProbability(), 0.0),
        result.score());
  }
}
