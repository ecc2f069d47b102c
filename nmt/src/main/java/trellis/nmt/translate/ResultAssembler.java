package trellis.nmt.translate;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import trellis.nmt.checkpoint.TextCodec;
import trellis.parsing.Template;
import trellis.pipeline.translate.Translation;

/**
 * Turns what the search found for a line into its results.
 *
 * @param retrieves whether templates hold drafts or matches
 * @param attentionMaps gives those of a translation's parts, if they are wanted
 */
record ResultAssembler(
    TextCodec codec,
    boolean retrieves,
    @Nullable Function<List<Outcome>, List<Translation.Detail>> attentionMaps) {
  /** Joins a line's parts. Its k-th translation is made of every part's k-th. */
  List<Translation> assemble(List<List<Outcome>> parts) {
    int count = parts.stream().mapToInt(List::size).min().orElse(1);
    List<Translation> translations = new ArrayList<>();
    for (int rank = 0; rank < count; rank++) {
      IntStream.Builder ids = IntStream.builder();
      IntStream.Builder template = IntStream.builder();
      boolean guided = false;
      double logProbability = 0;
      double score = 0;
      List<Outcome> outcomes = ofRank(parts, rank);
      for (Outcome outcome : outcomes) {
        IntStream.of(outcome.hypothesis().ids()).forEach(ids);
        if (outcome.attempt().template() != null) {
          IntStream.of(outcome.attempt().template()).forEach(template);
          guided = true;
        }
        logProbability += outcome.hypothesis().logProbability();
        score += outcome.hypothesis().score() / parts.size();
      }
      Map<String, List<Translation.Detail>> details = new LinkedHashMap<>();
      if (attentionMaps != null) {
        details.put("attention", attentionMaps.apply(outcomes));
      }
      translations.add(
          new Translation(
              codec.decode(ids.build().toArray()),
              score,
              Double.isNaN(logProbability) ? null : logProbability,
              guided ? shown(template.build().toArray()) : null,
              details));
    }
    return translations;
  }

  /** Drafts and matches have the marks of their spacing, which users do not see. */
  private Template shown(int[] ids) {
    Template template = codec.decodeTemplate(ids);
    return retrieves ? codec.asTyped(template) : template;
  }

  private static List<Outcome> ofRank(List<List<Outcome>> parts, int rank) {
    return parts.stream().map(part -> part.get(rank)).toList();
  }
}
