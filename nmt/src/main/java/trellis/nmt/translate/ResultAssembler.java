package trellis.nmt.translate;

import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import trellis.nmt.checkpoint.TextCodec;
import trellis.nmt.search.Hypothesis;
import trellis.parsing.Template;
import trellis.pipeline.translate.Translation;

/**
 * Turns what the search found for a line into its results.
 *
 * @param retrieves whether templates hold drafts or matches
 * @param attentionMaps gives those of a translation, if they are wanted
 */
record ResultAssembler(
    TextCodec codec,
    boolean retrieves,
    @Nullable Function<Outcome, List<Translation.Detail>> attentionMaps) {
  private static final String ATTENTION = "attention";

  /** The result for a blank line, which needs no search. */
  Translation blank() {
    return new Translation(
        "", 0, 0.0, null, attentionMaps == null ? Map.of() : Map.of(ATTENTION, List.of()));
  }

  Translation of(Outcome outcome) {
    Hypothesis found = outcome.hypothesis();
    int[] template = outcome.attempt().template();
    return new Translation(
        codec.decode(found.ids()),
        found.score(),
        Double.isNaN(found.logProbability()) ? null : found.logProbability(),
        template == null ? null : shown(template),
        attentionMaps == null ? Map.of() : Map.of(ATTENTION, attentionMaps.apply(outcome)));
  }

  /** Drafts and matches have the marks of their spacing, which users do not see. */
  private Template shown(int[] ids) {
    Template template = codec.decodeTemplate(ids);
    return retrieves ? codec.asTyped(template) : template;
  }
}
